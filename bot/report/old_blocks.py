"""What is said of old blocks: their clean-up's text, and what each workspace waits for."""

from collections import Counter
from collections.abc import Sequence

from bot.records.rollout import OwnedBlock
from bot.report.rendering import render
from bot.report.wording import counted, names, rollout_waits_for
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus


def counted_blocks(blocks: Sequence[OwnedBlock]) -> str:
    kinds = sorted(Counter(block.kind for block in blocks).items())
    return ", ".join(counted(count, f"{kind} block") for kind, count in kinds)


def old_blocks_title(blocks: Sequence[OwnedBlock]) -> str:
    kinds = names(sorted({block.kind for block in blocks})).replace("`", "")
    return f"Remove the {kinds} blocks that no workspace needs"


def render_old_blocks_cleanup(
    reports: Sequence[RolloutStatus], blocks: Sequence[OwnedBlock], files: Sequence[str], waiting: Sequence[str]
) -> str:
    statuses = [status for report in reports for status in report.statuses]
    return render(
        "cleanup.md.j2",
        number=None,
        statuses=statuses,
        workspaces=counted(len(statuses), "workspace"),
        files=files,
        modules=(),
        kinds=counted_blocks(blocks),
        orders=reports[0].overrides,
        waiting=waiting,
    )


def old_blocks_wait_for(report: RolloutStatus, status: WorkspaceStatus) -> str:
    if not status.waiting:
        return rollout_waits_for(report, status)
    why = status.apply.why_not_applied
    return f"a whole plan with none of the blocks' work left, or an apply{f': {why}' if why else ''}"
