"""Asks `bot.fixing` for an edit under the server's rules: what may be fetched, written and spent."""

import logging
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.basics.optional_work import GivenUpError, given_up_at
from bot.changes.detect import Migration
from bot.editing.choose import CallToMigrate, calls_to_finish
from bot.editing.rewrite import rewrite
from bot.editing.shown_diff import adds_state_blocks, block_diffs
from bot.fixing.fix import fix
from bot.fixing.model import Code, Fix
from bot.policy.model import Policy
from bot.records.findings import MISSING_MOVE, Finding
from bot.report.fix import RAN_OUT, ProposedFix
from bot.review.decision import Decision
from bot.review.facts import Facts, PullRequestCode
from bot.terraform.address import Key
from bot.terraform.configuration import Configuration
from bot.terraform.packages import ModuleRequest, Package, Unread
from bot.terraform.paths import is_terraform_path
from bot.verdict.call import PlanContext
from bot.verdict.judge import instance_keys
from bot.verdict.problems import PROBLEMS
from bot.workflows.gather import workspace_finder
from bot.workflows.posted.runs import digest
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session
from bot.workspaces.workspace import match

log = logging.getLogger(__name__)

_SHARE_OF_THE_BUDGET = 3 / 4
"""The rest is for writing the verdict."""
_BYTES_OF_AN_ENTRY = 2000
"""Roughly, of a call or a row in the cache."""


def propose(
    session: Session,
    policy: Policy,
    code: Code,
    written: Sequence[CallToMigrate],
    bumps: Sequence[Migration] = (),
    directories: Collection[str] = (),
) -> ProposedFix:
    """Under `no_recipe: quiet` and `off`, a written recipe is taken on trust, and nothing else is edited."""
    has_modules = session.services.modules is not None
    if policy.names_every_loss:
        found = fix(code, written, bumps if has_modules else (), directories)
    else:
        found = Fix(rewrite(code.after, written))
    files, tree = found.rewrite.files, code.after.tree
    refuse_other_files(policy, files)
    recipes = {call.recipe.id: call.recipe for call in found.rewrite.calls}.values()
    unproved = found.unproved if has_modules or (code.plan_findings and found.moves.blocks) else ()
    diffs = block_diffs(tree, files, recipes, _sensitive_variables(code.after, found))
    return ProposedFix(found, diffs, adds_state_blocks(tree, files), unproved)


def refuse_other_files(policy: Policy, paths: Collection[str]) -> None:
    """A link can lead from a Terraform file to any other, such as a pipeline's."""
    for path in paths:
        if not is_terraform_path(path) or policy.excludes(path):
            raise InputError(f"the edit would change `{path}`, which is not a Terraform file or is under `exclude`")


def _sensitive_variables(config: Configuration, found: Fix) -> set[str]:
    """An edit can reach their defaults, and the variable files that set them."""
    directories = {call.directory for call in found.rewrite.calls} | {one.directory for one in found.left}
    return {name for one in directories for name, each in config.module(one).variables.items() if each.sensitive}


