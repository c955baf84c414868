"""Whether two calls fetch the same code, and how far apart their versions are.

At the head a range means its newest match. At the base it means the newest within its lower bound's major.
"""

import math
from collections.abc import Hashable

from msgspec.structs import replace

from bot.recipes.book import RecipeBook
from bot.recipes.recipe import Recipe
from bot.terraform.module import ModuleCall
from bot.terraform.versions import Constraint, Version, parse_constraint, parse_version


def module_and_version(call: ModuleCall) -> Hashable:
    """The same for two calls that fetch the same code, whatever their spelling, credentials or comments."""
    source = call.source
    if call.computed or source.kind in ("local", "unknown"):
        return call.computed or call.local_directory or source.text
    in_source = source.ref if source.kind == "git" else (source.ref, _meant(source.version))
    return source.identity, in_source, _meant(call.version)


def is_major(old: ModuleCall, new: ModuleCall) -> bool:
    """Anything but a minor or patch release of the same module. In `0.x`, a minor release is major too."""
    if old.computed or new.computed or old.source.identity != new.source.identity:
        return True
    # Another branch or commit may be anything, and so may one whose comment was left as it was.
    if old.source.ref != new.source.ref and old.source.version == new.source.version:
        return True
    pins = [(old.pinned, new.pinned)]
    if old.version and new.version:
        pins.append((old.source.version, new.source.version))
    return any(was != now and _is_another_series(was, now) for was, now in pins)


def is_older(call: ModuleCall, other: ModuleCall) -> bool:
    """Whether both name one module, and every version that the first allows is below the other's."""
    own, bound = call.constraint, other.constraint.lowest if other.constraint else None
    if call.source.identity != other.source.identity or own is None or bound is None:
        return False
    return not own.overlaps(Constraint(lowest=bound))


def is_behind(call: ModuleCall, old: ModuleCall, new: ModuleCall) -> bool:
    """Whether a call has yet to make the bump from `old` to `new`. A commit or a branch is so only if it is `old`'s."""
    if call.source.identity != new.source.identity:
        return call.source.identity == old.source.identity
    return is_older(call, new) or module_and_version(call) == module_and_version(old)


def recipe_for(book: RecipeBook, old: ModuleCall, new: ModuleCall) -> Recipe | None:
    old = _at_base(old)
    if _is_open(new) and old.source.identity == new.source.identity:
        furthest = book.for_call(old)
        newest = parse_version(furthest.new.version or "") if furthest else None
        if newest and (new.constraint or Constraint()).overlaps(Constraint(newest, True, Version(newest.major + 1))):
            new = replace(new, version=f"~> {newest.major}.0")
    return book.for_change(old, new)


def recipe_reverted(book: RecipeBook, old: ModuleCall, new: ModuleCall) -> Recipe | None:
    if _is_open(new) and old.source.identity == new.source.identity:
        return None
    return book.for_change(new, _at_base(old))


def _meant(pinned: str | None) -> Hashable:
    return (parse_constraint(pinned, of_module=True) or pinned) if pinned else None


def _is_open(call: ModuleCall) -> bool:
    if call.pinned is None:
        return call.source.kind == "registry"
    return call.constraint is not None and call.constraint.highest is None


def _at_base(call: ModuleCall) -> ModuleCall:
    constraint = call.constraint
    if constraint is None or constraint.lowest is None or _within_major(constraint) == constraint:
        return call
    return replace(call, version=f"{call.pinned}, < {constraint.lowest.major + 1}")


def _within_major(constraint: Constraint) -> Constraint:
    if constraint.lowest is None:
        return constraint
    return constraint & Constraint(highest=Version(constraint.lowest.major + 1), highest_included=False)


def _is_another_series(was: str | None, now: str | None) -> bool:
    old, new = (parse_constraint(pinned or "", of_module=True) for pinned in (was, now))
    if old is None or new is None:
        return True
    series = _newest_series(new)
    return series is None or series != _newest_series(_within_major(old))


def _newest_series(constraint: Constraint) -> tuple[int, float] | None:
    """The major of the newest version that it allows, with its minor in `0.x`. None if there is no upper bound."""
    top = constraint.highest
    if top is None:
        return None
    major, minor = top.major, float(top.minor)
    if not constraint.highest_included and not top.patch:
        major, minor = (major, minor - 1) if minor else (major - 1, math.inf)
    return major, minor if major == 0 else 0
