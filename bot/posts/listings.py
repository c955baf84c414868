"""Plans that a poster retells as lists of addresses, with replacements counted apart."""

from collections.abc import Iterable, Mapping

from bot.terraform.plans.cleaning import unescape
from bot.terraform.plans.model import Action, Change, Counts, Gap, Plan
from bot.terraform.plans.run import BAD_ADDRESS, NO_SUMMARY, is_address, summary_gaps

_ACTIONS: dict[str, tuple[Action, ...]] = {
    "create": ("create",),
    "update": ("update",),
    "replace": ("delete", "create"),
    "delete": ("delete",),
    "import": (),
}


def listed_change(kind: str, address: str) -> Change | None:
    """`kind` is create, update, replace, delete or import. None if the address cannot be read."""
    address = address.strip() if is_address(address.strip()) else unescape(address.strip())
    if not is_address(address):
        return None
    return Change(address, _ACTIONS[kind], importing=kind == "import", order_known=kind != "replace")


def listed_plan(listed: Iterable[Change | None], totals: Mapping[str, int] | None, gaps: Iterable[Gap] = ()) -> Plan:
    """`totals` is the poster's own count of each kind."""
    entries = list(listed)
    changes = tuple(change for change in entries if change)
    found = [*gaps, BAD_ADDRESS] if None in entries else list(gaps)
    if totals is None:
        return Plan(changes, gaps=(*found, NO_SUMMARY), shows_moves=False)
    replaced = totals.get("replace", 0)
    counts = Counts(totals.get("create", 0) + replaced, totals.get("update", 0), totals.get("delete", 0) + replaced)
    return Plan(changes, counts, (*found, *summary_gaps(changes, counts)), shows_moves=False)
