"""All that `pull`, `diff` and `write_check` need to know of a merge request, whether GraphQL or REST told it."""

from msgspec import Struct

from bot.forges.model import Pull

CI_FILE = ".gitlab-ci.yml"


def is_train(ref: str) -> bool:
    return ref.startswith("refs/merge-requests/") and ref.endswith("/train")


class HeadPipeline(Struct, frozen=True, kw_only=True):
    """The pipeline that a merge request shows, which ran for its head or for the merged result of its head."""

    id: int
    project: int | None
    """None for a fork that the token cannot see."""
    commit: str
    ref: str
    is_own: bool
    """Stopbox's status started it."""
    blocks_as_skipped: bool


class MergeRequestReading(Struct, frozen=True, kw_only=True):
    pull: Pull
    """Its `head` is empty if there is none yet, and it has no `merge_commit` after a plain fast-forward."""
    source_project: int | None
    """None for a fork that is gone, or that the token is known not to see."""
    pipeline: HeadPipeline | None
    expects_pipeline: bool
    """There is none yet, and GitLab CI can be expected to make one."""
    held_by_status_checks: bool
    preparing: bool
    diff_head: str | None
    merge_base: str | None
    changed_files: int | None
    """None if GitLab did not count them all."""
    target_tip: str | None = None
    """Given only where it cost no call."""
