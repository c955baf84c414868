"""Which calls need translating and by which recipe, and what is worth a warning about each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.basics.errors import InputError
from bot.basics.masking import has_credential, is_secret_name
from bot.changes.detect import Migration
from bot.editing.moved_blocks import keys_from_plans
from bot.recipes.book import RecipeBook
from bot.recipes.forks import chosen_book
from bot.recipes.patterns import fits, mended_subdirectory, new_pattern
from bot.recipes.recipe import NO_RECIPE, Floor, Recipe
from bot.terraform.address import Key, parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.evaluator.values import known
from bot.terraform.floors import held_below
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.module import ModuleCall
from bot.terraform.paths import is_within, join
from bot.terraform.plans.model import Plan
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.terraform.versions import Constraint, Version, parse_constraint, parse_version
from bot.translation.bridges import looks_bridged
from bot.translation.expected_call import expect
from bot.translation.follow_ups import StateChanges
from bot.translation.inputs import inputs_anywhere, inputs_in, some_instances, written_out
from bot.translation.matching import InputOperations, TranslationProgress, match_edits
from bot.translation.overrides import is_own, settled_names
from bot.translation.paths import covers, path_of
from bot.workspaces.instances import directories_reaching

_FLOOR_OF_IMPORT = Floor(terraform="1.5")
_FLOOR_OF_REMOVED = Floor(terraform="1.7")
_NO_SECRETS = ('""', '"required"', '"optional"', '"enabled"', '"disabled"')
"""A setting such as `http_tokens` only sounds like a credential."""


@dataclass(frozen=True)
class Earlier:
    """A call as it was before its source changed."""

    config: Configuration
    call: ModuleCall


@dataclass(frozen=True)
class CallToMigrate:
    call: ModuleCall
    recipe: Recipe
    progress: TranslationProgress
    bump: bool = False
    """Whether the source is still the old one."""
    earlier: Earlier | None = None
    restore: bool = False
    """Whether to put back what was lost since `earlier`."""
    rivals: tuple[str, ...] = ()
    """Other recipes that fit as well."""
    looks_finished: bool = False
    """The call is translated already, so it is worth a word only if something is left to do."""
    keys: tuple[Key, ...] = ()
    """Those of its instances that a plan shows."""
    refused_moves: frozenset[tuple[str, str]] = frozenset()
    """The `from` and `to` of the recipe's blocks that are not to be written, since they are wrong for a workspace."""


def has_the_new_module(call: ModuleCall, other: CallToMigrate) -> bool:
    """Whether a call is already where the other is going."""
    if other.bump:
        return fits(new_pattern(other.recipe), call)
    return (call.source.identity, call.pinned) == (other.call.source.identity, other.call.pinned)


def calls_under(config: Configuration, top: str) -> Iterator[ModuleCall]:
    for directory in config.directories:
        if is_within(directory, top):
            yield from config.module(directory).calls


def calls_to_migrate(
    config: Configuration,
    book: RecipeBook,
    *,
    under: str = ".",
    only: Recipe | None = None,
    plans: Sequence[Plan] = (),
    history: Sequence[Configuration] = (),
) -> Iterator[CallToMigrate]:
    """Every old call under a directory that has a written recipe, also one whose source is already bumped.

    `plans` give instance keys. `history` is earlier code, which tells what a bumped call used to be.
    """
    for call in calls_under(config, under):
        keys = keys_from_plans(config, call, plans) if plans else []
        if found := _call_to_migrate(config, call, book, only=only, history=history, insist=bool(only or keys)):
            yield replace(found, keys=tuple(keys))


def calls_to_finish(
    migrations: Iterable[Migration],
    before: Configuration,
    after: Configuration,
    keys: Mapping[tuple[str, str], Sequence[Key]] | None = None,
) -> Iterator[CallToMigrate]:
    """The migrations that a pull request has begun, whose lost inputs are to be put back too.

    `keys` are instance keys learnt from plans, by directory and label.
    """
    for one in (one for one in migrations if one.recipe.id != NO_RECIPE):
        planned = tuple(key for key in (keys or {}).get((one.new.directory, one.new.label), ()) if key is not None)
        progress = _progress_since(Earlier(before, one.old), after, one.new, one.recipe)
        yield CallToMigrate(one.new, one.recipe, progress, earlier=Earlier(before, one.old), restore=True, keys=planned)


