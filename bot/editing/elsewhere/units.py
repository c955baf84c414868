"""The inputs that a Terragrunt unit takes from included files and from expressions, beneath its own."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from bot.editing.elsewhere.opening import Opener, entries_of, joined, put_in, reference_to
from bot.editing.elsewhere.places import (
    ClosedError,
    Followed,
    Graft,
    Name,
    Origin,
    Place,
    Site,
    Symbol,
    origin_of,
)
from bot.editing.elsewhere.readers import WHOLE_FILE
from bot.editing.elsewhere.symbols import Symbols
from bot.recipes.recipe import Recipe
from bot.recipes.syntax import steps_of
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.syntax import Attribute, Expression
from bot.terraform.terragrunt import Unit
from bot.translation.values import lf


class DeeplyMergedError(Exception):
    """The input that it names cannot be overridden, since Terragrunt would merge the old value into the new."""


@dataclass(frozen=True)
class Layer:
    expression: Expression
    file: str
    values: Mapping[str, Value]
    reference: str
    """How the unit's own inputs can refer to it."""
    is_deep: bool = False

    @property
    def name(self) -> Name:
        return Place(self.file, self.expression.span), ""


def layers_of(unit: Unit, own_parts: Collection[Expression]) -> list[Layer]:
    """A later one wins. `own_parts` are what the unit's `inputs` merge beneath its own object."""
    found = []
    for include in (one for one in unit.includes if one.strategy != "no_merge"):
        if inputs := unit.body(include.path).get("inputs"):
            layer = next(one for one in unit.input_layers if one.path == include.path)
            values: dict[str, Value] = {}
            for part in layer.parts:
                values |= _values(unit, include.path, part)
            reference = ".".join(filter(None, ("include", include.label, "inputs")))
            found.append(Layer(inputs, include.path, values, reference, include.strategy == "deep"))
    return found + [Layer(one, unit.file, _values(unit, unit.file, one), lf(one.text)) for one in own_parts]


def _values(unit: Unit, path: str, part: Mapping[str, Attribute] | Expression) -> dict[str, Value]:
    if isinstance(part, Expression):
        data = unit.value(path, part).data
        return data if isinstance(data, dict) else {}
    return {name: unit.value(path, one.value) for name, one in part.items()}


