"""A sentence for each edit outside a call, and for each bridge. They hold names and never values."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.basics.wording import listed
from bot.editing.elsewhere.drafts import Draft
from bot.editing.elsewhere.places import Name
from bot.editing.elsewhere.units import Layer
from bot.terraform.configuration import Configuration
from bot.translation.paths import shown
from bot.workspaces.roots import may_be_root


def reasons(draft: Draft, closed: Mapping[Name, str], layers: Sequence[Layer]) -> Iterator[str]:
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for visit in draft.visits:
        if visit.text is not None and visit.site.written.trail:
            places[visit.input.partition(".")[0]][visit.site.written.where] = None
    for name, own in places.items():
        subject = (
            f"`{name}` is edited where it is" if name else "The inputs that the unit inherits are edited where they are"
        )
        yield f"{subject} written, at {listed([*own], 4, quote='')}, since nothing else reads the old form."
    for path, origin in (draft.bridged | draft.spelled).items():
        where = "at the call" if origin.written.call else f"at {origin.written.where}"
        if why := closed.get(origin.name):
            yield f"`{shown(path)}` is converted {where} and not where it is written, because {why}."
        elif origin.name not in closed:
            yield f"`{shown(path)}` is converted by an expression {where}, because its value cannot be known."
    for layer in layers:
        if names := [name for name, file in draft.overrides.items() if file == layer.file and name in layer.values]:
            why = closed.get(layer.name, "Terragrunt merges it with another file")
            source = f"`{layer.file}:{layer.expression.line}`"
            yield f"The unit overrides {listed(names)} of {source}, which stays as it is because {why}."


def warnings(config: Configuration, draft: Draft) -> Iterator[str]:
    for path in draft.spelled:
        yield f"`{shown(path)}` now lists the parts of its value one by one, so a new part has to be added there too."
    for visit in (visit for visit in draft.visits if visit.changes):
        written = visit.site.written
        if visit.text is None and written.trail:
            yield f"What is written at {written.where} has moved to other inputs. Nothing reads it now, so delete it."
        for symbol in (one.symbol for one in written.trail if one.symbol.kind == "var"):
            if may_be_root(config, symbol.home):
                yield f"`var.{symbol.name}` has a new form. If a pipeline sets it too, as with `TF_VAR_`, change that."
