"""The findings and the verdict for one plan of one workspace."""

from collections.abc import Iterable, Sequence

from bot.migration.findings import WORST_FIRST, Finding, Judgement, distinct
from bot.migration.judging.assessment import Assessment
from bot.migration.judging.case import Case
from bot.migration.judging.layout import Layout
from bot.migration.judging.reverts import revert_finding
from bot.migration.judging.rows import expected_rows
from bot.migration.judging.sites import Site, sites_of
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan

__all__ = ["Case", "instance_keys", "judge", "merged"]


def judge(plan: Plan | None, case: Case) -> Judgement:
    """With no plan, gives only what the code shows, and the expected rows."""
    sites = sites_of(case)
    reverted = [site for site in (Site(revert, case) for revert in case.reverts) if site.paths]
    from_code = [revert_finding(site.migration) for site in reverted]
    # A new workspace has no input to lose. But a variable file that is only renamed or generated looks new too.
    has_state = plan is not None and not plan.starts_from_nothing
    from_code += [finding for site in sites if has_state or not site.has_new_values for finding in site.call_findings]
    if plan is None:
        rows = [row for site in sites for row in expected_rows(site, ())]
        return Judgement(_worst_first(from_code), rows=tuple(dict.fromkeys(rows)))
    return merged([Assessment(plan, case, sites, reverted).judgement(), Judgement(tuple(from_code))])


def instance_keys(plan: Plan, case: Case) -> dict[tuple[str, str], tuple[Key, ...]]:
    """The keys that a plan shows for each call with `count` or `for_each`, by the new call's directory and label."""
    keys: dict[tuple[str, str], dict[Key, None]] = {}
    for instance in Layout(plan, sites_of(case)).instances:
        key = instance.modules[-1].key if instance.modules else None
        if key is not None and (instance.entries or instance.unchanged or instance.unplanned):
            call = instance.site.migration.new
            keys.setdefault((call.directory, call.label), {})[key] = None
    return {call: tuple(found) for call, found in keys.items()}


def merged(judgements: Sequence[Judgement]) -> Judgement:
    """All that several judgements of one plan say, with the trace of the first."""
    return Judgement(
        _worst_first(finding for each in judgements for finding in each.findings),
        judgements[0].trace,
        tuple(dict.fromkeys(row for each in judgements for row in each.rows)),
        tuple(dict.fromkeys(note for each in judgements for note in each.notes)),
        tuple(dict.fromkeys(block for each in judgements for block in each.moved_blocks)),
    )


def _worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(distinct(findings), key=lambda finding: WORST_FIRST.index(finding.kind)))
