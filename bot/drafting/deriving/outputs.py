"""What becomes of the outputs that are gone: the new one that has the same value for this caller."""

from collections.abc import Iterator

from bot.drafting.comparison import TracedModule
from bot.drafting.deriving.trials import Trial
from bot.drafting.likeness import text_likeness
from bot.drafting.outputs import match_outputs
from bot.drafting.resources import ResourceMatch
from bot.forecast.inputs import is_blank
from bot.recipes.recipe import OutputChange


def output_changes(
    old: TracedModule, new: TracedModule, resources: ResourceMatch, best: Trial
) -> Iterator[OutputChange]:
    if old.outputs.keys() <= new.outputs.keys():
        return
    placed = best.attempt.placements.values()
    renamed = {one.old.path: one.target.path for one in placed if one.old and one.target}
    now = {name: _values(best, 1, name) for name in new.outputs}
    for mapping in match_outputs(old.outputs, new.outputs, resources.successors, renamed):
        was = _values(best, 0, mapping.old)
        same = [name for name in now if was and now[name] == was]
        if same:
            likeliest = max(same, key=lambda name: (name == mapping.new, text_likeness(name, mapping.old)))
            yield OutputChange(mapping.old, likeliest)
        elif mapping.doubt or not mapping.new:
            yield OutputChange(mapping.old, why=f"It may be `{mapping.new}` now." if mapping.new else "")
        else:
            yield OutputChange(mapping.old, mapping.new)


def _values(trial: Trial, side: int, name: str) -> list[bytes]:
    """Empty if it has no value that could tell it from another."""
    values = [module.output(name) for calls in trial.calls if (module := calls[side].inside)]
    return [] if all(is_blank(one) or isinstance(one.data, bool) for one in values) else [one.digest for one in values]
