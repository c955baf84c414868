"""The edits that finish a change: derived where no recipe is written, and forecast before any is given out."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from bot.changes.detect import Migration
from bot.drafting.deriving.derive import Derived
from bot.editing.call import NotEditableError, repoint
from bot.editing.choose import CallToMigrate, Earlier
from bot.editing.files import PendingFiles
from bot.editing.rewrite import CallRewrite, Rewrite, left_alone, rewrite
from bot.fixing.deriving import derive_each, not_derived
from bot.fixing.left import addresses_of, unread_variable_files, what_is_left
from bot.fixing.model import Block, Code, Fix
from bot.fixing.moves.missing import missing_moves
from bot.fixing.moves.recipes import without_settled_moves
from bot.fixing.proof import Objection, objections
from bot.forecast.forecast import forecast
from bot.forecast.model import Forecast
from bot.forecast.wording import not_read
from bot.recipes.patterns import mended_subdirectory
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.module import ModuleCall
from bot.workspaces.edits import directories_edited
from bot.workspaces.workspace import Workspace

MOST_STEPS = 20_000_000
"""For all the deriving of one fix."""

_Place = tuple[str, str]
"""A call's directory and label."""


def fix(
    code: Code,
    written: Sequence[CallToMigrate] = (),
    bumps: Sequence[Migration] = (),
    directories: Collection[str] = (),
    most_steps: int = MOST_STEPS,
) -> Fix:
    """`written` have a recipe and `bumps` have none. `directories` hold refactors, which need only blocks."""
    calls, derived, unproved = list(written), {}, []
    underived = []
    for bump, found in zip(bumps, derive_each(code, bumps, Budget(most_steps)), strict=True):
        if isinstance(found, Derived):
            derived[_place(bump.new)] = found
            calls.append(CallToMigrate(bump.new, found.recipe, "old", earlier=Earlier(code.before, bump.old)))
        else:
            unproved.append(f"`{bump.new.source.safe_name}` was not read: {found.reason}.")
            underived.append(not_derived(bump.new, f"its module was not read: {found.reason}", code.before, bump.old))
    result = _Fixer(code, calls, derived, {*directories, *(one.call.directory for one in calls)}).proved()
    unread = (f"{not_read(each)}." for one in result.left.values() for each in one.unread)
    unproved += unread_variable_files(code.after, result.left)
    unproved += [text for one in result.left.values() if one.has_failed for text in one.not_evaluated]
    return replace(result, unproved=tuple(dict.fromkeys((*unproved, *unread))), underived=tuple(underived))


