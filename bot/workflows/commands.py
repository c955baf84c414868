"""Runs comment commands, each checked against its author's real permission."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from bot.basics.refs import Job, PullRef
from bot.basics.wording import listed
from bot.forges.model import Comment, Permission, Pull
from bot.policy.model import Policy
from bot.records.overrides import Override, OverrideKind, coverable
from bot.records.pull import PullState, Reply
from bot.review.commands import NAMES, USAGE, Command, parse_command, take_workspaces
from bot.workflows.approvers import MAKE_TEAM_READABLE, approval_of
from bot.workflows.forgetting import forget, reasons_to_keep
from bot.workflows.session import Session
from bot.workspaces.workspace import Workspace, Workspaces


class CommandRefusedError(Exception):
    """Its text is the reply."""


@dataclass(frozen=True)
class CommandContext:
    """What the commands on one pull request can reach."""

    pull: Pull
    policy: Policy
    workspaces: Sequence[Workspace]
    shown: Callable[[Comment], Mapping[str, Sequence[str]]]
    """The findings that the comment's author can have seen, by workspace."""
    fix: Callable[[], str]
    rollouts: Mapping[str, Sequence[PullRef]] = field(default_factory=dict)
    """The pull requests of the live rollouts that each workspace is in."""


def run_commands(session: Session, scope: CommandContext, comments: Sequence[Comment], state: PullState) -> list[Reply]:
    """The replies to the commands that are new. Running one twice, after a crash, changes nothing."""
    answered = {reply.comment for reply in state.replies}
    replies = []
    for comment in comments:
        if comment.id in answered or not (command := parse_command(comment.body)):
            continue
        try:
            text, refused = CommandRunner(session, scope, comment, command).carry_out(), False
        except CommandRefusedError as refusal:
            text, refused = str(refusal), True
        name = command.name if command.name in NAMES else "?"
        unauthorised = session.permission(comment.author) < Permission.WRITE
        replies.append(Reply(comment.id, comment.author.login, name, text, refused, unauthorised))
    return replies


