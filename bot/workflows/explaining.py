"""The decision on any pull request, made from a scratch store and with no write to the forge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Account, PullRef, Repo
from bot.changes.detect import detect
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.model import Comment, Permission, Pull
from bot.policy.loading import OperatorPolicy
from bot.policy.model import Policy
from bot.records.pull import PullState
from bot.report.headline import Review
from bot.review.decision import decide
from bot.review.facts import Facts
from bot.review.forecasts import with_forecasts
from bot.review.timeline import Timeline
from bot.store.database import Store
from bot.workflows.commands import run_commands
from bot.workflows.fixing import Fixer
from bot.workflows.gather import gather_facts
from bot.workflows.publishing import shown_findings
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.remembered import remembered_targets
from bot.workflows.review import build_review, command_context
from bot.workflows.session import Services, Session


class TrialPolicy(OperatorPolicy, frozen=True):
    """The operator's policy with the settings that a team wants to try. No mode keeps it from deciding."""

    repo_file: bytes | None = None
    """Stands in for the repository's `.stopbox.yml`."""
    posters: tuple[int | str, ...] = ()

    def for_repo(self, path: str, repo_file: bytes | None) -> Policy:
        policy = OperatorPolicy(self.rules).for_repo(path, self._chosen(repo_file))
        return replace(policy, mode="observe", posters=(*policy.posters, *self.posters))

    def overruled(self, path: str, repo_file: bytes | None) -> tuple[str, ...]:
        return OperatorPolicy(self.rules).overruled(path, self._chosen(repo_file))

    def _chosen(self, repo_file: bytes | None) -> bytes | None:
        return repo_file if self.repo_file is None else self.repo_file


@dataclass(frozen=True)
class Explanation:
    pull: Pull
    review: Review


def explain_pull(services: Services, repo: Repo, number: int, server_store: Store | None = None) -> Explanation:
    """`services.store` must be an empty one that nobody keeps. `server_store` is only read."""
    session = _ReadingSession(services, repo)
    pull = session.repository.pull(number)
    state = _copy_memory(server_store, services.store, pull.ref) if server_store else PullState(pull.ref)
    recorded = record_pull(session, pull, state)
    facts = _as_if_open(session, recorded)
    context = command_context(
        pull, facts, partial(_shown_before, session, pull, facts), lambda: "Not carried out here."
    )
    if replies := run_commands(session, context, recorded.comments or (), state):
        state = replace(state, replies=(*state.replies, *replies))
        facts = _as_if_open(session, recorded)
    fixer = Fixer(session, recorded, facts, None)
    review = build_review(session, recorded, facts, fixer.decision, state)
    review = fixer.added_to(review) if review.decision.worth_a_comment else review
    warnings = [
        f"This token may not ask what access `{login}` has, so its plans and commands do not count. "
        f"To count its plans, add `--poster {login}`."
        for login in sorted(session.unknown_access)
    ]
    return Explanation(pull, replace(review, closed=False, warnings=(*warnings, *review.warnings)))


class _ReadingSession(Session):
    """GitHub tells an account's permission only to a token that can push."""

    def __init__(self, services: Services, repo: Repo) -> None:
        super().__init__(services, repo)
        self.unknown_access: set[str] = set()

    def permission(self, account: Account) -> Permission:
        if account.login not in self.unknown_access:
            try:
                return super().permission(account)
            except ForgeError:
                self.unknown_access.add(account.login)
        return Permission.NONE


def _copy_memory(server: Store, scratch: Store, pull: PullRef) -> PullState:
    """What only the server knows: uploads, the times of pushes, overrides as they were given, and rollouts."""
    rollouts = [*server.rollouts.waiting(pull.repo), *server.rollouts.finished(pull.repo)]
    for state in server.pulls.begun(pull.repo):
        scratch.pulls.save(state)
    for rollout in rollouts:
        scratch.rollouts.save(rollout)
    for ref in {pull, *(rollout.pull for rollout in rollouts)}:
        scratch.evidence.add(pull.repo, server.evidence.for_pull(ref))
        for override in server.overrides.for_pull(ref):
            scratch.overrides.add(ref, override)
        for push in server.pushes.for_pull(ref):
            scratch.pushes.add(ref, push)
    if rollouts:
        scratch.evidence.add(pull.repo, server.evidence.since(pull.repo, min(one.merged_at for one in rollouts)))
    scratch.targets.remember(pull.repo, remembered_targets(server, pull.repo))
    return server.pulls.get(pull) or PullState(pull)


def _as_if_open(session: Session, recorded: RecordedPull) -> Facts:
    """Its plans were made before the merge, so they hold no later change."""
    return replace(gather_facts(session, recorded, as_if_open=True), merged=False)


def _shown_before(session: Session, pull: Pull, facts: Facts, command: Comment) -> Mapping[str, Sequence[str]]:
    """The findings that a comment would have shown when the command was posted: of that head, and of its plans."""
    code, moment = facts.code, command.created_at
    head = facts.timeline and facts.timeline.head_at(moment)
    head = head or Timeline.of(pull.created_at, session.repository.pushes(pull)).head_at(moment)
    facts = replace(
        facts,
        evidence=[item for item in facts.evidence if item.at <= moment],
        overrides=session.store.overrides.for_pull(pull.ref),
    )
    if code and head and head != pull.head:
        try:
            after = session.configuration(head)
            code = replace(code, after=after, detection=detect(code.before, after, code.recipes))
        except (NotFoundError, InputError):
            return {}
        facts = replace(facts, head=head, code=code)
        if facts.forecasts:
            facts = with_forecasts(facts, session.module_fetch(code.base, from_fork=pull.from_fork))
    return shown_findings(decide(facts))
