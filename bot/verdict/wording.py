"""Words for what a plan does to one address."""

from functools import lru_cache

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.terraform.plans.model import Action, Change

_PARTICIPLES = {
    "create": "created",
    "update": "updated in place",
    "replace": "replaced",
    "destroy": "destroyed",
    "forget": "forgotten",
    "import": "imported",
    "move": "moved",
    "invoke": "invoked",
}
_REASONS = {
    "tainted": "it is tainted",
    "requested": "the plan was made with `-replace`",
    "triggered": "of `replace_triggered_by`",
}


def verbs(change: Change) -> tuple[str, ...]:
    """What it does, in a recipe's words. A move counts only when it is all that happens."""
    return _verbs(change.actions, change.importing)


@lru_cache(maxsize=64)
def _verbs(actions: tuple[Action, ...], importing: bool) -> tuple[str, ...]:
    main: str | None
    if "create" in actions and len(actions) > 1:
        main = "replace"
    else:
        main = next(("destroy" if action == "delete" else action for action in actions), None)
    found = (*(["import"] if importing else []), *([main] if main else []))
    return found or ("move",)


def happens(change: Change) -> str:
    """The rest of a sentence whose subject is the address: "is replaced because `name` changes"."""
    return _happens(replace(change, address="", previous_address=None))


@lru_cache(maxsize=1024)
def _happens(change: Change) -> str:
    """A large plan does the same few things to many addresses."""
    if change.deposed:
        return f"has a deposed object that is {_PARTICIPLES[verbs(change)[-1]]}"
    done = " and ".join(_PARTICIPLES.get(verb, verb) for verb in verbs(change))
    if change.reason:
        return f"is {done} because {_REASONS[change.reason]}"
    if change.forced_by:
        return f"is {done} because {listed(change.forced_by)} change{'s' if len(change.forced_by) == 1 else ''}"
    if change.actions == ("update",) and change.attributes:
        return f"is {done} ({listed(change.attributes)})"
    return f"is {done}"