@dataclass(frozen=True)
class CommandRunner:
    session: Session
    scope: CommandContext
    comment: Comment
    command: Command

    def carry_out(self) -> str:
        self._authorise()
        match self.command.name:
            case "accept" | "waive":
                return self._cover_findings()
            case "skip":
                return self._skip()
            case "applied":
                return self._record_apply()
            case "forget":
                return self._forget()
            case "cleanup":
                return self._lift_holds()
            case "fix":
                return self.scope.fix()
            case "recheck":
                return "Looked again."
            case "help":
                return "The commands are listed below."
        raise CommandRefusedError("There is no such command. They are listed below.")

    def _authorise(self) -> None:
        author, name, policy = self.comment.author, self.command.name, self.scope.policy
        permission = self.session.permission(author)
        if permission < Permission.WRITE:
            raise CommandRefusedError("Commands need write access to this repository.")
        if self.comment.updated_at > self.comment.created_at:
            # Anyone with write access can edit a maintainer's comment into a command.
            raise CommandRefusedError("An edited comment is not obeyed. Post the command in a new one.")
        if name in ("waive", "skip"):
            self._require_approver(permission)
        if name in ("accept", "waive", "skip") and not policy.self_approval and author.id == self.scope.pull.author.id:
            raise CommandRefusedError(f"`self_approval` is off, so someone other than the author must {name}.")

    def _require_approver(self, permission: Permission) -> None:
        name, policy = self.command.name, self.scope.policy
        if not policy.approvers:
            if permission < Permission.MAINTAIN:
                raise CommandRefusedError(f"Only an admin or a maintainer can {name}.")
            return
        approval = approval_of(self.session, policy, self.comment.author)
        # A team that cannot be read must not leave a stop that nobody can waive.
        if approval.granted or (approval.unreadable_teams and permission == Permission.ADMIN):
            return
        refusal = f"Only the configured `approvers` can {name}."
        if approval.unreadable_teams:
            refusal += f" Stopbox cannot read the members of {_listed(approval.unreadable_teams)}."
            refusal += f" {MAKE_TEAM_READABLE} Until then, an admin can {name}."
        raise CommandRefusedError(refusal)

    def _cover_findings(self) -> str:
        shown = self.scope.shown(self.comment)
        everywhere = [Workspace(id_) for id_ in shown]
        chosen, rest = take_workspaces(self.command, self._with_shown(shown))
        reason = self._reason(rest)
        covered = {one.id: coverable(self.command.name, shown.get(one.id, ())) for one in chosen or everywhere}
        covered = {id_: identities for id_, identities in covered.items() if identities}
        if not covered:
            kind, other = ("unexpected", "waive") if self.command.name == "accept" else ("stop", "accept")
            raise CommandRefusedError(f"No `{kind}` finding was shown there. Did you mean `/stopbox {other}`?")
        for id_, identities in covered.items():
            self._keep(self.scope.pull.ref, reason, id_, identities)
        count = sum(map(len, covered.values()))
        return f"Covers {count} finding{'s' if count > 1 else ''} in {_listed(list(covered))}."

    def _skip(self) -> str:
        shown = self.scope.shown(self.comment)
        chosen, rest = self._chosen(self._with_shown(shown))
        reason = self._reason(rest)
        real = {workspace.id for workspace in self.scope.workspaces}
        for workspace in chosen:
            findings = coverable("skip", shown.get(workspace.id, ()))
            self._keep(self.scope.pull.ref, reason, workspace.id, () if workspace.id in real else findings)
        return f"The check no longer waits for {_listed([one.id for one in chosen])}."

    def _record_apply(self) -> str:
        chosen, rest = self._chosen(self.scope.workspaces)
        for workspace in chosen:
            for pull in {self.scope.pull.ref, *self.scope.rollouts.get(workspace.id, ())}:
                self._keep(pull, rest.reason, workspace.id)
        return f"Recorded that {_listed([one.id for one in chosen])} applied."

    def _forget(self) -> str:
        every = Workspaces(self.scope.workspaces)
        chosen, _ = self._chosen(every)
        if reason := next(reasons_to_keep(self.session, self.scope.pull, chosen, every), None):
            raise CommandRefusedError(reason)
        forget(self.session, chosen, every)
        return f"Forgot {_listed([one.id for one in chosen])}. A new plan under that name would bring it back."

    def _lift_holds(self) -> str:
        reason = self._reason(self.command)
        pulls = {pull for pulls in self.scope.rollouts.values() for pull in pulls}
        if not pulls:
            raise CommandRefusedError(
                "There is no live rollout here. Comment on the migration's pull request once merged."
            )
        for pull in pulls:
            self._keep(pull, reason)
        return "No hold applies now: the clean-up opens once every workspace has applied."

    def _with_shown(self, shown: Mapping[str, Sequence[str]]) -> list[Workspace]:
        """A row of the comment can also be a file that cannot be read, or a plan that fits no workspace."""
        real = {workspace.id for workspace in self.scope.workspaces}
        return [*self.scope.workspaces, *(Workspace(id_) for id_ in shown if id_ not in real)]

    def _chosen(self, workspaces: Sequence[Workspace]) -> tuple[list[Workspace], Command]:
        chosen, rest = take_workspaces(self.command, workspaces)
        if not chosen:
            names = _listed([one.id for one in workspaces]) or "none"
            raise CommandRefusedError(f"Name a workspace, or a glob: `{self._usage}`. The workspaces here: {names}.")
        return chosen, rest

    def _reason(self, command: Command) -> str:
        if not command.reason:
            raise CommandRefusedError(f"Give a reason: `{self._usage}`.")
        return command.reason

    @property
    def _usage(self) -> str:
        return next(f"/stopbox {usage}" for usage in USAGE if usage.split()[0] == self.command.name)

    def _keep(self, pull: PullRef, reason: str, workspace: str = "", findings: tuple[str, ...] = ()) -> None:
        override = Override(
            key=f"comment:{self.comment.id}:{workspace}",
            kind=cast(OverrideKind, self.command.name),
            author=self.comment.author.login,
            at=self.comment.created_at,
            reason=reason,
            workspace=workspace,
            findings=findings,
        )
        self.session.store.overrides.add(pull, override)
        if pull != self.scope.pull.ref:
            self.session.store.jobs.enqueue(Job.for_pull(pull))


def _listed(ids: Sequence[str]) -> str:
    return listed(ids, 8, conjunction=None)
