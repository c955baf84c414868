"""Both sides of a workspace, with the modules that the change reaches fetched and looked into."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from bot.basics.errors import InputError
from bot.forecast.model import Problem, ReadModule, UnreadModule
from bot.forecast.modules import CallInstance, Expansion
from bot.forecast.problems import call_text
from bot.forecast.rows import Comparison
from bot.forecast.supposed import Labels, Supposed
from bot.forecast.surroundings import places
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.evaluator.values import NotEvaluatedError, Value
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, ModuleRequest, Package, Side, Unread
from bot.terraform.terragrunt_inputs import ANY_OTHER
from bot.workspaces.workspace import Workspace

MOST_MODULES = 200
"""The calls of fetched modules that one workspace's forecast looks into."""
FAILURES = (NotEvaluatedError, InputError, RecursionError)
_SIDES: tuple[Side, Side] = ("base", "head")


class Sides:
    """It can compare several heads with one base. `supposed` is the base's."""

    def __init__(
        self,
        before: Configuration,
        after: Configuration,
        workspace: Workspace,
        fetch: Fetch,
        budget: Budget,
        supposed: Supposed,
    ) -> None:
        self._code = before.leniently, after
        self._workspace = workspace
        self._fetch = fetch
        self._budget = budget
        self._supposed = supposed
        self._base: Expansion | None = None
        self._packages: tuple[dict[Labels, Package], dict[Labels, Package]] = {}, {}
        self._tried: set[Labels] = set()
        self._switched_off: set[Labels] = set()
        """Of those, the ones that no head had an instance of, and that a later head may."""
        self.read: list[ReadModule] = []
        self.unread: list[UnreadModule] = []
        self.gone: list[Problem] = []
        """The sub-modules that the head names, and its version lacks."""

    def give(self, side: Side, labels: Labels, package: Package) -> None:
        self._tried.add(labels)
        self._packages[_SIDES.index(side)][labels] = package
        self._base = None

    def compared(self, supposed: Supposed) -> Comparison:
        """To look into one call can show that the change reaches another, through its outputs or below it."""
        while True:
            base = self._base = self._base or self._expanded(0, self._supposed, None)
            head = self._expanded(1, supposed, base)
            closed: dict[Labels, tuple[list[CallInstance], list[CallInstance]]] = defaultdict(lambda: ([], []))
            for at, side in enumerate((base, head)):
                for call in side.calls():
                    if call.inside is None and (call.labels not in self._tried or call.labels in self._switched_off):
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

    def open_those_read_by(self, values: Iterable[Value], head: Expansion) -> bool:
        """The unchanged calls whose outputs would tell more of the values. Whether any could be had."""
        read = {origin for value in values if not value.is_known for origin in value.summary.origins}
        modules = (head.root, *(call.inside for call in head.calls() if call.inside and call.inside.is_own))
        calls = [one for each in modules for call in each.module.calls for one in each.call_instances(call).values()]
        opened = [self._open(one) for one in calls if one.origin in read and one.labels not in self._tried]
        return any(opened)

    def _expanded(self, at: int, supposed: Supposed, base: Expansion | None) -> Expansion:
        return Expansion(self._code[at], self._workspace, self._packages[at], self._budget, supposed, base)

    def _open(self, unchanged: CallInstance) -> bool:
        """Its outputs may settle a row. It is no part of the change, so nothing is said if it cannot be had."""
        self._tried.add(unchanged.labels)
        package = self._package(unchanged, "head")
        if isinstance(package, Unread) or not has_code(package):
            return False
        for side in _SIDES:
            self.give(side, unchanged.labels, package)
        return True

    def _look_into(self, labels: Labels, old: CallInstance | None, new: CallInstance | None) -> None:
        """Into both sides or neither, since one alone would look as if it were all created or destroyed."""
        self._tried.add(labels)
        self._switched_off.discard(labels)
        # A range that is written as it was means the same on both sides.
        is_same = old and new and request_of(old.call, "head") == request_of(new.call, "head")
        found = []
        for side, call in zip(_SIDES, (old, new), strict=True):
            package = self._package(call, "head" if is_same else side) if call else None
            if call and isinstance(package, Unread):
                self.unread.append(UnreadModule(call_text(call), call.call.source.safe_name, package))
                return
            if call and isinstance(package, Package):
                if not has_code(package):
                    self._note_empty(call, package, side)
                    return
                found.append((side, call, package))
        for side, call, package in found:
            self.give(side, labels, package)
            read = ReadModule(call_text(call), side, package.version, package.is_assumed, package.guide)
            self.read += [read] if call.is_marked else []
        if new is None:
            self._switched_off.add(labels)

    def _package(self, call: CallInstance, side: Side) -> Package | Unread:
        if len(self._tried) > MOST_MODULES:
            return Unread(f"the change reaches more than {MOST_MODULES} modules in this workspace")
        if not call.is_fetched:
            return Unread("its folder is not in the repository")
        return package_of(call.call, side, self._fetch)

    def _note_empty(self, call: CallInstance, package: Package, side: Side) -> None:
        folder, version = call.call.source.subdirectory, package.version or "this version"
        reason = f"{version} has no {f'sub-module `{folder}`' if folder else 'Terraform files at its top'}"
        self.unread.append(UnreadModule(call_text(call), call.call.source.safe_name, Unread(reason)))
        if side == "head" and folder and call.is_marked:
            message = f"The module's {reason}, so `terraform init` will fail."
            place = call.call.file, call.call.line
            self.gone.append(Problem("module-gone", call_text(call), "source", message, *place))


def package_of(call: ModuleCall, side: Side, fetch: Fetch) -> Package | Unread:
    """Its code can be parsed, though it may have none."""
    if call.source.kind == "unknown" or call.computed:
        return Unread("its source depends on a value that the code does not show")
    package = fetch(request_of(call, side))
    try:
        if isinstance(package, Package):
            package.code.module(package.directory)
    except InputError as error:
        return Unread(reason_of(error))
    return package


def has_code(package: Package) -> bool:
    return bool(package.code.module(package.directory).files)


def request_of(call: ModuleCall, side: Side) -> ModuleRequest:
    return ModuleRequest(call.source, call.version, side)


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


def reason_of(error: Exception) -> str:
    if isinstance(error, InputError):
        return f"`{error.file}` {error.reason}" if error.file else error.reason
    return str(error) if isinstance(error, NotEvaluatedError) else "too many values are defined by each other"