class Layering:
    """One tree of all a unit's inputs. A layer that cannot be edited is in it as a reference to each of its inputs."""

    def __init__(self, own: Site, layers: list[Layer], left_out: Collection[str]) -> None:
        self._own = own
        self._layers = layers
        self._left_out = left_out
        self._open: dict[Name, Graft] = {}
        self._references: dict[Origin, str] = {}
        self._merged: dict[Origin, tuple[Layer, str, bool]] = {}
        """Own inputs that are deep-merged: with which, an expression for the whole, and whether that is exact."""
        self._merged_by_others: set[EditableValue] = set()
        """Other units may merge their own into these, so every unit has to see each as a place of its own."""
        self._graft = Graft("object")

    def tree(self, symbols: Symbols, opener: Opener, closed: Collection[Name], held: Collection[str]) -> EditableValue:
        """`held` inputs are kept out of the translation, the unit's own too."""
        entries: list[EditableValue] = []
        for layer in self._layers:
            is_open = layer.name not in closed and not self._merged_with_another(layer)
            entries += self._entries(layer, symbols, opener) if is_open else self._referring(layer)
        inherited = {*entries}
        entries += self._own.root.children
        last = {entry.key: entry for entry in entries}
        graft = self._graft = Graft("object", [*(site for one in self._open.values() for site in one.sites), self._own])
        graft.shadowed = {early: late for one in self._open.values() for early, late in one.shadowed.items()}
        root = replace(self._own.root, children=[], closing=[*self._own.root.closing])
        root.inline &= bool(self._own.root.children)
        self._left_out = {*self._left_out, *held}
        for entry in entries:
            if entry.key in held or (entry.key in self._left_out and last[entry.key] in inherited):
                graft.shadowed[origin_of(entry)] = None
            elif entry.key is not None and last[entry.key] is not entry and entry in inherited:
                graft.shadowed[origin_of(entry)] = origin_of(last[entry.key])
            else:
                root.children.append(copy := entry.copy())
                copy.parent = root
                if entry in self._merged_by_others:
                    put_in(copy, self._as_a_site(entry, opener))
        for entry in [one for one in root.children if origin_of(one).site is self._own and not origin_of(one).is_made]:
            self._merge_deeply(entry)
        root.origin = replace(self._own.origin, graft=graft)
        return root

    def _entries(self, layer: Layer, symbols: Symbols, opener: Opener) -> list[EditableValue]:
        own = self._own.written
        try:
            written = symbols.written(layer.expression, layer.file, own.directory, in_unit=True)
            included = Followed(Symbol("included", layer.file, ""), Place(own.file, WHOLE_FILE))
            graft = joined("object", [opener.open(replace(written, trail=(included,) * (layer.file != own.file)))])
            if any(site.is_loop or any(one.key is None for one in site.root.children) for site in graft.sites):
                raise ClosedError("its keys are computed")
        except ClosedError as error:
            raise ClosedError(str(error), [layer.name]) from None
        for site in graft.sites:
            site.owner = layer.name
        self._open[layer.name] = graft
        self._merged_by_others.update(one for one in entries_of(graft) if layer.is_deep and one.kind != "expression")
        return list(entries_of(graft))

    def _as_a_site(self, entry: EditableValue, opener: Opener) -> Graft:
        origin = origin_of(entry)
        graft = opener.open(origin.written)
        graft.sites[0].owner = origin.site.owner if origin.site else None
        return graft

    def _referring(self, layer: Layer) -> Iterator[EditableValue]:
        own = self._own
        for name in layer.values:
            entry = EditableValue("expression", text := reference_to(layer.reference, name))
            entry.set_key(name)
            entry.origin = Origin(own.written.values, own.written, entry.kind, text, name, site=own, is_made=True)
            self._references[entry.origin] = layer.file
            yield entry

    def _merged_with_another(self, layer: Layer) -> set[str]:
        """The inputs that it gives together with another layer."""
        pairs = ((low, high) for at, low in enumerate(self._layers) for high in self._layers[at + 1 :] if low.is_deep)
        return {name for low, high in pairs if layer in (low, high) for name in _collections(low) & high.values.keys()}

    def _merge_deeply(self, entry: EditableValue) -> None:
        origin, name = origin_of(entry), entry.key or ""
        layer = next((one for one in reversed(self._layers) if one.is_deep and name in _collections(one)), None)
        (ours,) = origin.values.shape(entry).values
        if layer is None or ours.data is None or ours.type.kind in ("string", "number", "bool"):
            return
        theirs = layer.values[name].data
        is_list = isinstance(theirs, tuple) and isinstance(ours.data, tuple)
        is_exact = is_list or (
            isinstance(theirs, dict) and isinstance(ours.data, dict) and not {*theirs} & {*ours.data}
        )
        is_exact &= name not in self._merged_with_another(layer)
        text = f"{'concat' if is_list else 'merge'}({reference_to(layer.reference, name)}, {entry.text})"
        self._merged[origin] = layer, text, is_exact
        entry.assign(EditableValue("expression", text))
        beneath = [one for one in entries_of(self._open.get(layer.name, Graft("object"))) if one.key == name]
        origin.beneath = origin_of(beneath[0]).written if beneath and is_exact else None
        origin.is_made = origin.beneath is None

    def keep_overrides(self, root: EditableValue) -> dict[str, str]:
        """Takes the references that no edit touched out of a translated tree. Gives the others' names and files."""
        for entry in [one for one in root.walk() if one.origin in self._merged]:
            self._unmerge(entry, root)
        untouched = set()
        for entry in [one for one in root.children if one.origin in self._references]:
            if (entry.key, _text(entry)) == (origin_of(entry).key, origin_of(entry).text):
                untouched.add(entry.origin)
                entry.detach(leave_comments=True)
        shadowed = self._graft.shadowed
        shadowed.update({early: None for early, late in shadowed.items() if late in untouched})
        kept = {entry.origin for entry in root.walk()}
        overrides = {one.key or "": file for one, file in self._references.items() if one in kept}
        for layer in (one for one in self._layers if one.name not in self._open):
            for name in self._merged_with_another(layer) & overrides.keys():
                raise DeeplyMergedError(name)
            for name in _collections(layer) if layer.is_deep else ():
                if (own := root.get(name)) and not (own.origin in self._own.origin.children and own.text):
                    raise DeeplyMergedError(name)
        return overrides

    def _unmerge(self, entry: EditableValue, root: EditableValue) -> None:
        origin = origin_of(entry)
        layer, text, is_exact = self._merged[origin]
        is_open, has_its_name = layer.name in self._open, entry.parent is root and entry.key == origin.key
        if is_open and (entry.parent is not root or (origin.graft is None and entry.text != text)):
            raise ClosedError("Terragrunt merges it with the unit's own", [layer.name])
        if origin.graft is None and entry.text == text and (is_open or has_its_name):
            entry.assign(next(one for one in self._own.root.children if one.origin is origin).copy())
            origin.is_made = False
        elif origin.graft is None and (has_its_name or not is_exact):
            raise DeeplyMergedError(origin.key)

    def left_beneath(self, root: EditableValue, recipe: Recipe) -> Iterator[tuple[str, str]]:
        """Inherited inputs that have gone to another name, while the new module uses theirs for something else."""
        taken = {steps_of(new)[0] for link in recipe.links for edit in link.inputs for new in edit.targets}
        for origin, file in self._references.items():
            if origin.key in taken and origin.key not in self._left_out and root.get(origin.key) is None:
                yield origin.key, file


def _collections(layer: Layer) -> set[str]:
    plain = ("string", "number", "bool")
    return {name for name, value in layer.values.items() if value.data is not None and value.type.kind not in plain}


def _text(entry: EditableValue) -> str:
    """A reference that was spelled out for nothing is still the reference."""
    origin = origin_of(entry)
    return origin.text if origin.graft and entry.text else entry.text
