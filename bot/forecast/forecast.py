"""Evaluates a workspace before and after a change, and compares the two."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.forecast.model import Forecast, Problem, ReadModule, UnreadModule
from bot.forecast.modules import CallInstance, Expansion, Labels
from bot.forecast.problems import call_text, problems
from bot.forecast.rows import Comparison
from bot.forecast.sharing import likeness, moved_to
from bot.forecast.surroundings import places
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.evaluator.values import NotEvaluatedError
from bot.terraform.hcl.syntax import Literal
from bot.terraform.packages import Fetch, ModuleRequest, Package, Side, Unread
from bot.terraform.terragrunt_inputs import ANY_OTHER
from bot.workspaces.instances import as_the_code_sees
from bot.workspaces.root_values import given_by_files, perhaps_passed
from bot.workspaces.workspace import Workspace

MOST_MODULES = 200
"""The calls of fetched modules that one workspace's forecast looks into."""
MOST_STEPS = 1_000_000
_MOST_VARIABLE_FILES = 10
_SIDES: tuple[Side, Side] = ("base", "head")


def forecast(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    """`fetch` is called between evaluations, for the calls that the change reaches or a doubtful row reads."""
    workspace = as_the_code_sees((before, after), workspace)
    found = _shared(before, after, workspace, fetch)
    if found.is_whole and all(row.sure for row in found.rows):
        return found
    # Whichever state a variable file is for, what is wrong in the file is wrong there.
    known = {(one.kind, one.call, one.input): one for one in found.problems}
    for path in perhaps_passed(after, workspace)[:_MOST_VARIABLE_FILES]:
        for one in _shared(before, after, replace(workspace, var_files=(path,)), fetch).problems:
            if one.file == path:
                known.setdefault((one.kind, one.call, one.input), one)
    return replace(found, problems=tuple(known.values()))


def _shared(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    key = (forecast, before, fetch, likeness(before.leniently, after, workspace))
    if key not in after.memo:
        after.memo[key] = _with_switches(before, after, workspace, fetch), workspace.directory
    found, directory = after.memo[key]
    return moved_to(found, directory, workspace.directory)


def _with_switches(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    """A pipeline can set a variable that no file sets, so what is off by default may exist all the same."""
    found = _Forecaster(before, after, workspace, fetch).forecast()
    switches = _off_by_default(before.leniently, workspace) if found.is_whole and not found.has_loss else []
    if not switches:
        return found
    rows = _Forecaster(before, after, workspace, fetch, switches).forecast().rows
    if not (lost := [row.address for row in rows if row.is_loss and row.sure]):
        return found
    names = listed([f"var.{name}" for name in switches], 3, conjunction="or")
    return replace(
        found, not_evaluated=(f"If a pipeline sets {names} to true, the plan may destroy {listed(lost, 3)}.",)
    )


def _off_by_default(code: Configuration, workspace: Workspace) -> list[str]:
    variables = code.module(workspace.directory).variables.values()
    off = (one.name for one in variables if isinstance(one.default, Literal) and one.default.value is False)
    return [name for name in off if given_by_files(code, workspace, name) is None]


class _Forecaster:
    def __init__(
        self,
        before: Configuration,
        after: Configuration,
        workspace: Workspace,
        fetch: Fetch,
        switched_on: Collection[str] = (),
    ) -> None:
        self._switched_on = switched_on
        self._code = before.leniently, after
        self._workspace = workspace
        self._fetch = fetch
        self._budget = Budget(MOST_STEPS)
        self._packages: tuple[dict[Labels, Package], dict[Labels, Package]] = {}, {}
        self._tried: set[Labels] = set()
        self._read: list[ReadModule] = []
        self._unread: list[UnreadModule] = []
        self._problems: list[Problem] = []

    def forecast(self) -> Forecast:
        try:
            comparison = self._compared()
            rows = tuple(planned.row for planned in comparison.planned)
            self._problems += problems(comparison)
            left_open = tuple(dict.fromkeys(comparison.left_open()))
            self._budget.spend(0)  # Past the budget, all values have come out alike.
        except (NotEvaluatedError, InputError, RecursionError) as error:
            rows, left_open = (), (f"Stopbox could not evaluate this workspace: {_reason(error)}.",)
            self._problems = [one for one in self._problems if one.kind == "module-gone"]
        distinct = {(one.kind, one.call, one.input): one for one in reversed(self._problems)}
        return Forecast(rows, tuple(reversed(distinct.values())), tuple(self._read), tuple(self._unread), left_open)

    def _compared(self) -> Comparison:
        """To look into one call can show that the change reaches another, through its outputs or below it."""
        while True:
            base = Expansion(self._code[0], self._workspace, self._packages[0], self._budget, self._switched_on)
            head = Expansion(self._code[1], self._workspace, self._packages[1], self._budget, self._switched_on, base)
            closed: dict[Labels, tuple[list[CallInstance], list[CallInstance]]] = defaultdict(lambda: ([], []))
            for at, side in enumerate((base, head)):
                for call in side.calls():
                    if call.inside is None and call.labels not in self._tried:
                        closed[call.labels][at].append(call)
            reached = {labels: calls for labels, calls in closed.items() if _is_reached(*calls)}
            for labels, calls in reached.items():
                self._look_into(labels, *(next(iter(own), None) for own in calls))
            if reached:
                continue
            comparison = Comparison(base, head)
            doubts = comparison.origins_of_doubts() if closed else set()
            if not [labels for labels, (olds, _) in closed.items() if olds[0].origin in doubts and self._open(olds[0])]:
                return comparison

    def _open(self, unchanged: CallInstance) -> bool:
        """Its outputs may settle a row. It is no part of the change, so nothing is said if it cannot be had."""
        self._tried.add(unchanged.labels)
        package = self._package(unchanged, "head")
        if isinstance(package, Unread) or not package.code.module(package.directory).files:
            return False
        for side in self._packages:
            side[unchanged.labels] = package
        return True

    def _look_into(self, labels: Labels, old: CallInstance | None, new: CallInstance | None) -> None:
        """Into both sides or neither, since one alone would look as if it were all created or destroyed."""
        self._tried.add(labels)
        # A range that is written as it was means the same on both sides.
        sides = _SIDES[1:] * 2 if old and new and _request(old, "head") == _request(new, "head") else _SIDES
        found = {
            at: self._package(call, side) for at, (call, side) in enumerate(zip((old, new), sides, strict=True)) if call
        }
        for at, call in enumerate((old, new)):
            package = found.get(at)
            if call and isinstance(package, Unread):
                self._unread.append(UnreadModule(call_text(call), call.call.source.safe_name, package))
                return
            if call and isinstance(package, Package) and not package.code.module(package.directory).files:
                self._note_empty(call, package, is_head=bool(at))
                return
        for at, call in enumerate((old, new)):
            if call and isinstance(package := found[at], Package):
                self._packages[at][labels] = package
                read = ReadModule(call_text(call), _SIDES[at], package.version, package.is_assumed, package.guide)
                self._read += [read] if call.is_marked else []

    def _package(self, call: CallInstance, side: Side) -> Package | Unread:
        if len(self._tried) > MOST_MODULES:
            return Unread(f"the change reaches more than {MOST_MODULES} modules in this workspace")
        if not call.is_fetched:
            return Unread("its folder is not in the repository")
        if call.call.source.kind == "unknown" or call.call.computed:
            return Unread("its source depends on a value that the code does not show")
        package = self._fetch(_request(call, side))
        try:
            if isinstance(package, Package):
                package.code.module(package.directory)
        except InputError as error:
            return Unread(_reason(error))
        return package

    def _note_empty(self, call: CallInstance, package: Package, *, is_head: bool) -> None:
        folder, version = call.call.source.subdirectory, package.version or "this version"
        reason = f"{version} has no {f'sub-module `{folder}`' if folder else 'Terraform files at its top'}"
        self._unread.append(UnreadModule(call_text(call), call.call.source.safe_name, Unread(reason)))
        if is_head and folder and call.is_marked:
            message = f"The module's {reason}, so `terraform init` will fail."
            place = call.call.file, call.call.line
            self._problems.append(Problem("module-gone", call_text(call), "source", message, *place))


def _request(call: CallInstance, side: Side) -> ModuleRequest:
    return ModuleRequest(call.call.source, call.call.version, side)


def _is_reached(olds: list[CallInstance], news: list[CallInstance]) -> bool:
    return any(list(said(olds)) != list(said(news)) for said in (_sources, _inputs, places))


def _sources(calls: list[CallInstance]) -> Iterator[Hashable]:
    for one in calls:
        source = one.call.source
        yield one.steps, one.unknowns, source.identity, source.ref, one.call.pinned, one.call.computed


def _inputs(calls: list[CallInstance]) -> Iterator[Hashable]:
    for one in calls:
        inputs = {**one.inputs(), ANY_OTHER: one.input(ANY_OTHER)}
        yield frozenset((name, value.digest) for name, value in inputs.items() if value)


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return f"`{error.file}` {error.reason}" if error.file else error.reason
    return str(error) if isinstance(error, NotEvaluatedError) else "too many values are defined by each other"