class PullProposer:
    """The fix of one pull request. No failure but an outage gets out, since the verdict must still be written."""

    def __init__(
        self, session: Session, recorded: RecordedPull, facts: Facts, code: PullRequestCode, decision: Decision
    ) -> None:
        self._session = session
        self._recorded = recorded
        self._facts = facts
        self._code = code
        self._decision = decision

    def proposed(self, *, anew: bool) -> ProposedFix:
        """It holds the repository's code, so it is remembered in memory alone."""
        try:
            cache, key = self._session.services.fixes, self._key()
            found = (None if anew else cache.get(key)) or self._within_the_budget()
        except UnavailableError:
            raise
        except Exception as error:
            return ProposedFix.none(_why_not(error))
        if found.passing_failure:
            self._session.is_partial = True
        else:
            cache.put(key, found, _size(found))
        return found

    def _key(self) -> Hashable:
        """A new release within a range of versions shows in the forecasts."""
        pull, diff, facts = self._recorded.pull, self._recorded.diff, self._facts
        settings = self._session.base_files_digest(diff.base_tip), facts.policy
        from_plans = self._plan_findings, [*self._keys_from_plans.items()]
        states = [(one.id, one.var_files) for one in facts.changed_workspaces]
        recipes = [one.recipe.text for one in self._code.detection.migrations]
        rest = digest(settings, recipes, states, facts.forecasts, from_plans, bool(self._bumps))
        return pull.ref, diff.merge_base, pull.head, rest

    def _within_the_budget(self) -> ProposedFix:
        code = self._code
        written = list(calls_to_finish(code.detection.migrations, code.before, code.after, self._keys_from_plans))
        directories = {one.directory for one in code.refactors(self._facts.policy)}
        directories |= {self._decision.by_id[id_].workspace.directory for id_ in self._plan_findings}
        if not (written or self._bumps or directories):
            return ProposedFix.none()
        try:
            with given_up_at(_SHARE_OF_THE_BUDGET):
                return self._worked_out(written, directories)
        except UnavailableError:
            raise
        except Exception as error:
            # The comment still needs what the written recipes say, such as the downtime.
            return ProposedFix.none(_why_not(error), rewrite(code.after, written).calls)

    def _worked_out(self, written: Sequence[CallToMigrate], directories: Collection[str]) -> ProposedFix:
        session, pull, facts, code = self._session, self._recorded.pull, self._facts, self._code
        fetch, passing = session.module_fetch(code.base, from_fork=pull.from_fork), []

        def watched(request: ModuleRequest) -> Package | Unread:
            answer = fetch(request)
            if isinstance(answer, Unread) and answer.is_passing:
                passing.append(answer.reason)
            return answer

        find = workspace_finder(session, pull, facts)
        whole = Code(code.before, code.after, code.recipes, watched, find, self._plan_findings)
        found = propose(session, facts.policy, whole, written, self._bumps, directories)
        return replace(found, passing_failure=next(iter(passing), ""))

    @property
    def _bumps(self) -> Sequence[Migration]:
        is_idle = all(one.is_idle_bump for one in self._decision.outcomes)
        return () if is_idle or not self._facts.policy.names_every_loss else self._code.detection.without_recipe

    @cached_property
    def _plan_findings(self) -> dict[str, list[Finding]]:
        return dict(self._blocks_from_plans()) if self._facts.policy.names_every_loss else {}

    def _blocks_from_plans(self) -> Iterator[tuple[str, list[Finding]]]:
        """Only a plan that counts has findings, and only a trusted one counts. An accepted loss gets no block."""
        for outcome in self._decision.outcomes:
            found = [one for one in outcome.findings if one.moved_block and one.action not in (*PROBLEMS, MISSING_MOVE)]
            if found and outcome.plan.counted and "unmatched plan" not in outcome.roles:
                yield outcome.workspace.id, found

    @cached_property
    def _keys_from_plans(self) -> dict[tuple[str, str], list[Key]]:
        """Instance keys that the code does not give away. A stale plan knows them as well as a current one."""
        facts, code = self._facts, self._code
        keys: dict[tuple[str, str], dict[Key, None]] = defaultdict(dict)
        for item in facts.evidence if code.detection.migrations else ():
            fits = match(item.target, facts.changed_workspaces)
            if item.trusted and item.plan and len(fits) == 1:
                context = PlanContext(code.detection.migrations, code.before, code.after, fits[0])
                for call, found in instance_keys(item.plan, context).items():
                    keys[call].update(dict.fromkeys(found))
        return {call: list(found) for call, found in keys.items()}


def _why_not(error: Exception) -> str:
    if isinstance(error, GivenUpError):
        return RAN_OUT
    if isinstance(error, StopboxError):
        return f"Stopbox worked out no fix: {str(error).removesuffix('.')}."
    log.error("the fix crashed", exc_info=error)
    return f"Stopbox worked out no fix, because of an internal error ({type(error).__name__})."


def _size(proposed: ProposedFix) -> int:
    found = proposed.fix
    entries = 1 + len(found.rewrite.calls) + sum(len(one.rows) for one in found.left.values())
    return 2 * sum(map(len, found.rewrite.files.values())) + entries * _BYTES_OF_AN_ENTRY
