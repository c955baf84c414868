"""A `module` block or a Terragrunt unit, opened for editing, and its new `source` and `version`."""

import re
from collections.abc import Callable

from bot.editing.files import PendingFiles
from bot.editing.generated import why_generated
from bot.recipes.patterns import UNNUMBERED, names, new_pattern, spelling_for
from bot.recipes.recipe import Recipe
from bot.terraform.address import quote
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import EditableValue, from_plain, read_editable
from bot.terraform.hcl.syntax import Block, Expression, FunctionCall, Literal, ObjectExpr, Span
from bot.terraform.hcl.tokens import format_hcl, without_needless_quotes
from bot.terraform.module import ModuleCall
from bot.terraform.sources import Source, parse_source
from bot.translation.values import lf

_PESSIMISTIC = re.compile(r"\s*~>\s*v?(\d+(?:\.\d+)*)\s*")
_EXACT = re.compile(r"(\s*=?\s*v?)\d[\w.+-]*\s*")


class NotEditableError(Exception):
    """Says why a call has to be left as it is."""


class EditableBlock:
    def __init__(self, config: Configuration, call: ModuleCall, block: Block) -> None:
        if overrides := sorted({*call.written_in.values(), *call.meta_written_in.values()}):
            raise NotEditableError(f"`{overrides[0]}` overrides part of it")
        self._call = call
        self._block = block
        self._source = config.document(call.file).source
        self.inputs = read_editable(self._text(block.body.span.start - 1, block.span.end))
        self.file, self.span = call.file, block.span
        self.expressions = [attribute.value for attribute in block.body.attributes]
        """One for each of the inputs."""
        if block.body.blocks:
            raise NotEditableError("it has a nested block")

    def check_bump(self, recipe: Recipe | None) -> None:
        """Raises what `save` would, before anything else is edited for this call."""
        if recipe:
            self._bump(self.inputs.copy(), recipe)

    def save(self, inputs: EditableValue, bump_by: Recipe | None, pending: PendingFiles) -> str:
        """Gives the call's new text."""
        if bump_by:
            self._bump(inputs, bump_by)
        span = self._block.span
        if inputs.text:
            return self._text(span.start, span.end)
        for entry in inputs.children:
            if entry.key and entry.kind == "expression":
                entry.text = without_needless_quotes(entry.text)
        header = self._text(span.start, self._block.body.span.start - 1)
        header = header if "/*" in header else f"module {quote(self._call.label)}"
        text = format_hcl(f"{header} {inputs.render(is_body=True)}")
        indented_from = len(self._source[: span.start].rstrip(b" \t"))
        starts_line = indented_from == 0 or self._source[indented_from - 1 : indented_from] == b"\n"
        pending.replace(self._call.file, Span(indented_from if starts_line else span.start, span.end), text)
        return text

    def _bump(self, body: EditableValue, recipe: Recipe) -> None:
        source, version = body.get("source"), body.get("version")
        assert source is not None
        source.assign(EditableValue("expression", _new_source_text(self._call, recipe)))
        wanted, pinned = new_pattern(recipe).version, self._call.source
        if pinned.is_commit and pinned.version and wanted:
            source.beside = source.beside.replace(pinned.version, wanted)
        if self._call.source.kind != "registry" or wanted is None:
            return
        if version and not isinstance(self._call.meta["version"].value, Literal):
            raise NotEditableError("its `version` is computed")
        entry = from_plain(_new_constraint(self._call.version, wanted))
        if version:
            version.assign(entry)
        else:
            entry.set_key("version")
            body.add(entry, body.children.index(source) + 1)

    def _text(self, start: int, end: int) -> str:
        return lf(self._source[start:end].decode())


class EditableUnit:
    def __init__(self, config: Configuration, call: ModuleCall) -> None:
        self._call = call
        document = config.document(call.file)
        self._attribute = document.body.attribute("inputs")
        self._object, self.beneath = _own_and_beneath(self._attribute.value if self._attribute else None)
        """The parts of `inputs` that its own object is merged over."""
        unit = config.unit(call.directory)
        if unit and self._object is None and any(unit.value(call.file, one).term for one in self.beneath):
            raise NotEditableError("its `inputs` are built by an expression")
        self.inputs = read_editable(lf(self._object.text) if self._object else "{}")
        self.file, self.span = call.file, self._attribute.span if self._attribute else Span(0, 0)
        self.expressions = [item.value for item in self._object.items] if self._object else []
        self.text_of: Callable[[Span], str] = lambda span: lf(document.source[span.start : span.end].decode())
        """For the rest of `inputs`, which may be edited too."""
        self._as_read = self.text_of(self.span)

    def check_bump(self, recipe: Recipe | None) -> None:
        """Raises what `save` would, before anything else is edited for this call."""
        if recipe and (shared := self._call.meta_written_in.get("source")):
            raise NotEditableError(f"its `source` is in `{shared}`, which other units may share; change it there first")
        if recipe:
            _new_source_text(self._call, recipe)

    def save(self, inputs: EditableValue, bump_by: Recipe | None, pending: PendingFiles) -> str:
        """Gives the new text of the source and the inputs."""
        call = self._call
        source = call.meta["source"].value
        source_text = _new_source_text(call, bump_by) if bump_by else lf(source.text)
        if bump_by:
            pending.replace(call.file, source.span, source_text)
        text = format_hcl(whole := self.around(inputs.render()))
        if self._attribute and whole != self._as_read:
            pending.replace(call.file, self._attribute.span, text)
        elif not self._attribute and not inputs.text:
            pending.append(call.file, text, like=call.file)
        return f"terraform {{\n  source = {source_text}\n}}\n\n{text}"

    def around(self, text: str) -> str:
        """The whole of `inputs`, with this for the unit's own object."""
        if self._attribute is None:
            return f"inputs = {text}"
        whole, value = self._attribute.span, self._attribute.value.span
        if self._object:
            inner = self._object.span
            return self.text_of(Span(whole.start, inner.start)) + text + self.text_of(Span(inner.end, whole.end))
        start, rest = self.text_of(Span(whole.start, value.start)), self.text_of(value)
        return start + (rest if text == "{}" else f"merge({rest}, {text})")


