"""What one comment, log or plan file reports."""

from typing import Literal

from msgspec import Struct

from bot.terraform.plans.model import Gap, Plan
from bot.workspaces.workspace import Target

BARE = "terraform"
"""The poster of output that has no frame."""
HIDDEN = Gap("cut-short", "the comment names it but does not show it, as with --hide-unchanged-plan-comments")


class PostedPlan(Struct, frozen=True):
    plan: Plan
    target: Target = Target()
    commit: str | None = None
    """The commit that the poster says it planned."""


class JoinedPlan(PostedPlan, frozen=True):
    """Several plans that one run posts under one name."""

    parts: tuple[Plan, ...] = ()


class PostedApply(Struct, frozen=True):
    ok: bool
    target: Target = Target()
    commit: str | None = None
    full: bool = True
    """False for a targeted, refresh-only or destroy apply."""


class RefusedApply(PostedApply, frozen=True):
    """One that was turned down before Terraform ran, and so says nothing about the state."""


class Post(Struct, frozen=True):
    poster: str
    """Such as `atlantis` or `tfcmt`; `terraform` for bare or pasted output."""
    plans: tuple[PostedPlan, ...] = ()
    applies: tuple[PostedApply, ...] = ()
    edits: Literal["keep", "replace", "append"] = "keep"
    """What it means when the poster edits this comment: the same run, a new run in its place, or one more run."""
    superseded: bool = False
    """The poster has marked it as outdated."""
    run_numbers: tuple[int, ...] = ()
    """Which run each plan is from, where the poster appends runs to one comment."""
    quoted: tuple[PostedPlan | PostedApply, ...] = ()
    """Those of its plans and applies that it only quotes, with `>`."""