class _Fixer:
    def __init__(
        self,
        code: Code,
        calls: Sequence[CallToMigrate],
        derived: Mapping[_Place, Derived],
        directories: Collection[str],
    ) -> None:
        self._code = code
        self._calls = calls
        self._derived = dict(derived)
        self._directories = directories
        self._withheld: dict[_Place, str] = {}
        """The calls whose edit is not written, each with the reason."""
        self._refused: set[Block] = set()

    def proved(self) -> Fix:
        """Each round leaves out at least one more input or call, or one more of the recipes' blocks."""
        code = self._code
        while True:
            repointed = self._repointed()
            start = code.after.with_files(repointed)
            calls = [_as_in(start, one) for one in self._calls if _place(one.call) not in self._withheld]
            calls = [self._without_refused_blocks(one) for one in calls]
            done = rewrite(start, calls)
            if [one for one in done.calls if self._gives_up_an_input(one)]:
                continue
            done = replace(done, calls=tuple(filter(None, map(self._with_reasons, done.calls))))
            edited = start.with_files(done.files)
            touched = directories_edited(code.after, edited, frozenset((*repointed, *done.files)))
            moves, left = missing_moves(code, edited, code.states({*self._directories, *touched}), self._refused)
            if moves.refused:
                self._refused |= moves.refused
                continue
            faults = dict(self._faults(start, calls, done, left)) if done.files else {}
            if not faults:
                break
            for place, (workspace, objection) in faults.items():
                self._give_up(place, workspace, objection)
        files = {**repointed, **done.files, **moves.files}
        withheld = (left_alone(one, why) for one in self._calls if (why := self._withheld.get(_place(one.call))))
        results = (*(without_settled_moves(one, edited, left) for one in done.calls), *withheld)
        said = [sentence for one in results for sentence in one.problems]
        problems = (
            *moves.problems,
            *what_is_left(code, code.after.with_files(files), left, said, asks_for_moves=bool(moves.problems)),
        )
        return Fix(Rewrite(files, results, tuple(dict.fromkeys(problems))), moves, left)

    def _without_refused_blocks(self, one: CallToMigrate) -> CallToMigrate:
        own = (move for directory, move in self._refused if directory == one.call.directory)
        return dataclasses.replace(one, refused_moves=frozenset((str(move.source), str(move.target)) for move in own))

    def _gives_up_an_input(self, result: CallRewrite) -> bool:
        """Half of a derived edit was never forecast, so an input that cannot take all of its own takes none."""
        named = ((text.split("`")[1], text) for text in result.problems if text.startswith("`"))
        return any(self._without(_place(result), path, text) for path, text in named)

    def _without(self, place: _Place, path: str, why: str) -> bool:
        """Whether there was a derived edit of that input to leave out."""
        derived = self._derived.get(place)
        if less := derived.without(path, why) if derived and path else None:
            self._derived[place] = less
            self._calls = [
                dataclasses.replace(one, recipe=less.recipe) if _place(one.call) == place else one
                for one in self._calls
            ]
        return less is not None

    def _give_up(self, place: _Place, workspace: Workspace, objection: Objection) -> None:
        if not self._without(place, objection.input, objection.why):
            plan = "the plan" if workspace.id == "." else f"the plan of `{workspace.id}`"
            doubt = "" if place in self._derived else ". The recipe may be out of date"
            self._withheld[place] = f"its edit would make {plan} worse. {objection.why.removesuffix('.')}{doubt}"

    def _repointed(self) -> dict[str, bytes]:
        pending = PendingFiles(self._code.after)
        for one in (one for one in self._calls if _place(one.call) not in self._withheld and not one.bump):
            derived = self._derived.get(_place(one.call))
            folder = derived.subdirectory if derived else mended_subdirectory(one.recipe, one.call.source)
            try:
                if folder is not None:
                    repoint(self._code.after, one.call, pending, subdirectory=folder)
            except NotEditableError as error:
                why = derived.reasons[0].removesuffix(".") if derived else f"Its sub-module is now `{folder}`"
                self._withheld[_place(one.call)] = f"{error}. {why}"
        return pending.files()

    def _with_reasons(self, result: CallRewrite) -> CallRewrite | None:
        """None for a call with no written recipe that needs nothing."""
        derived = self._derived.get(_place(result))
        if derived is None:
            return result
        if derived == Derived(replace(Derived().recipe, outputs=derived.recipe.outputs)):
            is_needed = (
                result.reasons or result.moved_blocks or ((result.problems or result.warnings) and result.masked_call)
            )
            return result if is_needed else None
        return replace(
            result,
            reasons=(*derived.reasons, *result.reasons),
            problems=(*derived.unsettled, *result.problems),
            warnings=(*derived.offers, *result.warnings),
            dropped=(),
        )

    def _faults(
        self, start: Configuration, calls: Sequence[CallToMigrate], done: Rewrite, left: Mapping[Workspace, Forecast]
    ) -> Iterator[tuple[_Place, tuple[Workspace, Objection]]]:
        """Where it is not one call's own forecast that is worse, any of the edits may be the cause."""
        bare = start.with_files(rewrite(start, [_only_the_bump(one) for one in calls if one.bump]).files)
        handed_over = [sentence for one in done.calls for sentence in one.problems]
        for workspace, edited in left.items():
            if not (edited.problems or edited.has_failed or any(row.action != "move" for row in edited.rows)):
                continue  # Nothing can be better than that.
            unedited = forecast(self._code.before, bare, workspace, self._code.fetch)
            for objection in objections(edited, unedited, handed_over):
                near = {one.call: addresses_of(start, workspace, one.call) for one in calls}
                own = [call for call in near if objection.call in near[call]] or [call for call in near if near[call]]
                yield from ((_place(call), (workspace, objection)) for call in own or near)


def _place(call: ModuleCall | CallRewrite) -> _Place:
    return call.directory, call.label


def _as_in(config: Configuration, one: CallToMigrate) -> CallToMigrate:
    calls = config.module(one.call.directory).calls
    call = next(call for call in calls if (call.file, call.label) == (one.call.file, one.call.label))
    return dataclasses.replace(one, call=call)


def _only_the_bump(call: CallToMigrate) -> CallToMigrate:
    recipe = call.recipe
    return CallToMigrate(call.call, Recipe(id=recipe.id, old=recipe.old, new=recipe.new), "old", bump=True)
