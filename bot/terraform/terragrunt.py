"""Terragrunt units as module calls: the source and inputs of `terragrunt.hcl` and of the files that it includes."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from bot.basics.errors import InputError
from bot.terraform.evaluator.data_files import FILE_FUNCTIONS, absolute, call_on_file, paths_named
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.operators import attribute as attribute_of
from bot.terraform.evaluator.scopes import Memo
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import EvaluationError, Value, known
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import (
    Attribute,
    Body,
    Expression,
    FunctionCall,
    Literal,
    ObjectExpr,
    Other,
    Span,
    unwrap,
    walk,
)
from bot.terraform.module import ModuleCall
from bot.terraform.paths import TOP, UNIT_FILES, ancestors, directory_of, join
from bot.terraform.sources import Source, parse_source

_BARE_PATH = re.compile(r"[\w-]+(/[^:?]*)?")
_EXPOSED = ("locals", "inputs", "terraform", "dependency", "dependencies", "remote_state", "generate")


class _Include(Struct, frozen=True):
    label: str
    path: str
    strategy: object


class InputLayer(Struct, frozen=True):
    """The `inputs` of one file."""

    path: str
    parts: list[dict[str, Attribute] | Expression]
    """What it merges, written out or computed. A later one wins."""
    strategy: object = "shallow"


def input_parts(inputs: Expression | None) -> Iterator[dict[str, Attribute] | Expression]:
    match inputs and unwrap(inputs):
        case ObjectExpr(items=items) if all(item.name for item in items):
            yield {name: Attribute(item.span, item.line, name, item.value) for item in items if (name := item.name)}
        case FunctionCall(name="merge", arguments=arguments, expands=False):
            yield from (part for argument in arguments for part in input_parts(argument))
        case Expression() as computed:
            yield computed


class Unit:
    """One unit's files. An included file's expressions are worked out for the unit that includes it."""

    def __init__(self, files: Files, file: str, directory: str | None = None, values: Value | None = None) -> None:
        """A unit of a stack runs in a `directory` other than its file's, and is given `values`."""
        self.values = values
        self.files = files
        self.file = file
        self.directory = directory or directory_of(file)
        self.read_paths = {file}
        """Every file that has been looked at so far."""
        self.named_paths: set[str] = set()
        """Those that it gives to `file()`, which need not exist."""
        self.includes: list[_Include] = []
        self.lost_includes: list[object] = []
        """The merge strategy of each include whose file cannot be found."""
        self.doubts: list[str] = []
        self.doubts_of_inputs: list[str] = []
        """Those that only say that an input is not written out in one place."""
        self._values: dict[tuple[str, Span], Value] = {}
        self._scopes: dict[str, LenientScope] = {}
        self._exposed: dict[tuple[str, str], Value] = {}
        self._find_includes()

    def scope(self, path: str) -> LenientScope:
        if path not in self._scopes:
            self._scopes[path] = _FileScope(self, path, self.directory)
        return self._scopes[path]

    def value(self, path: str, expression: Expression) -> Value:
        """Of an expression in one of the unit's files."""
        if (key := (path, expression.span)) not in self._values:
            self._values[key] = self.scope(path).evaluate(expression, file=path)
        return self._values[key]

    def exposed(self, path: str, directory: str) -> Value:
        """What `read_terragrunt_config` or an exposed include gives for a file."""
        if (path, directory) not in self._exposed:
            unknown = {name: term(name, self.files.tree.files[path]) for name in _EXPOSED}
            # A file that reads itself finds this.
            self._exposed[path, directory] = known(unknown)
            with suppress(InputError):
                self._exposed[path, directory] = known(unknown | _FileScope(self, path, directory).contents())
        return self._exposed[path, directory]

    def dependency(self, label: str) -> Value:
        """A term for the unit that a `dependency` block leads to, whatever the block's label."""
        for path in (self.file, *(each.path for each in reversed(self.includes))):
            for block in self.body(path).blocks_of("dependency"):
                if block.labels == (label,) and (written := block.body.get("config_path")):
                    target = self.value(path, written)
                    where = join(absolute(self.directory), target.data) if isinstance(target.data, str) else target
                    return term("dependency", where, text=f"dependency.{label}")
        return term("dependency", label, text=f"dependency.{label}")

    def body(self, path: str) -> Body:
        self.read_paths.add(path)
        return self.files.document(path).body

    def call(self) -> ModuleCall | None:
        """None when no file gives a source, so that the unit runs the Terraform code beside it."""
        merged = [*(each.path for each in self.includes if each.strategy != "no_merge"), self.file]
        sources = [
            (path, attribute)
            for path in merged
            for block in self.body(path).blocks_of("terraform")
            if (attribute := block.body.attribute("source"))
        ]
        if not sources and not self.doubts:
            return None
        return self._call(*(sources[-1] if sources else (self.file, None)))

    def _call(self, source_file: str, attribute: Attribute | None) -> ModuleCall:
        source = self._source(source_file, attribute)
        if attribute and source.is_commit:
            source = source.with_comment(self.files.comment_on(source_file, attribute.line))
        computed = self.value(source_file, attribute.value) if attribute else known("")
        inputs = self.inputs()
        own_blocks = self.body(self.file).blocks_of("terraform")
        return ModuleCall(
            self.directory,
            self.file,
            attribute.line if attribute and source_file == self.file else 1,
            label="",
            source=source,
            inputs={name: found for name, (_, found) in inputs.items()},
            meta={"source": attribute} if attribute else {},
            block=own_blocks[0] if own_blocks and not self.file.endswith(".json") else None,
            is_unit=True,
            written_in={name: path for name, (path, _) in inputs.items() if path != self.file},
            meta_written_in={} if source_file == self.file else {"source": source_file},
            doubts=tuple(dict.fromkeys((*self.doubts, *self.doubts_of_inputs))),
            computed=known([computed]).digest.hex() if source.kind == "unknown" else "",
        )

    def all_read_paths(self) -> set[str]:
        """The unit's own file, those that it includes, and those that any of them reads with a function."""
        for path in (self.file, *(each.path for each in self.includes)):
            try:
                body = self.body(path)
            except InputError:
                continue
            attributes = [*body.attributes, *(each for block in body.blocks for each in block.body.attributes)]
            for part in (part for attribute in attributes for part in walk(attribute.value)):
                if isinstance(part, FunctionCall) and part.name in ("read_terragrunt_config", "find_in_parent_folders"):
                    self.read_paths.update(filter(None, [self.locate(self.value(path, part).data, ".")]))
                elif isinstance(part, FunctionCall) and part.name in FILE_FUNCTIONS and part.arguments:
                    written = self.value(path, part.arguments[0]).data
                    self.named_paths.update(paths_named(written, [directory_of(path), self.directory]))
        return self.read_paths | {path for path in self.named_paths if path in self.files.tree.files}

    @cached_property
    def input_layers(self) -> list[InputLayer]:
        """The unit's own comes last."""
        merged = [(each.path, each.strategy) for each in self.includes if each.strategy != "no_merge"]
        layers = (*merged, (self.file, "shallow"))
        return [InputLayer(path, [*input_parts(self.body(path).get("inputs"))], how) for path, how in layers]

    def inputs(self) -> dict[str, tuple[str, Attribute]]:
        """Each input that is written out, and its file. The unit's own win over those that it includes."""
        found: dict[str, tuple[str, Attribute]] = {}
        deep: set[str] = set()
        for layer in self.input_layers:
            for attribute in self._items(layer):
                if attribute.name in deep and not isinstance(attribute.value, Literal):
                    self.doubts_of_inputs.append(f"The input `{attribute.name}` is deep-merged with an included one.")
                    value = attribute.value
                    attribute = Attribute(attribute.span, attribute.line, attribute.name, _opaque(value))
                found[attribute.name] = (layer.path, attribute)
            if layer.strategy == "deep":
                deep.update(name for name, (written_in, _) in found.items() if written_in == layer.path)
        return found

    def _items(self, layer: InputLayer) -> Iterator[Attribute]:
        for part in layer.parts:
            if isinstance(part, dict):
                yield from part.values()
            else:
                place = f"{layer.path}:{part.line}"
                self.doubts_of_inputs.append(f"Some `inputs` at {place} are computed, so Stopbox cannot list them.")

    def _source(self, path: str, attribute: Attribute | None) -> Source:
        value = self.value(path, attribute.value).data if attribute else None
        if not isinstance(value, str):
            if attribute:
                self.doubts.append(f"The `source` at {path}:{attribute.line} depends on a value that is not known.")
            return Source(attribute.value.text if attribute else "", "unknown")
        if value.startswith(TOP):
            value = "./" + posixpath.relpath(value, absolute(self.directory))
        # Terragrunt needs no `./` before a path, and wants `tfr://` before a registry address.
        return parse_source(f"./{value}" if _BARE_PATH.fullmatch(value) else value)

    def _find_includes(self) -> None:
        for block in self.body(self.file).blocks_of("include"):
            written = block.body.get("path")
            # A scope of its own, since locals that read `include` are not yet known.
            scope = _FileScope(self, self.file, self.directory)
            path = self.locate(scope.evaluate(written).data, self.directory) if written else None
            strategy = scope.evaluate(given).data if (given := block.body.get("merge_strategy")) else "shallow"
            if path is None:
                self.doubts.append(f"Stopbox cannot find the file that {self.file}:{block.line} includes.")
                self.lost_includes += [strategy] * (strategy != "no_merge")
                continue
            label = block.labels[0] if block.labels else ""
            self.includes.append(_Include(label, path, strategy))
        for worked_out in (self._exposed, self._values, self._scopes):
            worked_out.clear()

    def locate(self, written: object, directory: str) -> str | None:
        if not isinstance(written, str):
            return None
        path = posixpath.relpath(join(absolute(directory), written), TOP)
        return next((each for each in (path, join(path, UNIT_FILES[0])) if each in self.files.tree.files), None)


