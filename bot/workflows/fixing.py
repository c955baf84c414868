"""The fix that the comment shows, and `/stopbox fix`, which commits it."""

from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.forges.errors import ConflictError, ForgeError
from bot.report.fix import LOCALLY, ProposedFix, commit_message, nothing_pushed_reply, pushed_reply
from bot.report.headline import Review
from bot.review.decision import Decision, decide
from bot.review.facts import Facts
from bot.review.workspace import WAIT_FOR_A_MODULE
from bot.workflows.commands import CommandRefusedError
from bot.workflows.proposing import PullProposer
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session

_BRANCHES_THAT_ARE_REWRITTEN = ("renovate/", "dependabot/")
_NO_CHANGE = "This pull request has no change that Stopbox can fix."
_OVERWRITTEN = "The commit that `/stopbox fix` made has been overwritten by a force-push."
_BY_A_BOT = (
    "A bot that owns the branch would overwrite it again, "
    "so give that bot `stopbox migrate . --write` as a post-upgrade task."
)


class Fixer:
    """It works nothing out until it is asked."""

    def __init__(self, session: Session, recorded: RecordedPull, facts: Facts, earlier_fix: str | None) -> None:
        self._session = session
        self._recorded = recorded
        self._pull = recorded.pull
        self._facts = facts
        self._earlier_fix = earlier_fix
        self.commit: str | None = None
        """The commit that this review has pushed."""

    @cached_property
    def decision(self) -> Decision:
        return decide(self._facts)

    def added_to(self, review: Review, *, anew: bool = False) -> Review:
        try:
            found = self._proposed(anew=anew)
        except UnavailableError:
            found, self._session.is_partial = ProposedFix.none("Stopbox worked out no fix yet, and tries again."), True
        is_overwritten = self._was_overwritten(found)
        can_push = not (self._pull.from_fork or (is_overwritten and self._is_a_bots))
        overwritten = f"{_OVERWRITTEN} {_BY_A_BOT}" if self._is_a_bots else _OVERWRITTEN
        warnings = (*review.warnings, *[overwritten] * is_overwritten)
        return replace(review, proposed=found, can_push=can_push, warnings=warnings)

    def fix(self) -> str:
        pull, code = self._pull, self._facts.code
        if pull.state != "open":
            raise CommandRefusedError("This pull request is no longer open.")
        if self.commit:
            return f"Pushed `{self.commit[:7]}` already."
        if code is None or self._facts.unreadable:
            raise CommandRefusedError(_NO_CHANGE)
        found = self._proposed(anew=True)
        if found.failure:
            raise CommandRefusedError(found.failure)
        if found.passing_failure and self._facts.since_push < WAIT_FOR_A_MODULE:
            raise CommandRefusedError(
                f"Nothing was pushed, because a module could not be read to prove the edit: {found.passing_failure}. "
                "Comment again in a few minutes."
            )
        if found.fix.rewrite.files:
            self.commit = self._push(found)
            return pushed_reply(found, self.commit)
        if not code.changed_directories(self._facts.policy):
            raise CommandRefusedError(self._not_tried or _NO_CHANGE)
        return nothing_pushed_reply(found, self.decision, self._not_tried)

    @property
    def _not_tried(self) -> str:
        code, policy = self._facts.code, self._facts.policy
        bumps, refactors = (code.detection.without_recipe, code.detection.refactors) if code else ((), ())
        if (bumps or refactors) and not policy.names_every_loss:
            return f"Stopbox derives no edit here, because `no_recipe` is `{policy.no_recipe}`. {LOCALLY}"
        if bumps and self._session.services.modules is None:
            return f"Stopbox derives no edit here, because `STOPBOX_MODULE_HOSTS` is empty. {LOCALLY}"
        return ""

    def commit_with_the_fix(self, review: Review) -> str | None:
        """A rebase gives the fix another commit. It has survived if nothing is left to commit."""
        found, head = review.proposed, self._pull.head
        is_whole = found and not (found.fix.rewrite.files or found.failure or found.passing_failure)
        return head if self._earlier_fix and is_whole else self._earlier_fix

    def _push(self, found: ProposedFix) -> str:
        pull, files = self._pull, found.fix.rewrite.files
        if pull.from_fork:
            raise CommandRefusedError(f"Stopbox cannot push to a fork. {LOCALLY}")
        if self._is_a_bots and self._was_overwritten(found):
            raise CommandRefusedError("Not pushed again, because the bot that owns this branch overwrote the last fix.")
        self._session.check_lease()
        try:
            return self._session.repository.commit(pull.head_branch, pull.head, files, commit_message(found))
        except ConflictError:
            raise CommandRefusedError("The branch moved meanwhile, so nothing was pushed. Comment again.") from None
        except ForgeError:
            raise CommandRefusedError(f"Stopbox is not allowed to push to this branch. {LOCALLY}") from None

    def _proposed(self, *, anew: bool) -> ProposedFix:
        facts = self._facts
        if facts.code is None or facts.unreadable:
            return ProposedFix.none()
        return PullProposer(self._session, self._recorded, facts, facts.code, self.decision).proposed(anew=anew)

    def _was_overwritten(self, found: ProposedFix) -> bool:
        head = self._pull.head
        if self._earlier_fix in (None, head) or not found.fix.rewrite.files:
            return False
        return not self._session.repository.contains(head, self._earlier_fix or "")

    @property
    def _is_a_bots(self) -> bool:
        return self._pull.head_branch.startswith(_BRANCHES_THAT_ARE_REWRITTEN)