def _call_to_migrate(
    config: Configuration,
    call: ModuleCall,
    book: RecipeBook,
    *,
    only: Recipe | None,
    history: Sequence[Configuration],
    insist: bool,
) -> CallToMigrate | None:
    """A call that has the new source and nothing old about it looks finished, unless the person `insist`s."""
    if only and not only.chain:
        book, only = chosen_book(book, only, call.source), None
    for earlier in _earlier_calls(call, history):
        recipe = book.for_change(earlier.call, call)
        if recipe and (only is None or only.id == recipe.id):
            progress = _progress_since(earlier, config, call, recipe)
            return CallToMigrate(
                call, recipe, progress, earlier=earlier, looks_finished=progress == "new" and not insist
            )
    if only is None:
        bumped = _bumped(config, call, book.leading_to(call))
        onward = book.for_call(call)
    else:
        bumped = _bumped(config, call, [only] if fits(new_pattern(only), call) else [])
        onward = only if fits(only.old, call) else None
    if bumped and bumped.progress != "new":
        return bumped
    if onward:
        return CallToMigrate(call, onward, "old", bump=True)
    return replace(bumped, looks_finished=not insist) if bumped else None


def _progress_since(old: Earlier, config: Configuration, call: ModuleCall, recipe: Recipe) -> TranslationProgress:
    if _meanings(old.call) == _meanings(call) and _behind(old.config, old.call, recipe) == _behind(
        config, call, recipe
    ):
        return "old"
    first, *later = (_progress(call, link, _matched(config, call, link)) for link in recipe.links)
    return "mixed" if first == "new" and any(progress != "new" for progress in later) else first


def _progress(call: ModuleCall, recipe: Recipe, matched: InputOperations) -> TranslationProgress:
    """A call that names a folder which is gone is not finished, whatever its inputs."""
    if matched.progress == "new" and mended_subdirectory(recipe, call.source) is not None:
        return "mixed" if matched.has_new_names else "old"
    return matched.progress


def _earlier_calls(call: ModuleCall, history: Sequence[Configuration]) -> Iterator[Earlier]:
    if call.source.kind == "unknown":
        return
    for config in history:
        try:
            found = config.module(call.directory).call(call.label)
        except InputError:
            continue
        if found and (found.source, found.version) != (call.source, call.version):
            yield Earlier(config, found)


def _bumped(config: Configuration, call: ModuleCall, recipes: Sequence[Recipe]) -> CallToMigrate | None:
    """Two old modules can lead to one new one. The recipe that knows more of the inputs wins."""
    if not recipes:
        return None
    matched = {recipe.id: _matched(config, call, recipe) for recipe in recipes}
    counts = {id: len({operation.match.entry for operation in each.found}) for id, each in matched.items()}
    best = max(
        recipes, key=lambda recipe: (matched[recipe.id].progress != "new", counts[recipe.id], not recipe.unknowns)
    )
    rivals = tuple(id for id in counts if id != best.id and counts[id] == counts[best.id])
    return CallToMigrate(call, best, _progress(call, best, matched[best.id]), rivals=rivals)


def _matched(config: Configuration, call: ModuleCall, recipe: Recipe) -> InputOperations:
    """Wherever the inputs are written. What a variable hides is judged by the values that it is given here."""
    inputs = written_out(inputs_anywhere(config, call))
    inherited = [entry for entry in inputs.root.children if call.is_unit and not is_own(call, entry.key)]
    own = EditableValue("object", children=[entry for entry in inputs.root.children if entry not in inherited])
    settled = settled_names(recipe, own, partly=True)
    for entry in (entry for entry in inherited if entry.key in settled):
        entry.detach()
    matched = match_edits(recipe.inputs, inputs)
    # A second bridge might undo the first.
    matched.has_new_names |= any(looks_bridged(entry.text) for entry in matched.hidden)
    for instance in some_instances(config, call) if matched.hidden and not call.is_unit else ():
        example = match_edits(recipe.inputs, written_out(inputs_in(config, call, [instance])))
        matched.found += (operation for operation in example.found if operation.match.entry.text != "null")
        matched.has_new_names |= example.has_new_names
    return matched


def _behind(config: Configuration, call: ModuleCall, recipe: Recipe) -> list[bytes]:
    """The values that the recipe has to look into, which may have been translated where they are written."""
    if call.is_unit and call.doubts and (unit := config.unit(call.directory)):
        return [known({name: given_by_unit(unit, name) for name in input_names(unit)}).digest]
    inputs = inputs_anywhere(config, call)
    shapes = [inputs.values.shape(entry) for link in expect(inputs, recipe).links for entry in link.unseen]
    return [value.digest for shape in shapes for value in (*shape.values, *shape.examples)]


def _meanings(call: ModuleCall) -> dict[str, object]:
    return {name: meaning(attribute.value) for name, attribute in call.inputs.items()}


