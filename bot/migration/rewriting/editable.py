"""A `module` block or a Terragrunt unit, opened for editing."""

from bot.migration.module_patterns import new_pattern
from bot.migration.recipe import Recipe
from bot.migration.rewriting.draft import Draft
from bot.migration.rewriting.new_source import new_constraint, new_source
from bot.migration.translation.values import lf
from bot.terraform.address import quote
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import Entry, from_plain
from bot.terraform.hcl.entries import read_entry
from bot.terraform.hcl.formatting import format_hcl, without_needless_quotes
from bot.terraform.hcl.syntax import Block, Call, Literal, ObjectExpr, Span
from bot.terraform.module import ModuleCall


class NotEditableError(Exception):
    """Says why a call has to be left as it is."""


class EditableBlock:
    def __init__(self, config: Configuration, call: ModuleCall, block: Block) -> None:
        if overrides := sorted({*call.written_in.values(), *call.meta_written_in.values()}):
            raise NotEditableError(f"`{overrides[0]}` overrides part of it")
        self._call = call
        self._block = block
        self._source = config.document(call.file).source
        self.inputs = read_entry(self._text(block.body.span.start - 1, block.span.end))

    def save(self, inputs: Entry, bump_by: Recipe | None, draft: Draft) -> str:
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
        draft.replace(self._call.file, Span(indented_from if starts_line else span.start, span.end), text)
        return text

    def _bump(self, body: Entry, recipe: Recipe) -> None:
        source, version = body.get("source"), body.get("version")
        assert source is not None
        source.assign(Entry("expression", _new_source_text(self._call, recipe)))
        wanted = new_pattern(recipe).version
        if self._call.source.kind != "registry" or wanted is None:
            return
        if version and not isinstance(self._call.meta["version"].value, Literal):
            raise NotEditableError("its `version` is computed")
        entry = from_plain(new_constraint(self._call.version, wanted))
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
        self._source = document.source
        self._attribute = document.body.attribute("inputs")
        self._object = self._own_object()
        self.inputs = read_entry(lf(self._object.text) if self._object else "{}")

    def save(self, inputs: Entry, bump_by: Recipe | None, draft: Draft) -> str:
        """Gives the new text of the source and the inputs."""
        call = self._call
        source = call.meta["source"].value
        if bump_by and call.meta_written_in:
            shared = call.meta_written_in["source"]
            raise NotEditableError(f"its `source` is in `{shared}`, which other units may share; change it there first")
        source_text = _new_source_text(call, bump_by) if bump_by else lf(source.text)
        if bump_by:
            draft.replace(call.file, source.span, source_text)
        text = format_hcl(self._around(inputs.render()))
        if not inputs.text and self._attribute:
            draft.replace(call.file, self._attribute.span, text)
        elif not inputs.text:
            draft.append(call.file, text, like=call.file)
        return f"terraform {{\n  source = {source_text}\n}}\n\n{text}"

    def _own_object(self) -> ObjectExpr | None:
        match self._attribute and self._attribute.value:
            case None:
                return None
            case ObjectExpr() as written:
                return written
            case Call(name="merge", arguments=(*others, ObjectExpr() as written)):
                if not any(isinstance(other, ObjectExpr) for other in others):
                    return written
        raise NotEditableError("its `inputs` are built by an expression")

    def _around(self, text: str) -> str:
        if self._attribute is None or self._object is None:
            return f"inputs = {text}"
        whole, inner = self._attribute.span, self._object.span
        before, after = self._source[whole.start : inner.start], self._source[inner.end : whole.end]
        return lf(before.decode()) + text + lf(after.decode())


def open_call(config: Configuration, call: ModuleCall) -> EditableBlock | EditableUnit:
    if call.is_unit and not call.file.endswith(".json"):
        return EditableUnit(config, call)
    if call.block is None:
        raise NotEditableError("it is written in JSON, which is usually generated")
    return EditableBlock(config, call, call.block)


def _new_source_text(call: ModuleCall, recipe: Recipe) -> str:
    source = new_source(call.source, recipe)
    written = call.meta["source"].value
    if source is None:
        raise NotEditableError(f"the recipe does not say how to write the new module as a {call.source.kind} source")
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
