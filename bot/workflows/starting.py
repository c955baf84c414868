"""Begins the rollouts of a pull request that has just been found merged."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from bot.forges.model import Pull
from bot.migration.blocks import owned_blocks
from bot.migration.detect import Migration
from bot.migration.recipe import NO_RECIPE
from bot.migration.review.duties import reaching
from bot.migration.rollout import CallRef, Rollout
from bot.migration.state import PullState
from bot.report.check import check_for
from bot.report.headline import Review
from bot.workflows.judging import Judging
from bot.workflows.session import Session
from bot.workflows.snapshot import Snapshot


def new_rollouts(session: Session, snapshot: Snapshot, earlier: PullState) -> list[Rollout]:
    """One for each recipe. With no recipe there is something to follow only if `moved` blocks were added."""
    pull, code = snapshot.pull, snapshot.code
    if code is None or pull.merged_at is None:
        return []
    by_recipe: dict[str, list[Migration]] = defaultdict(list)
    unguided = () if snapshot.policy.no_recipe == "off" else code.detection.unguided
    for migration in (*code.detection.migrations, *unguided):
        if migration.recipe.id != NO_RECIPE or owned_blocks(migration, code.after, code.detection.added_moves):
            by_recipe[migration.recipe.id].append(migration)
    if not by_recipe:
        return []

    check = check_for(Review(decision=Judging(session, snapshot).decision(), head=pull.head), pull.url)
    rollouts = []
    for migrations in by_recipe.values():
        blocks = (owned_blocks(one, code.after, code.detection.added_moves) for one in migrations)
        calls = tuple(CallRef(one.new.directory, one.new.label) for one in migrations)
        rollouts.append(
            Rollout(
                pull=pull.ref,
                recipe_id=migrations[0].recipe.id,
                recipe_text=migrations[0].recipe.text,
                before=snapshot.diff.merge_base,
                head=pull.head,
                merge_commit=pull.merge_commit or pull.head,
                base_branch=pull.base_branch,
                merged_at=pull.merged_at,
                calls=calls,
                blocks=tuple(dict.fromkeys(block for owned in blocks for block in owned)),
                workspaces=tuple(one for one in snapshot.own_workspaces if reaching(migrations, code.after, one)),
                head_branch="" if pull.from_fork else pull.head_branch,
                promoted_since=_begun_elsewhere(session, pull, migrations[0].recipe.id, calls),
                adopted=earlier.check is None,
                merged_past=check.title if earlier.check and earlier.enforced and check.state != "success" else None,
            )
        )
    return rollouts


def _begun_elsewhere(session: Session, pull: Pull, recipe_id: str, calls: Sequence[CallRef]) -> datetime | None:
    starts = []
    for other in session.store.rollouts.live(pull.ref.repo):
        if other.base_branch != pull.base_branch and other.recipe_id == recipe_id and set(other.calls) & set(calls):
            starts.append(other.promoted_since or other.merged_at)
            starts += [item.at for item in session.store.evidence.for_pull(other.pull)]
    return min(starts, default=None)
