"""A derived edit in words: why each line is there, and what it spares. They hold no value that may be a secret."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from textwrap import shorten

from bot.basics.wording import listed
from bot.drafting.deriving.given import Given
from bot.drafting.deriving.leftovers import Leftover, Spot
from bot.drafting.deriving.placements import Pin, Placement
from bot.drafting.likeness import words
from bot.forecast.showing import as_written
from bot.recipes.syntax import APPEND
from bot.terraform.evaluator.values import known

_NOW = {
    "wrap": "a list",
    "unwrap": "a single value",
    "split": "a single value, so each item gets an element of its own",
    "to_map": "a map",
    "to_list": "a list",
    "enclose": "a map, of which it is the one element",
    "invert": "the opposite",
    "each": "a single value, so each item gets an element of its own",
}
_LONGEST_EXPRESSION = 100
_VERBS = {"delete": "destroy", "unset": "stop setting"}


def edit_reason(one: Placement, spots: Collection[Spot]) -> str:
    """`spots` are where its values do the same work as before."""
    if one.reshape == "spread":
        return f"`{one.given}` is gone, and its keys stand by themselves."
    if one.target is None:
        return f"`{one.given}` is left out: the new module has no use for it, and does the same without it."
    is_keyed = one.element not in ("", APPEND) and one.reshape != "each"
    named = ".".join((*one.scope.new.path, *one.steps)) if is_keyed else str(one.target)
    targets = listed([named, *map(str, dict(one.others).values())])
    changes = [f"is now {targets}"] if one.target is not one.namesake else []
    if one.reshape in ("trim", "append"):
        ending = as_written(known(one.detail), one.given.path[-1])
        changes.append(
            f"{'loses' if one.reshape == 'trim' else 'gains'} the ending {f'`{ending}`' if ending else 'shown'}"
        )
    elif one.reshape == "replace":
        changes.append("takes another value to mean the same")
    elif one.reshape:
        changes.append(f"{'is' if changes else 'is now'} {_NOW[one.reshape]}")
    still = f" It still {what_it_does(one.given, spots)}." if spots and one.inner is None else ""
    return f"`{one.given}` {', and '.join(changes)}.{still}"


def what_it_does(given: Given, spots: Collection[Spot], *, past: bool = False) -> str:
    """Of many spots, the one that its name speaks of."""
    own = words(" ".join(given.path))
    spot = min(spots, key=lambda one: (one.chooses, -len(own & words(" ".join((one.block, *one.argument)))), one))
    decides = "decided" if past else "decides"
    if not spot.argument:
        return f"{decides} whether there is `{spot.block}`"
    return f"{decides if spot.chooses else 'set' if past else 'sets'} `{spot.argument[0]}` of `{spot.block}`"


def pin_reason(pin: Pin, spared: Sequence[Leftover]) -> str:
    if not spared:
        return f"{_line(pin)} is added, since the new module needs it to do as the old one did."
    return f"{_line(pin)} is added. Without it, the plan would {_actions(spared)}."


def secret_to_set(pin: Pin, spared: Sequence[Leftover]) -> str:
    otherwise = f", or the plan will {_actions(spared)}" if spared else ""
    return f"Set `{pin.target}` to its old default{otherwise}. Stopbox writes no secret."


def offers(declined: Iterable[tuple[Pin, Sequence[Leftover]]]) -> Iterator[str]:
    """Of the pins that would spare the same, one whose value can be shown."""
    lines: dict[str, list[str]] = defaultdict(list)
    for pin, spared in declined:
        lines[_actions(spared)].append(_line(pin))
    for actions, own in lines.items():
        line = max(own, key=lambda one: " = " in one)
        yield (
            f"{line} would keep things as they are. It is not added, because it switches a new protection off, "
            f"so the plan will {actions}."
        )


def failure(expressions: Collection[str]) -> Iterator[str]:
    if expressions:
        shortest = min(expressions, key=lambda text: (len(text), text)).replace("`", "'")
        shown = shorten(shortest, _LONGEST_EXPRESSION, placeholder=" …")
        yield f"With these inputs, Terraform is likely to fail on the new module's `{shown}`."


def _line(pin: Pin) -> str:
    value = (
        None if pin.copy_of or pin.is_old_key or pin.is_a_secret else as_written(known(pin.value), pin.target.path[-1])
    )
    return f"`{pin.target} = {value}`" if value else f"`{pin.target}`"


def _actions(leftovers: Sequence[Leftover]) -> str:
    """The weightiest first, as in "replace `a`, and update `b` of `c`"."""
    lost = {one.block for one in leftovers if one.loss}
    by_verb: dict[str, dict[str, None]] = {}
    for one in sorted((one for one in leftovers if one.loss or one.block not in lost), key=lambda one: -one.loss):
        what = f"`{one.argument[0]}` of " if one.action in ("update", "unset") else ""
        by_verb.setdefault(_VERBS.get(one.action, one.action), {})[f"{what}`{one.block}`"] = None
    return ", and ".join(f"{verb} {listed(list(names), 3, quote='')}" for verb, names in by_verb.items())
