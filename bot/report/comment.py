"""The one comment on a pull request that is not merged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.changes.detect import Detection
from bot.editing.rewrite import CallRewrite
from bot.recipes.recipe import DERIVED
from bot.records.findings import ExpectedRow, verdict_of
from bot.records.overrides import Override
from bot.report.fix import ProposedFix, for_a_person, shown_fix, why_no_fix, without_old_advice
from bot.report.forecast import shown_forecast
from bot.report.headline import Review, headline_of
from bot.report.rendering import render
from bot.report.wording import actions_taken, grouped_findings, how_to_plan, names, why_uncounted
from bot.review.outcome import Outcome
from bot.verdict.problems import PROBLEMS

_VERDICTS = {"stop": "⛔ stop", "incomplete": "❓ incomplete", "unexpected": "⚠️ unexpected", "pass": "✅ pass"}
_BINDINGS = {"stated": "its sender's word", "status": "a commit status", "time": "its time of posting"}
_URGENT_FIRST = ("stop", "unexpected", "incomplete", "pass")


class Row(Struct, frozen=True):
    workspace: str
    plan: str
    url: str | None
    verdict: str
    found_by: str
    binding: str


def render_review(review: Review) -> str:
    decision = review.decision
    outcomes = [] if review.closed else sorted(decision.outcomes, key=lambda one: _URGENT_FIRST.index(one.verdict))
    proposed = review.proposed if review.proposed and outcomes else ProposedFix.none()
    fix, calls = proposed.fix, proposed.fix.rewrite.calls
    written = [call for call in calls if call.recipe.id != DERIVED]
    workspaces = [outcome.workspace for outcome in outcomes if outcome.roles != {"unmatched plan"}]
    groups = [group for group in grouped_findings(outcomes) if group.finding.action != "unreadable"]
    # A call that has not been translated at all has a finding for each input, and one command mends them all.
    untranslated = review.can_fix and not any(outcome.plan.counted for outcome in outcomes)
    folded = [group for group in groups if untranslated and group.finding.fixable]
    missing = [(outcome, _missing(outcome, review)) for outcome in outcomes if outcome.waiting]
    uncounted = [(one.evidence, why_uncounted(one, workspaces)) for one in decision.uncounted if outcomes]
    forecast = shown_forecast(outcomes)  # A derived edit has the old defaults, or offers them.
    headline = headline_of(review)
    said = headline.next_step
    return render(
        "review.md.j2",
        headline=headline,
        advisory=review.mode != "enforce",
        changes=[
            *_changes(written),
            *_changes_with_no_recipe(review, outcomes),
            *dict.fromkeys(reason for one in outcomes for reason in one.reasons),
        ],
        rows=[_row(outcome, review) for outcome in outcomes if "unreadable" not in outcome.roles],
        groups=[group for group in groups if group not in folded],
        folded_groups=folded,
        forecast=replace(forecast, keeping="") if len(written) < len(calls) else forecast,
        workspaces=len(outcomes),
        missing=[(outcome, advice) for outcome, advice in missing if len(missing) > 1 or advice not in said],
        uncounted=[(evidence, why) for evidence, why in uncounted if why not in said],
        warnings=[*filter(None, [why_no_fix(proposed, decision)]), *_warnings(review, outcomes, calls)],
        for_a_person=for_a_person(fix.rewrite, decision),
        suggested_moves=[] if fix.moves.blocks or fix.moves.commands else _suggested_moves(outcomes),
        overrides=override_lines(outcomes),
        replies=without_old_advice(review.replies),
        fix=shown_fix(proposed) if fix.rewrite.files else None,
        can_push=review.can_push,
        translations=[] if proposed.diffs else _shared_texts((call.file, call.masked_call) for call in written),
        blocks=_shared_texts([*((call.moved_file, call.moved_blocks) for call in calls), *fix.moves.blocks.items()]),
        state_mv=_shared_texts(fix.moves.commands.items()),
        fallbacks=[call.state_mv for call in calls if call.state_mv],
        expected=_expected_rows(outcomes),
        notes=list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes)),
        recipes=list({call.recipe.id: call.recipe for call in written}.values()),
    )


def override_lines(outcomes: Iterable[Outcome]) -> list[tuple[Override, list[str]]]:
    """Each command once, with the workspaces where it has an effect."""
    found: dict[tuple[object, ...], tuple[Override, list[str]]] = {}
    for outcome in outcomes:
        for override in dict.fromkeys([*(one for _, one in outcome.overridden), *filter(None, [outcome.skip])]):
            key = (override.kind, override.author, override.at)
            found.setdefault(key, (override, []))[1].append(outcome.workspace.id)
    return list(found.values())


def _row(outcome: Outcome, review: Review) -> Row:
    evidence = outcome.plan.counted
    counts = evidence.plan.counts if evidence and evidence.plan else None
    if evidence:
        plan = f"+{counts.add} ~{counts.change} -{counts.destroy}" if counts else "no summary"
    else:
        plan = "outdated" if outcome.plan.newest else "none"
    applied = ", applied" if outcome.workspace.id in review.applied else ""
    return Row(
        workspace=outcome.workspace.id,
        plan=plan,
        url=evidence.url if evidence else None,
        verdict=_verdict(outcome) + applied,
        found_by=outcome.workspace.found_by,
        binding=_BINDINGS[evidence.binding] if evidence else "",
    )


def _verdict(outcome: Outcome) -> str:
    if outcome.waiting and outcome.verdict != "stop":
        return "⚠️ a problem" if any(one.action in PROBLEMS for one in outcome.findings) else "⏳ waiting"
    if outcome.findings:
        return _VERDICTS[verdict_of(outcome.findings)]
    if outcome.awaits_module:
        return "⏳ waiting"
    if outcome.skip:
        return "⏭️ skipped"
    if outcome.overridden:
        return "✅ pass, overridden"
    if outcome.plan.counted:
        return _VERDICTS["pass"]
    if "cleanup" in outcome.roles:
        return "✅ applied; no plan posted"
    return "🕓 after the merge" if outcome.workspace.plan == "after-merge" else "no plan needed"


def _missing(outcome: Outcome, review: Review) -> str:
    why_not = outcome.plan.why_not
    reason = f"Its last plan does not count: {why_not}. " if why_not else ""
    if outcome.roles == {"unmatched plan"}:
        return f"{reason}Run the job that plans it."
    return reason + how_to_plan(outcome.workspace, review.posters)


def _suggested_moves(outcomes: Sequence[Outcome]) -> list[str]:
    blocks = [finding.moved_block for outcome in outcomes for finding in outcome.findings]
    blocks += [block for outcome in outcomes for block in outcome.moved_blocks]
    return [block.strip() for block in dict.fromkeys(blocks) if block]


def _shared_texts(texts: Iterable[tuple[str, str]]) -> list[tuple[list[str], str]]:
    """Each text once, with every file or workspace that gets it."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for file, text in texts:
        if text:
            files[text][file] = None
    return [(list(own), text) for text, own in files.items()]


