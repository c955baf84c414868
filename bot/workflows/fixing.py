"""The translation that the comment shows, and `/stopbox fix`, which commits it."""

from collections import defaultdict
from functools import cached_property

from bot.basics.errors import InputError
from bot.editing.choose import calls_to_finish
from bot.editing.rewrite import Rewrite, rewrite
from bot.forges.errors import ConflictError, ForgeError
from bot.forges.model import Pull
from bot.review.facts import Facts
from bot.terraform.address import Key
from bot.verdict.call import PlanContext
from bot.verdict.judge import instance_keys
from bot.workflows.commands import CommandRefusedError
from bot.workflows.session import Session
from bot.workspaces.workspace import match

_BRANCHES_THAT_ARE_REWRITTEN = ("renovate/", "dependabot/")
_LOCALLY = "Run `stopbox migrate . --write` on the branch, and push the result."
OVERWRITTEN = (
    "The commit that `/stopbox fix` made has been overwritten by a force-push. A bot that owns the branch would "
    "overwrite it again, so give that bot `stopbox migrate . --write` as a post-upgrade task."
)


class Fixer:
    def __init__(self, session: Session, pull: Pull, facts: Facts, earlier_fix: str | None) -> None:
        self._session = session
        self._pull = pull
        self._facts = facts
        self._earlier_fix = earlier_fix
        self.commit: str | None = None
        """The commit that this review has pushed."""

    @cached_property
    def rewrite(self) -> Rewrite | None:
        code = self._facts.code
        if code is None or not code.detection.migrations:
            return None
        try:
            calls = calls_to_finish(code.detection.migrations, code.before, code.after, self._keys_from_plans())
            return rewrite(code.after, calls)
        except InputError:
            return None  # The decision meets the same file, and reports it.

    @cached_property
    def was_overwritten(self) -> bool:
        head = self._pull.head
        if self._earlier_fix in (None, head) or not (self.rewrite and self.rewrite.files):
            return False
        return not self._session.repository.contains(head, self._earlier_fix or "")

    def fix(self) -> str:
        pull = self._pull
        if pull.state != "open":
            raise CommandRefusedError("This pull request is no longer open.")
        if self.rewrite is None:
            raise CommandRefusedError("This pull request has no migration that Stopbox can translate.")
        if self.commit or not self.rewrite.files:
            return "There is nothing left that Stopbox can fix."
        if pull.from_fork:
            raise CommandRefusedError(f"Stopbox cannot push to a fork. {_LOCALLY}")
        if pull.head_branch.startswith(_BRANCHES_THAT_ARE_REWRITTEN) and self.was_overwritten:
            raise CommandRefusedError("Not pushed again, because the bot that owns this branch overwrote the last fix.")
        message = "Translate the module's inputs and add its moved blocks"
        self._session.check_lease()
        try:
            self.commit = self._session.repository.commit(pull.head_branch, pull.head, self.rewrite.files, message)
        except ConflictError:
            raise CommandRefusedError("The branch moved meanwhile, so nothing was pushed. Comment again.") from None
        except ForgeError:
            raise CommandRefusedError(f"Stopbox is not allowed to push to this branch. {_LOCALLY}") from None
        return f"Pushed `{self.commit[:7]}`."

    def _keys_from_plans(self) -> dict[tuple[str, str], list[Key]]:
        """Instance keys that the code does not give away. A stale plan knows them as well as a current one."""
        facts, code = self._facts, self._facts.code
        keys: dict[tuple[str, str], dict[Key, None]] = defaultdict(dict)
        for item in facts.evidence:
            fits = match(item.target, facts.changed_workspaces)
            if code and item.trusted and item.plan and len(fits) == 1:
                context = PlanContext(code.detection.migrations, code.before, code.after, fits[0])
                for call, found in instance_keys(item.plan, context).items():
                    keys[call].update(dict.fromkeys(found))
        return {call: list(found) for call, found in keys.items()}
