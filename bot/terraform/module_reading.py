"""Reads a directory's files into a `Module`, merging override files as Terraform does."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.terraform.address import format_key
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.evaluator.plain import UNKNOWN, as_text, plain, value_of
from bot.terraform.evaluator.scopes import DirectoryScope
from bot.terraform.evaluator.values import known
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Attribute, Block, Expression, ListExpr, Literal, ObjectExpr, Other, Traversal
from bot.terraform.module import META_ARGUMENTS, Module, ModuleCall, Requirement, StateBlock, Variable
from bot.terraform.paths import LOCK_FILE, is_configuration_file, is_override_file, join, stem_of
from bot.terraform.sources import Source, parse_source

_PUBLIC_REGISTRIES = ("registry.terraform.io/", "registry.opentofu.org/")

_ENDS = {"moved": ("from", "to"), "removed": ("from",), "import": ("to",)}


class _Found(Struct, frozen=True):
    """A block with the overrides applied to it, and the file of each argument that they set."""

    file: str
    block: Block
    arguments: dict[str, Attribute]
    overridden_in: dict[str, str]


def read_module(files: Files, directory: str) -> Module:
    paths = sorted(filter(is_configuration_file, files.by_directory.get(directory, ())), key=is_override_file)
    blocks = [(path, block) for path in paths for block in files.blocks(path) if not files.lenient or _is_whole(block)]
    settings = [(path, block) for path, block in blocks if block.type == "terraform"]
    backends = [inner for _, block in settings for inner in block.body.blocks if inner.type in ("backend", "cloud")]
    module = Module(
        directory,
        tuple(paths),
        state_blocks=tuple(state_block(directory, path, block) for path, block in blocks if block.type in _ENDS),
        variables=_variables(_merged(blocks, "variable")),
        locals=_locals(blocks),
        files_of_locals={
            one.name: path for path, block in blocks if block.type == "locals" for one in block.body.attributes
        },
        required_providers=tuple(found for path, block in settings for found in _providers(path, block)),
        required_versions=tuple(found for path, block in settings for found in _required_version(path, block)),
        has_backend=bool(backends),
        configures_providers=any(_configures_provider(block) for _, block in blocks),
        remote_workspace=_remote_workspace(backends),
    )
    scope = DirectoryScope(module, files)
    calls = _merged(blocks, "module")
    if files.lenient:
        calls = [*{(each.file, each.block.labels): each for each in calls if "source" in each.arguments}.values()]
    else:
        _refuse_duplicates(calls)
    return replace(module, calls=tuple(_call(files, directory, found, scope) for found in calls))


def with_source_in(call: ModuleCall, scope: LenientScope) -> ModuleCall:
    """The call with its source and version as they are worked out in this scope."""
    written, pin = call.meta["source"].value, call.meta["version"].value if "version" in call.meta else None
    values = [scope.evaluate(each) for each in (written, pin) if each]
    text, version = values[0].data, plain(values[1]) if pin else None
    source = parse_source(text) if isinstance(text, str) else Source(written.text, "unknown")
    version_text = None if version is None else as_text(version)
    is_known = source.kind != "unknown" and version_text is not UNKNOWN
    return replace(
        call,
        source=call.source if source.text == call.source.text else source,
        version=(pin.text if pin else None) if version_text is UNKNOWN else version_text,
        doubts=() if isinstance(text, str) else ("Its `source` depends on a value that the code does not show.",),
        computed="" if is_known else known(values).digest.hex(),
    )


def read_lock_file(files: Files, directory: str) -> tuple[Requirement, ...]:
    path = join(directory, LOCK_FILE)
    if path not in files.tree.files:
        return ()
    return tuple(
        Requirement(
            label.rpartition("/")[2], _provider_source(label), _text(block.body.get("version")), path, block.line
        )
        for block in files.document(path).body.blocks_of("provider")
        for label in block.labels[:1]
    )


def _is_whole(block: Block) -> bool:
    if block.type in ("module", "variable"):
        return len(block.labels) == 1
    return all(block.body.get(name) for name in _ENDS.get(block.type, ()))


def _merged(blocks: list[tuple[str, Block]], kind: str) -> list[_Found]:
    """Override files come last in `blocks`."""
    by_label: dict[str, list[_Found]] = {}
    for path, block in blocks:
        if block.type != kind:
            continue
        if len(block.labels) != 1:
            raise InputError(f"a `{kind}` block needs exactly one label", file=path, line=block.line)
        arguments = {attribute.name: attribute for attribute in block.body.attributes}
        earlier = by_label.setdefault(block.labels[0], [])
        if earlier and is_override_file(path):
            for found in earlier:
                found.arguments.update(arguments)
                found.overridden_in.update(dict.fromkeys(arguments, path))
        else:
            earlier.append(_Found(path, block, arguments, {}))
    return [found for same_label in by_label.values() for found in same_label]


def _refuse_duplicates(calls: list[_Found]) -> None:
    for first, second in pairwise(calls):
        # OpenTofu reads `x.tofu` instead of `x.tf`, so those two may share a label.
        twins = stem_of(first.file) == stem_of(second.file) and (".tofu" in first.file) != (".tofu" in second.file)
        if first.block.labels == second.block.labels and not twins:
            reason = f"this `module` block has the same label as the one at {first.file}:{first.block.line}"
            raise InputError(reason, file=second.file, line=second.block.line)


def _call(files: Files, directory: str, found: _Found, scope: LenientScope) -> ModuleCall:
    label = found.block.labels[0]
    is_json = found.file.endswith(".json")
    line = _json_line(files, found.file, label) if is_json else found.block.line
    meta = {name: value for name, value in found.arguments.items() if name in META_ARGUMENTS}
    if "source" not in meta:
        raise InputError("this `module` block has no `source`", file=found.file, line=line)
    call = ModuleCall(
        directory,
        found.file,
        line,
        label,
        source=Source("", "unknown"),
        inputs={name: value for name, value in found.arguments.items() if name not in meta},
        meta=meta,
        block=None if is_json else found.block,
        written_in={name: path for name, path in found.overridden_in.items() if name not in meta},
        meta_written_in={name: path for name, path in found.overridden_in.items() if name in meta},
    )
    call = with_source_in(call, scope)
    if not call.source.is_commit:
        return call
    comment = files.comment_on(found.overridden_in.get("source", found.file), meta["source"].line)
    return replace(call, source=call.source.with_comment(comment))


def _json_line(files: Files, path: str, label: str) -> int:
    text = decode(files.read(path), path)
    return text.count("\n", 0, max(text.find(f'"{label}"', max(text.find('"module"'), 0)), 0)) + 1


def state_block(directory: str, path: str, block: Block) -> StateBlock:
    ends = {name: block.body.get(name) for name in _ENDS[block.type]}
    is_json = path.endswith(".json")
    if None in ends.values():
        reason = f"every `{block.type}` block needs {' and '.join(f'`{name}`' for name in ends)}"
        raise InputError(reason, file=path, line=None if is_json else block.line)
    source, target = (_address(end) if (end := ends.get(name)) else "" for name in ("from", "to"))
    return StateBlock(directory, path, 1 if is_json else block.line, source, target, None if is_json else block)


def _address(expression: Expression) -> str:
    if not isinstance(expression, Traversal) or not isinstance(expression.root, str):
        return expression.text
    spelt = expression.root
    for step in expression.steps:
        if isinstance(step, str):
            spelt += "[*]" if step == "*" else f".{step}"
        elif isinstance(step, Literal) and isinstance(step.value, int | str):
            spelt += format_key(step.value)
        else:
            spelt += f"[{step.text}]"
    return spelt


def _variables(blocks: list[_Found]) -> dict[str, Variable]:
    variables: dict[str, Variable] = {}
    for found in blocks:
        name = found.block.labels[0]
        arguments = {argument: attribute.value for argument, attribute in found.arguments.items()}
        default = arguments.get("default")
        if name in variables and not same_meaning(variables[name].default, default):
            default = None
        variables[name] = Variable(
            name,
            found.file,
            found.block.line,
            default,
            arguments.get("type"),
            sensitive=_text(arguments.get("sensitive")) == "true",
            nullable=_text(arguments.get("nullable")) != "false",
        )
    return variables


def _locals(blocks: list[tuple[str, Block]]) -> dict[str, Expression]:
    found: dict[str, Expression] = {}
    for path, block in blocks:
        for attribute in block.body.attributes if block.type == "locals" else ():
            value = attribute.value
            if not is_override_file(path) and not same_meaning(found.get(attribute.name, value), value):
                # Terraform and OpenTofu see different values.
                value = Other(value.span, value.line, f"{found[attribute.name].text} or {value.text}")
            found[attribute.name] = value
    return found


def _providers(path: str, settings: Block) -> Iterator[Requirement]:
    for block in settings.body.blocks_of("required_providers"):
        for entry in block.body.attributes:
            value = entry.value
            source, version = (
                (value.get("source"), value.get("version")) if isinstance(value, ObjectExpr) else (None, value)
            )
            yield Requirement(
                entry.name,
                _provider_source(_text(source) or f"hashicorp/{entry.name}"),
                _text(version),
                path,
                (version or entry).line,
                _aliases(value),
            )


def _aliases(entry: Expression) -> tuple[str, ...]:
    aliases = entry.get("configuration_aliases") if isinstance(entry, ObjectExpr) else None
    return tuple(_text(one) or one.text for one in aliases.items) if isinstance(aliases, ListExpr) else ()


def _required_version(path: str, settings: Block) -> Iterator[Requirement]:
    if version := settings.body.get("required_version"):
        yield Requirement("terraform", "terraform", _text(version), path, version.line)


def _provider_source(source: str) -> str:
    source = source.lower()
    return source.partition("/")[2] if source.startswith(_PUBLIC_REGISTRIES) else source


def _configures_provider(block: Block) -> bool:
    """A block with only an alias is how older child modules asked for a provider."""
    names = {attribute.name for attribute in block.body.attributes}
    return block.type == "provider" and bool(block.body.blocks or names - {"alias", "version"})


def _remote_workspace(backends: list[Block]) -> str | None:
    names = (_text(inner.body.get("name")) for block in backends for inner in block.body.blocks_of("workspaces"))
    return next(names, None)


def _text(expression: Expression | None) -> str | None:
    text = as_text(value_of(expression)) if expression else UNKNOWN
    return None if text is UNKNOWN else text