def _own_and_beneath(inputs: Expression | None) -> tuple[ObjectExpr | None, tuple[Expression, ...]]:
    match inputs:
        case None:
            return None, ()
        case ObjectExpr():
            return inputs, ()
        case FunctionCall(name="merge", arguments=(*others, ObjectExpr() as written), expands=False):
            return written, tuple(others)
    return None, (inputs,)


def open_call(config: Configuration, call: ModuleCall) -> EditableBlock | EditableUnit:
    if call.is_generated:
        raise NotEditableError("Terragrunt generates it from a `terragrunt.stack.hcl`")
    if why := why_generated(config, call.file):
        raise NotEditableError(why)
    if call.is_unit and not call.file.endswith(".json"):
        return EditableUnit(config, call)
    if call.block is None:
        raise NotEditableError("it is written in JSON, which is usually generated")
    return EditableBlock(config, call, call.block)


def repoint(
    config: Configuration,
    call: ModuleCall,
    pending: PendingFiles,
    *,
    version: str | None = None,
    subdirectory: str | None = None,
    ref: str | None = None,
) -> None:
    """Gives the call another version or sub-module of the module that it has, and leaves its inputs alone."""
    open_call(config, call)
    if shared := next(iter(call.meta_written_in.values()), None):
        raise NotEditableError(f"its `source` is in `{shared}`, which other units may share; change it there first")
    source, written = call.source, call.meta["source"]
    text = source.with_version(version) if version else source.with_ref(ref) if ref else source.text
    if subdirectory is not None:
        text = _with_subdirectory(text, source.subdirectory, subdirectory)
    if text != source.text:
        pending.replace(call.file, written.value.span, _as_written(call, text))
    if version and source.kind == "registry" and not call.is_unit:
        constraint, old = quote(_new_constraint(call.version, version)), call.meta.get("version")
        if old and not isinstance(old.value, Literal):
            raise NotEditableError("its `version` is computed")
        place = old.value.span if old else Span(written.span.end, written.span.end)
        pending.replace(call.file, place, constraint if old else f"\n  version = {constraint}")


def _new_source_text(call: ModuleCall, recipe: Recipe) -> str:
    source = _new_source(call.source, recipe)
    if source is None:
        raise NotEditableError(f"the recipe does not say how to write the new module as a {call.source.kind} source")
    return _as_written(call, source)


def _as_written(call: ModuleCall, source: str) -> str:
    written = call.meta["source"].value
    if isinstance(written, Literal):
        return quote(source)
    # A template, such as `"${local.base}?ref=v1.0.0"`, can be edited if all that changes is in its literal end.
    text = lf(written.text)
    start = max(text.rfind("}") + 1, 1)
    computed = call.source.text.removesuffix(text[start:-1])
    if text.endswith('"') and computed != call.source.text and source.startswith(computed):
        return text[:start] + quote(source.removeprefix(computed))[1:]
    if source == call.source.text:
        return text
    raise NotEditableError("its `source` is computed")


def _new_source(source: Source, recipe: Recipe) -> str | None:
    """The host is kept, since companies mirror modules. None if the recipe has no such spelling of the new module."""
    old, new = recipe.old, new_pattern(recipe)
    was, now = spelling_for(old, source), spelling_for(new, source)
    if was is None or now is None:
        return None
    if source.kind == "local":
        text = _replace_last(source.text, f"{was}/{old.subdir}".rstrip("/"), f"{now}/{new.subdir}".rstrip("/"))
    elif source.kind == "archive":
        numbered = parse_source(UNNUMBERED.sub("-0.0.0", source.text))
        text = _with_subdirectory(numbered.with_version(new.version or "", name=now), old.subdir, new.subdir)
    else:
        renamed = parse_source(_replace_last(source.text, was, now) if was != now else source.text)
        text = _with_subdirectory(renamed.with_version(new.version or ""), old.subdir, new.subdir)
    return text if names(new, parse_source(text)) else None


def _new_constraint(written: str | None, version: str) -> str:
    """An exact version stays exact, and `~>` keeps its precision. Any other range becomes `~>`."""
    if written is None:
        return version
    if exact := _EXACT.fullmatch(written):
        return exact[1].lstrip() + version
    pessimistic = _PESSIMISTIC.fullmatch(written)
    places = 3 if pessimistic and pessimistic[1].count(".") == 2 else 2
    return "~> " + ".".join([*version.split("."), "0", "0"][:places])


def _with_subdirectory(text: str, old: str, new: str) -> str:
    if old == new:
        return text
    place, mark, query = text.partition("?")
    place = re.sub(rf"/+{re.escape(old)}/*$", "", place)
    return f"{place}{'//' if new else ''}{new}{mark}{query}"


def _replace_last(text: str, old: str, new: str) -> str:
    at = text.partition("?")[0].lower().rfind(old.lower())
    return text if at < 0 else text[:at] + new + text[at + len(old) :]
