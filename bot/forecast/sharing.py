"""Workspaces that differ only in their directory, backend and constant providers share one forecast."""

import re
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forecast.model import Forecast
from bot.forecast.requirements import locked
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value
from bot.terraform.module import Requirement
from bot.terraform.terragrunt_inputs import ANY_OTHER, given_by_unit, input_names
from bot.workspaces.instances import directories_reached
from bot.workspaces.root_values import given_by_files, workspace_name
from bot.workspaces.workspace import Workspace

_READS_ITS_PLACE = re.compile(r"\b(?:file\w*+|templatefile|abspath)\s*+\(|\bpath\.")
_IS_NOT_CONSTANT = re.compile(rb"\b(?:alias\b|(?:var|local|module|data)\.)")
_NOT_FORECAST = ("terraform", "provider")


def likeness(before: Configuration, after: Configuration, workspace: Workspace) -> Hashable:
    """Equal for two workspaces whose forecasts differ only in the directory of their files."""
    try:
        sides = (tuple(_Workspace(config, workspace).parts()) for config in (before, after))
        providers = _providers(before, after, workspace.directory)
        return workspace if workspace.directory == "." else (workspace_name(workspace).digest, providers, *sides)
    except (InputError, EvaluationError, NotEvaluatedError):
        return workspace


def _providers(before: Configuration, after: Configuration, root: str) -> Hashable:
    """The root module's `provider` blocks, unless no change can reach them: they stay, and are plain constants."""
    old, new = (
        tuple(
            config.document(path).source[block.span.start : block.span.end]
            for path in config.module(root).files
            for block in config.document(path).body.blocks_of("provider")
        )
        for config in (before, after)
    )
    return None if old == new and not any(map(_IS_NOT_CONSTANT.search, new)) else (old, new)


def moved_to(forecast: Forecast, directory: str, other: str) -> Forecast:
    problems = (
        replace(one, file=other + one.file.removeprefix(directory)) if one.file.startswith(f"{directory}/") else one
        for one in forecast.problems
    )
    return replace(forecast, problems=tuple(problems))


class _Workspace:
    def __init__(self, config: Configuration, workspace: Workspace) -> None:
        self._config = config
        self._workspace = workspace
        self._root = workspace.directory

    def parts(self) -> Iterator[Hashable]:
        config, root = self._config, self._root
        for directory in sorted(directories_reached(config, root), key=self._relative):
            yield self._relative(directory)
            yield from self._code(directory)
            yield from map(self._requirement, config.module(directory).requirements)
        yield from map(self._requirement, locked(config, root))
        module, unit = config.module(root), config.unit(root)
        # Which variables a unit's module has is not known yet, so a variable file beside it sets it apart.
        yield root if unit and any(".tfvars" in path for path in config.files.by_directory.get(root, ())) else None
        yield self._workspace.var_files if unit else None
        yield from (self._value(name, given_by_files(config, self._workspace, name)) for name in module.variables)
        for call in module.calls:
            yield call.source, call.version, call.computed, call.doubts, self._relative(call.file), call.line
        if unit:
            yield from ((name, self._relative(path), written.line) for name, (path, written) in unit.inputs().items())
            yield from (self._value(name, given_by_unit(unit, name)) for name in (*input_names(unit), ANY_OTHER))

    def _code(self, directory: str) -> Iterator[Hashable]:
        for path in self._config.module(directory).files:
            if _READS_ITS_PLACE.search(self._config.files.text(path)) or path.endswith(".json"):
                yield self._root
            if self._relative(path) != path:  # Others are the very same files.
                document = self._config.document(path)
                for block in (block for block in document.body.blocks if block.type not in _NOT_FORECAST):
                    yield self._relative(path), block.line, document.source[block.span.start : block.span.end]

    def _requirement(self, one: Requirement) -> Hashable:
        return one.name, one.source, one.version, self._relative(one.file)

    def _value(self, name: str, value: Value | None) -> Hashable:
        places = ((self._relative(one.file), one.line) for one in value.summary.origins) if value else ()
        return name, value and value.digest, frozenset(places)

    def _relative(self, path: str) -> str:
        return f"\0{path.removeprefix(self._root)}" if f"{path}/".startswith(f"{self._root}/") else path