def literal_credentials(inputs: EditableValue, recipe: Recipe) -> Iterator[str]:
    for entry in inputs.walk():
        if entry.kind != "expression" or not entry.text.startswith(('"', "<<")) or entry.text in _NO_SECRETS:
            continue
        path = path_of(entry)
        is_named = any(covers(secret, path) for secret in recipe.secrets) or is_secret_name(entry.key or "")
        if "${" not in entry.text and (has_credential(entry.text) or (is_named and "arn:" not in entry.text)):
            yield (
                f"`{path}` holds a literal credential (masked here). Pass it as a variable or from a secrets manager, "
                "and rotate it: it is in the repository's history."
            )


def below_floors(config: Configuration, to_migrate: CallToMigrate, changes: StateChanges) -> Iterator[str]:
    call = to_migrate.call
    floors = _floors(to_migrate, changes)
    program = "terragrunt" if call.is_unit else "terraform"
    for directory in sorted(directories_reaching(config, call.directory)) if floors else ():
        for wanted, floor in held_below(config.module(directory).requirements, floors):
            then = "" if wanted.name == "terraform" else f", then run `{program} init -upgrade`"
            yield (
                f"`{wanted.file}:{wanted.line}` holds `{wanted.name}` to `{wanted.version}`, but this migration "
                f"needs {floor} or later. Change it to `>= {floor}`{then}."
            )
        for locked, floor in held_below(config.locked_providers(directory), floors):
            yield (
                f"`{locked.file}` locks `{locked.name}` at {locked.version}, but this migration needs {floor} or "
                f"later. Run `{program} init -upgrade` in `{directory}`, and commit the lock file."
            )


def wrong_blocks(config: Configuration, call: ModuleCall, recipe: Recipe, moves: Mapping[str, str]) -> Iterator[str]:
    """A source can have only one block, so one of the caller's own stands in the way of the recipe's."""
    prefix = () if call.is_unit else (call.label,)
    forbidden = {(*prefix, *parse_address(wrong.address).labels): wrong for wrong in recipe.never_move_to}
    for block in config.module(call.directory).moved:
        subject = f"The `moved` block at `{block.file}:{block.line}`"
        target = block.parsed_target.labels if block.parsed_target else ()
        if wrong := next((wrong for labels, wrong in forbidden.items() if target[: len(labels)] == labels), None):
            yield f"{subject} targets `{wrong.address}`. {wrong.why}"
        elif moves.get(block.source, block.target) != block.target:
            yield f"{subject} should go to `{moves[block.source]}`."
    if call.is_unit and (file := join(call.directory, "moved.tf")) in config.tree.files:
        yield f"Terragrunt copies `{file}` over the module's own `moved.tf`, whose moves are then lost. Rename it."


def about_the_choice(to_migrate: CallToMigrate) -> Iterator[str]:
    recipe, rivals = to_migrate.recipe, to_migrate.rivals
    if rivals:
        yield f"The inputs also fit `{rivals[0]}`. If that was the old module, undo this and pass `--recipe`."
    if (
        to_migrate.progress == "mixed"
        and to_migrate.earlier is None
        and any(edit.set or edit.edits for edit in recipe.inputs)
    ):
        yield "The call was partly translated already, so only its old names were changed. Check the new defaults."
    if to_migrate.bump and to_migrate.call.source.kind == "archive" and to_migrate.call.source.ref:
        yield "The query in `source` pins the old archive, by a checksum or a version. Change it for the new one."
    if to_migrate.bump and to_migrate.call.source.is_commit:
        yield "`source` pinned a commit, and now names a tag. To keep a pin, put that tag's commit in its place."
    if recipe.apply_before_next:
        yield f"Apply this before you migrate further. {recipe.apply_before_next}"


def _floors(to_migrate: CallToMigrate, changes: StateChanges) -> dict[str, Version]:
    written = new_pattern(to_migrate.recipe).version
    pinned = parse_constraint(written) if to_migrate.bump and written else to_migrate.call.constraint
    *earlier, last = to_migrate.recipe.links
    floors = [floor for link in earlier for floor in link.requires]
    for floor in last.requires:
        since = parse_version(floor.since) if floor.since else None
        if since is None or pinned is None or pinned.overlaps(Constraint(lowest=since)):
            floors.append(floor)
    floors += [_FLOOR_OF_REMOVED] * bool(changes.forgets)
    floors += [_FLOOR_OF_IMPORT] * bool(changes.imports or changes.manual_imports)
    highest: dict[str, Version] = {}
    for floor in floors:
        for name, text in {"terraform": floor.terraform, **floor.providers}.items():
            if version := parse_version(text or ""):
                highest[name] = max(version, highest.get(name, version))
    return highest
