"""The calls that a person names, and their bump to the version that `--to` or a campaign asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.changes.recognising import with_published
from bot.drafting.deriving.derive import Derived
from bot.editing.call import NotEditableError, repoint
from bot.editing.files import PendingFiles
from bot.editing.rewrite import CallRewrite, Rewrite
from bot.fixing.deriving import not_derived
from bot.fixing.model import Fix
from bot.forecast.sides import package_of
from bot.recipes.book import RecipeBook
from bot.recipes.forks import chosen_book
from bot.recipes.patterns import fits, has_version, new_pattern
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, Package, Unread
from bot.terraform.paths import name_of
from bot.terraform.sources import Source, parse_source
from bot.terraform.versions import Constraint, Version, parse_version


@dataclass
class Bumps:
    by_recipe: list[tuple[ModuleCall, Recipe]] = field(default_factory=list)
    """A recipe may change the source too, so it makes the bump itself."""
    plain: list[ModuleCall] = field(default_factory=list)
    refused: list[CallRewrite] = field(default_factory=list)


def named(calls: Sequence[ModuleCall], labels: Sequence[str], module: str | None) -> list[ModuleCall]:
    found = [call for call in calls if module is None or module.lower() in _names(call.source)]
    if module is not None and not found:
        raise InputError(f"no call here is of the module `{module}`{_choices(calls)}")
    wanted = [label.removeprefix("module.") for label in labels]
    if missing := [label for label in wanted if all(call.label != label for call in found)]:
        raise InputError(f"no call{f' of `{module}`' if module else ''} here has the label `{missing[0]}`")
    return [call for call in found if not wanted or call.label in wanted]


def of_one_module(calls: Sequence[ModuleCall], *, is_named: bool) -> list[ModuleCall]:
    """One repository can hold unrelated modules, so its sub-folders count as one only when a person names it."""
    found = [call for call in calls if call.source.kind != "local"]
    if not found:
        raise InputError("--to found no call here of a module that has versions")
    if len({(call.source.host, call.source.path, is_named or call.source.subdirectory) for call in found}) > 1:
        raise InputError(f"--to needs --module or --call to say which module to bump{_choices(found)}")
    return found


def bumps_to(
    to: str,
    config: Configuration,
    calls: Sequence[ModuleCall],
    book: RecipeBook,
    only: Recipe | None,
    fetch: Fetch,
    *,
    derives: bool,
    published: bool = True,
) -> Bumps:
    """Raises `InputError` for a downgrade, and for a version that cannot be read and that no recipe leads to."""
    version, found = parse_version(to), Bumps()
    if version is None:
        raise InputError(f"--to takes one version, such as 6.1.0, and `{to}` is none")
    for call in calls:
        book = with_published(book, call, _at(call, to), fetch) if published and not only else book
        if recipe := _recipe_to(version, call, book, only):
            found.by_recipe.append((call, replace(recipe, new=replace(recipe.new, version=_spelt(to)))))
            continue
        if call.constraint and call.constraint.exact == version:
            continue
        _refuse_downgrade(call, version, fetch)
        try:
            if not repointed(config, [call], to):
                continue
        except NotEditableError as error:
            found.refused.append(not_derived(call, str(error), config, call))
            continue
        if not book.for_change(call, bumped := _at(call, to)):
            if not derives:
                raise InputError(f"no recipe in use takes this call to {to}", file=call.file, line=call.line)
            if isinstance(new := package_of(bumped, "head", fetch), Unread):
                raise InputError(f"`{_name(call.source)}` {to} cannot be read, so nothing was changed: {new.reason}")
        found.plain.append(call)
    return found


def repointed(config: Configuration, calls: Sequence[ModuleCall], to: str) -> dict[str, bytes]:
    pending = PendingFiles(config)
    for call in calls:
        if _at(call, to).pinned != _spelt(to):
            raise NotEditableError("its `source` shows no version that could be changed")
        repoint(config, call, pending, version=_spelt(to))
    return pending.files()


def at_ref(config: Configuration, calls: Sequence[ModuleCall], ref: str) -> dict[str, bytes]:
    pending = PendingFiles(config)
    for call in calls:
        repoint(config, call, pending, ref=ref)
    return pending.files()


def fix_bumps(
    config: Configuration,
    bumps: Bumps,
    bump: Callable[[Sequence[ModuleCall]], dict[str, bytes]],
    fix: Callable[[Configuration, Sequence[CallRewrite]], Fix],
) -> Fix:
    """`fix` gets the bumped code and the calls that are refused. A call whose edit cannot be made keeps its version."""
    plain, refused = bumps.plain, bumps.refused
    while True:
        files = bump(plain)
        done = fix(config.with_files(files), refused)
        left_alone = {(one.directory, one.label): one for one in done.rewrite.calls if not one.masked_call}
        failed = [one for call in plain if (one := left_alone.get((call.directory, call.label))) and one.problems]
        if not failed:
            whole = Rewrite(files | done.rewrite.files, (*done.rewrite.calls, *refused), done.rewrite.problems)
            return replace(done, rewrite=whole)
        refused = [*refused, *failed]
        plain = [call for call in plain if left_alone.get((call.directory, call.label)) not in failed]


def only_bumped(call: ModuleCall, to: str) -> CallRewrite:
    """For a call that needs nothing but its new version."""
    name = "//".join(filter(None, (call.source.safe_name, call.source.subdirectory)))
    old, new = f"{name} {call.pinned or ''}".strip(), f"{name} {to}"
    return CallRewrite(call.file, call.line, call.label, Derived().recipe, old, new, directory=call.directory)


def _spelt(to: str) -> str:
    """The call's own way to write a version says whether it has a `v`."""
    return to.strip().removeprefix("v")