class _FileScope(LenientScope):
    def __init__(self, unit: Unit, path: str, directory: str) -> None:
        super().__init__()
        self._unit = unit
        self._path = path
        self._directory = directory
        """Where `get_terragrunt_dir()` points: the unit's directory, or that of a file that is read."""
        self._locals = {
            attribute.name: attribute.value
            for block in unit.body(path).blocks_of("locals")
            for attribute in block.body.attributes
        }
        self._memo = Memo()

    def lookup(self, root: str, name: str) -> Value:
        if root == "local" and name in self._locals:
            return self._memo.get(name, lambda: self.evaluate(self._locals[name], file=self._path))
        if root == "values" and (given := self._unit.values):
            return attribute_of(given, name) if name else given
        if root == "dependency" and name and self._directory == self._unit.directory:
            with suppress(InputError):
                return self._memo.get((root, name), lambda: self._unit.dependency(name))
        for include in self._unit.includes if root == "include" and self._path == self._unit.file else ():
            if include.label == name and name:
                return self._unit.exposed(include.path, self._directory)
            if not include.label and name in ("locals", "inputs"):
                return attribute_of(self._unit.exposed(include.path, self._directory), name)
        return super().lookup(root, name)

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        match name, [argument.data for argument in arguments]:
            case "find_in_parent_folders", []:
                return self._find_above(UNIT_FILES[0], [])
            case "find_in_parent_folders", [str(wanted), *_]:
                return self._find_above(wanted, arguments[1:])
            case "read_terragrunt_config", [str(written), *fallback]:
                if path := self._unit.locate(written, self._directory):
                    return self._unit.exposed(path, directory_of(path))
                return arguments[1] if fallback else term(name, *arguments, may_fail=True)
            case _, [written] if name in FILE_FUNCTIONS:
                paths = paths_named(written, [directory_of(self._path), self._directory])
                self._unit.named_paths.update(paths)
                return call_on_file(name, arguments[0], self._unit.files, paths)
        places = self._places() if not arguments else {}
        return known(places[name]) if name in places else super().call(name, arguments)

    def _places(self) -> dict[str, str]:
        here = absolute(self._directory)
        places = {
            "get_terragrunt_dir": here,
            "get_original_terragrunt_dir": absolute(self._unit.directory),
            "get_repo_root": TOP,
            "get_path_from_repo_root": self._directory,
            "get_path_to_repo_root": posixpath.relpath(TOP, here),
        }
        included = [each.path for each in self._unit.includes]
        parents = [self._path] if self._path in included else included
        if len(parents) == 1:
            parent = absolute(directory_of(parents[0]))
            places["get_parent_terragrunt_dir"] = parent
            places["path_relative_to_include"] = posixpath.relpath(here, parent)
            places["path_relative_from_include"] = posixpath.relpath(parent, here)
        return places

    def _find_above(self, wanted: str, fallback: Sequence[Value]) -> Value:
        files = self._unit.files
        for directory in ancestors(self._directory):
            path = join(directory, wanted)
            if path in files.tree.files or any(found.startswith(f"{path}/") for found in self._folders(wanted)):
                return known(absolute(path))
        if fallback:
            return fallback[0]
        raise EvaluationError("no folder above has that file")

    def _folders(self, wanted: str) -> list[str]:
        """Looking for a folder takes a pass over every path, so a name with a suffix is taken for a file's."""
        return [] if "." in wanted else self._unit.files.paths

    def contents(self) -> dict[str, Value]:
        body = self._unit.body(self._path)
        found = {"locals": known({name: self.lookup("local", name) for name in self._locals})}
        if written := body.get("inputs"):
            inputs = self.evaluate(written, file=self._path)
            found["inputs"] = term("with included inputs", inputs) if body.blocks_of("include") else inputs
        return found


def _opaque(value: Expression) -> Other:
    return Other(value.span, value.line, value.text, (value,))
