"""Every call in a repository that is, or may be, of the campaign's module, and what the change would do to it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from bot.editing.call import NotEditableError
from bot.fixing.standing import standing_problems
from bot.forecast.forecast import forecast
from bot.forecast.sides import package_of, request_of
from bot.terraform.module import ModuleCall
from bot.terraform.packages import ModuleRequest, Package, Unread
from bot.workflows.campaign.aims import VersionAim
from bot.workflows.campaign.model import Caller, Outcome
from bot.workflows.campaign.outcomes import Expected, outcome_of_edit
from bot.workflows.campaign.survey import Survey
from bot.workflows.campaign.wrappers import Wrappers
from bot.workspaces.workspace import Workspace

_WITH_NO_PULL_REQUEST = "It gets the change with no pull request"


class Callers:
    def __init__(self, survey: Survey, wrappers: Wrappers, previous: str | None = None) -> None:
        """`previous` is the version to suppose that a call last applied, if it would fetch the new one today."""
        self._survey = survey
        self._aim = survey.aim
        self._wrappers = wrappers
        self._previous = previous
        self.unread: list[str] = []
        """The remote modules that may hide a call."""

    def all(self) -> list[Caller]:
        """A recipe's own old calls are left out, since the repository's state speaks for them."""
        old = set(self._aim.old_calls)
        found = [one for call in self._aim.calls if call not in old for one in self._other(call)]
        for environment, calls in self._survey.environments.items() if self._aim.campaign.module else ():
            edit = self._survey.edit(environment)
            found += (self._caller(call, *outcome_of_edit(self._aim.config, call, calls, edit)) for call in calls)
        return sorted(found, key=lambda one: (one.file, one.line))

    def _other(self, call: ModuleCall) -> Iterator[Caller]:
        aim = self._aim
        if call.source.kind == "unknown" or (call.computed and aim.names(call.source)):
            yield self._computed(call)
        elif aim.names(call.source):
            yield self._caller(call, *self._not_bumped(call))
        elif aim.is_namesake(call.source):
            why = f"`{call.source.safe}` has the module's name. If it is a copy, it needs a campaign of its own."
            yield self._caller(call, "not known", why)
        elif call.source.kind != "local":
            yield from self._wrapped(call)

    def _computed(self, call: ModuleCall) -> Caller:
        if call.source.kind != "unknown":
            return self._caller(call, "needs a person", "Its version is computed from a value that the code lacks.")
        if self._mentions_the_module:
            why = "Its `source` is computed, and the module's name is in this repository."
            return self._caller(call, "needs a person", why)
        return self._caller(call, "not known", "Its `source` is computed, so it may be any module.")

    @cached_property
    def _mentions_the_module(self) -> bool:
        files = self._aim.config.files
        return any(name.lower() in files.text(path).lower() for name in self._aim.short_names for path in files.paths)

    def _wrapped(self, call: ModuleCall) -> Iterator[Caller]:
        for inside in self._wrappers.inside(self._aim, call):
            if inside.unread:
                self.unread.append(inside.unread)
                continue
            why = f"{inside.wrapper} calls the module at {f'`{inside.pinned}`' if inside.pinned else 'no ref'}."
            if inside.is_current:
                yield self._caller(call, "up to date", why)
            else:
                yield self._caller(call, "behind a wrapper", f"{why} It gets the change through that wrapper.")

    def _not_bumped(self, call: ModuleCall) -> tuple[Outcome, str]:
        aim = self._aim
        if aim.is_current(call):
            return "up to date", "It is on this version or a later one."
        pin = aim.pin(call)
        if pin == "version" or call.source.kind == "local" or (pin == "range" and not aim.campaign.module):
            why = "The recipe is not for this version" if not aim.campaign.module else "Its version is not a number"
            return "needs a person", f"{why}{' or sub-module' if call.source.subdirectory else ''}."
        if pin == "commit":
            outcome, rest = self._with_no_edit(call) or ("needs a person", "")
            why = "Stopbox cannot tell its commit's version, and leaves it. Name the version in a comment beside it."
            return outcome if outcome == "would lose something" else "needs a person", f"{why} {rest}".strip()
        when = f", once `{call.source.ref}` has it" if pin == "branch" else ""
        outcome, rest = self._with_no_edit(call) or self._by_itself(call)
        return outcome, f"{_WITH_NO_PULL_REQUEST}{when}. {rest}"

    def _with_no_edit(self, call: ModuleCall) -> tuple[Outcome, str] | None:
        """None where there are not two versions to compare."""
        aim, supposed = self._aim, ""
        if not isinstance(aim, VersionAim) or (aim.release is None and call.source.kind != "git"):
            return None
        old, new = package_of(call, "base", aim.fetch), aim.package_at(call, aim.campaign.version)
        if not (isinstance(old, Package) and isinstance(new, Package)):
            return None
        if old.is_assumed and aim.release and self._previous:
            old, supposed = aim.package_at(call, self._previous), f"If it last applied {self._previous}: "
        elif old.is_assumed and aim.release:
            return None  # What it would fetch today has the release already, or may have.

        def fetch(request: ModuleRequest) -> Package | Unread:
            if request == request_of(call, "base"):
                return old
            is_its_own = request.side == "head" and request.source.identity == call.source.identity
            return new if is_its_own else aim.fetch(request)

        with suppress(NotEditableError):
            if files := aim.repointed([call]):
                after = aim.config.with_files(files)
                forecasts = {one: forecast(aim.config, after, one, fetch) for one in self._states(call)}
                outcome, why = Expected(aim.config, call, [call], forecasts).outcome()
                return outcome, supposed + why
        return None

    def _by_itself(self, call: ModuleCall) -> tuple[Outcome, str]:
        aim = self._aim
        if isinstance(package := package_of(call, "head", aim.fetch), Unread):
            return "not known", f"The module was not read: {package.reason}."
        if problem := next(standing_problems(aim.config, [call], self._states(call), aim.fetch), None):
            return "needs a person", problem
        return "not known", "Its inputs fit what it would fetch today. Only a plan can show what it would lose."

    def _states(self, call: ModuleCall) -> list[Workspace]:
        return self._aim.code(self._aim.config, self._aim.book).states([call.directory])

    def _caller(self, call: ModuleCall, outcome: Outcome, reason: str) -> Caller:
        pin = self._aim.pin(call)
        at = "" if pin == "computed" else call.pinned if pin in ("version", "range") else call.source.ref
        is_direct = self._aim.names(call.source)
        return Caller(call.file, call.line, call.label, call.is_unit, is_direct, pin, at or "", outcome, reason)
