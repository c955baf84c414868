"""`/stopbox forget`: lets go of workspaces that only earlier plans have named."""

from collections.abc import Iterator, Sequence
from typing import cast

from bot.basics.refs import Job
from bot.forges.model import Pull
from bot.records.findings import Finding, Kind
from bot.workflows.session import Session
from bot.workspaces.posted import forgettable
from bot.workspaces.workspace import Target, Workspace, Workspaces, match

_NEVER = "mark it `plan: never` under `workspaces` in `.stopbox.yml`"
_SKIP = "To go without its plan this once, an approver can comment `/stopbox skip WORKSPACE REASON`."


def reasons_to_keep(session: Session, pull: Pull, chosen: Sequence[Workspace], every: Workspaces) -> Iterator[str]:
    """Why some of those `chosen` cannot be forgotten, and what to do instead."""
    remembered = forgettable(every)
    evidence = session.store.evidence.for_pull(pull.ref) if pull.state == "open" else []
    planned_here = {_id_of(item.target, every) for item in evidence if item.trusted and item.target != Target()}
    with_losses = _with_losses(session, pull)
    for workspace in chosen:
        name = f"`{workspace.id}`"
        if workspace.id not in remembered:
            yield f"{name} {_where_from(workspace)} {_SKIP}"
        elif workspace.id in planned_here:
            yield f"{name} has been planned on this pull request, so plan it again. {_SKIP}"
        elif number := with_losses.get(workspace.id):
            yield f"{name} shows a loss on pull request {number}. Clear or override that first."


def forget(session: Session, chosen: Sequence[Workspace], every: Workspaces) -> None:
    """Other pull requests and rollouts may be waiting for them too."""
    store, repo, ids = session.store, session.repo.ref, {workspace.id for workspace in chosen}
    targets = [target for target in store.targets.seen(repo) if _id_of(target, every) in ids]
    with store.together():
        store.targets.forget(repo, targets)
        store.jobs.enqueue_all(Job.for_pull(state.ref) for state in store.pulls.open_in(repo) if state.watched)
        session.enqueue_rollouts()


def _id_of(target: Target, workspaces: Workspaces) -> str | None:
    fits = match(target, workspaces)
    return fits[0].id if len(fits) == 1 else None


def _with_losses(session: Session, pull: Pull) -> dict[str, int]:
    """Those for which this comment or a rollout's shows a loss, each with that pull request's number."""
    refs = {pull.ref, *(rollout.pull for rollout in session.store.rollouts.live(pull.ref.repo))}
    return {
        id_: state.ref.number
        for state in filter(None, map(session.store.pulls.get, refs))
        for id_, identities in state.shown.items()
        if any(map(_is_of_a_loss, identities))
    }


def _is_of_a_loss(identity: str) -> bool:
    kind, _, action, *_ = identity.split("\x1f")
    return Finding(cast(Kind, kind), "", action=action).is_loss


def _where_from(workspace: Workspace) -> str:
    match workspace.found_by:
        case "a posted plan" | "the code":
            return f"is a root module in the code. If nobody applies it, {_NEVER}."
        case "a variable file":
            return f"is known from `{workspace.var_files[0]}`. Delete that, or list it under `exclude` in the policy."
        case "HCP Terraform":
            return f"is listed by HCP Terraform. Disconnect it from this repository there, or {_NEVER}."
    return f"is declared in `{workspace.found_by}`. Remove it there on the base branch, or {_NEVER}."
