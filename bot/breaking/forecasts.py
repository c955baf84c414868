"""What the forecast of a sample call's bump shows that the two modules' declarations do not."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.breaking.model import Break, Versions
from bot.breaking.outputs import reshaping
from bot.breaking.samples import Sample, is_of_the_release, serving
from bot.drafting.resources import keyless
from bot.forecast.forecast import MOST_STEPS
from bot.forecast.modules import CallInstance
from bot.forecast.rows import Planned
from bot.forecast.sides import FAILURES, Sides, reason_of
from bot.forecast.supposed import Supposed
from bot.forecast.validations import why_refused
from bot.terraform.address import Address
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.packages import Fetch
from bot.workspaces.workspace import Workspace


class SampleForecast:
    def __init__(self, versions: Versions, sample: Sample, fetch: Fetch) -> None:
        self._versions, self._sample = versions, sample
        self.losses: list[tuple[Address, Break]] = []
        """Each with the old address, without keys, that it is about."""
        self.breaks: list[Break] = []
        self.unchecked: list[str] = []
        try:
            self._forecast(serving(versions, fetch))
        except FAILURES as error:
            self.losses, self.breaks = [], []
            self.unchecked = [f"Stopbox could not forecast {sample.name}: {reason_of(error)}."]

    def _forecast(self, fetch: Fetch) -> None:
        sample, budget = self._sample, Budget(MOST_STEPS)
        sides = Sides(sample.before, sample.after, Workspace(sample.directory), fetch, budget, Supposed())
        comparison = sides.compared(Supposed())
        calls = [
            (old, new) for old, new in comparison.calls.values() if old and is_of_the_release(new.call.source.text)
        ]
        for old, new in calls:
            self.breaks += [*self._refused(old, new), *self._reshaped(old, new)]
        own = {old.steps for old, _ in calls}
        for planned in comparison.planned:
            if planned.row.is_loss and planned.row.sure and planned.old and planned.old.address.modules[:1] in own:
                address = _inside(planned.old.address)
                self.losses.append((address, self._loss(planned, address)))
        budget.spend(0)  # Past the budget, all values have come out alike.
        labels = {f"module.{new.call.label}" for _, new in calls}
        self.unchecked = [
            f"What changes in `{one.name}` is not known: {one.why.reason}."
            for one in sides.unread
            if ".".join(one.call.split(".")[:2]) in labels
        ]

    def _refused(self, old: CallInstance, new: CallInstance) -> Iterator[Break]:
        assert old.inside is not None
        assert new.inside is not None
        kept = old.inside.module.variables.keys() & new.inside.module.variables.keys()
        for name, value in new.inputs().items() if self._sample.is_written else ():
            if name in kept and why_refused(new, name, value) and not why_refused(old, name, old.inputs()[name]):
                message = f"`{name}` now refuses the value that {self._sample.name} gives it."
                yield self._versions.found("input-refused", name, message, self._versions.variable("new", name))

    def _reshaped(self, old: CallInstance, new: CallInstance) -> Iterator[Break]:
        assert old.inside is not None
        assert new.inside is not None
        for name in old.inside.resources.outputs:
            if name in new.inside.resources.outputs and (
                how := reshaping(old.inside.output(name), new.inside.output(name))
            ):
                message = f"The output `{name}` {how}, in {self._sample.name}."
                yield self._versions.found("output-changed", name, message, self._versions.output("new", name))

    def _loss(self, planned: Planned, address: Address) -> Break:
        versions, row, where = self._versions, planned.row, self._sample.name
        if cause := next((one for one in row.causes if one.is_default), None):
            which = "changed default of" if cause.had_default else "default of the new"
            message = (
                f"The {which} `{cause.input}` {'replaces' if planned.new else 'destroys'} `{address}`, in {where}."
            )
            return versions.found("default-causes-loss", cause.input, message, versions.variable("new", cause.input))
        if planned.new is None:
            message = f"An instance of `{address}` is destroyed, in {where}: it is switched off, or has another key."
            return versions.found("resource-gone", str(address), message, versions.resource("old", address))
        forcing = list(dict.fromkeys(one.path for one in row.attributes if one.forces))
        message = f"`{address}` is replaced, in {where}" + (
            f", by a change of {listed(forcing, 3)}." if forcing else "."
        )
        at = versions.resource("new", _inside(planned.new.address))
        return versions.found("resource-replaced", str(address), message, at)


def _inside(address: Address) -> Address:
    return keyless(replace(address, modules=address.modules[1:]))