def _recipe_to(version: Version, call: ModuleCall, book: RecipeBook, only: Recipe | None) -> Recipe | None:
    """The shortest run of recipes that ends at the version. One that names no range leads to its own major."""
    if only and not only.chain:
        book, only = chosen_book(book, only, call.source), None
    whole = book.for_call(call) if only is None else only if fits(only.old, call) else None
    ids = [link.id for link in whole.links] if whole else []
    for recipe in filter(None, (book.get("+".join(ids[: last + 1])) for last in range(len(ids)))):
        new = new_pattern(recipe)
        own = parse_version(new.version or "")
        if has_version(new, Constraint(version, True, version)) if new.versions else own and own.major == version.major:
            return recipe
    return None


def _refuse_downgrade(call: ModuleCall, version: Version, fetch: Fetch) -> None:
    """A commit, a branch or a call with no `version` is as new as what it fetches."""
    now = call.constraint.lowest if call.constraint else None
    if now is None and isinstance(package := package_of(call, "base", fetch), Package):
        now = parse_version(package.version or "")
    if now and version < now:
        reason = f"--to {version} would downgrade this call from {now}. If you mean that, write the version yourself"
        raise InputError(f"{reason} and run again without --to", file=call.file, line=call.line)


def _at(call: ModuleCall, to: str) -> ModuleCall:
    """At exactly that version, where a range would stay a range."""
    source = parse_source(call.source.with_version(_spelt(to)))
    is_an_argument = source.kind == "registry" and source.version is None
    return replace(call, source=source, version=_spelt(to) if is_an_argument else None)


def _names(source: Source) -> set[str]:
    whole = {source.name, source.path, f"{source.host}/{source.path}"}
    inner = {name_of(source.subdirectory), *(f"{one}//{source.subdirectory}" for one in whole)}
    return {one.lower() for one in (whole | inner if source.subdirectory else whole)}


def _name(source: Source) -> str:
    safe = parse_source(source.safe)
    path = "/".join(filter(None, (safe.host, safe.path)))
    return f"{path}//{safe.subdirectory}" if safe.subdirectory else path


def _choices(calls: Sequence[ModuleCall]) -> str:
    found = sorted({_name(call.source) for call in calls if call.source.kind not in ("local", "unknown")})
    return f". The calls are of {listed(found, 10)}" if found else ""