def _changes(calls: Sequence[CallRewrite]) -> list[str]:
    labels: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for call in calls:
        labels[call.old_name, call.new_name][f"module.{call.label}" if call.label else call.file] = None
    return [
        f"{names(list(own))} {'moves' if len(own) == 1 else 'move'} from `{old}` to `{new}`."
        for (old, new), own in labels.items()
    ]


def _changes_with_no_recipe(review: Review, outcomes: Sequence[Outcome]) -> list[str]:
    roles = {role for outcome in outcomes for role in outcome.roles}
    if review.detection is None or roles.isdisjoint(("major bump", "bump", "shared input", "refactor")):
        return []
    labels: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for bump in review.detection.without_recipe:
        ends = tuple(" ".join(filter(None, (call.source.safe_name, call.pinned))) for call in (bump.old, bump.new))
        labels[ends][f"module.{bump.new.label}" if bump.new.label else bump.new.file] = None
    lines = [
        f"{names(list(own))} {'moves' if len(own) == 1 else 'move'} from `{old}` to `{new}`, with no recipe."
        for (old, new), own in labels.items()
    ]
    for refactor in review.detection.refactors if "refactor" in roles else ():
        what = "gets new keys" if refactor.source == refactor.target else f"becomes `{refactor.target}`"
        lines.append(f"`{refactor.source}` {what}.")
    if sharing := [one.workspace.id for one in outcomes if "shared input" in one.roles]:
        verbs = "is not bumped, but shares" if len(sharing) == 1 else "are not bumped, but share"
        lines.append(f"{names(sharing)} {verbs} an input that this change edits.")
    if not lines and (blocks := review.detection.added_blocks):
        lines.append(f"This adds {names(list(dict.fromkeys(block.kind for block in blocks)))} blocks.")
    return list(dict.fromkeys(lines))


def _warnings(review: Review, outcomes: Sequence[Outcome], calls: Sequence[CallRewrite]) -> list[str]:
    warnings = [*review.warnings, *(text for call in calls for text in call.warnings)]
    warnings += review.detection.refused_recipes if review.detection and outcomes else ()
    warnings += _doubts(review.detection) if outcomes else []
    warnings += [
        f"A problem in `{one.workspace.id}` may be from an earlier review. It stays until the module can be read again."
        for one in outcomes
        if one.forecast and one.forecast.unread and one.foreseen.problems and not one.forecast.problems
    ]
    warnings += [unknown for call in calls for unknown in call.recipe.unknowns]
    warnings += [
        f"`{id_}` {alert}." for id_, apply_status in review.apply_statuses.items() for alert in apply_status.alerts
    ]
    by_time = [one.workspace.id for one in outcomes if one.plan.counted and one.plan.counted.binding == "time"]
    if by_time:
        plans = "plan" if len(by_time) == 1 else "plans"
        warnings.append(f"Only the time of posting ties the {plans} of {names(by_time)} to commit `{review.head[:7]}`.")
    warnings += [
        f"A loss in `{one.workspace.id}` is from an earlier plan of this code. The newest does not replace it, because "
        "it is not whole or may be of another state. A whole plan that names its state would; so would new code."
        for one in outcomes
        if one.earlier_loss
    ]
    said = {finding.message for outcome in outcomes for finding in outcome.findings}
    return [warning for warning in dict.fromkeys(warnings) if warning not in said]


def _doubts(detection: Detection | None) -> list[str]:
    without_recipe = detection.without_recipe if detection else ()
    calls = (*(one.new for one in without_recipe), *(detection.unresolved if detection else ()))
    return [f"In `{call.file}`: {doubt}" for call in calls for doubt in call.doubts]


def _expected_rows(outcomes: Sequence[Outcome]) -> list[tuple[ExpectedRow, str]]:
    """Each expected row once, with what the plans do there. Workspaces are named only where they differ."""
    rows: dict[tuple[str, str], ExpectedRow] = {}
    actual: dict[tuple[str, str], dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for outcome in outcomes:
        for row in outcome.rows:
            rows.setdefault((row.address, row.expected), row)
            if outcome.plan.counted:
                actual[row.address, row.expected][row.actual or "nothing"][outcome.workspace.id] = None
    return [(row, actions_taken(actual[key])) for key, row in rows.items()]
