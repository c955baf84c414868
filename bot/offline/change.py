"""What the change in a checkout is, and so by which rules its plans are judged.

The server knows which rollouts are live and which workspaces have applied. Here there is only the code and the plan.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Migration, detect
from bot.offline.checkout import Checkout
from bot.policy.loading import OperatorPolicy
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import Recipe
from bot.records.findings import Finding, Judgement
from bot.terraform.hcl.meaning import same_meaning
from bot.terraform.module import ModuleCall
from bot.terraform.plans.model import Plan
from bot.terraform.tree import Tree
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge, merged
from bot.workspaces.find import find_workspaces
from bot.workspaces.instances import directories_reached
from bot.workspaces.workspace import Workspace

_NO_MIGRATION = "This change migrates no module here, so no stop box applies."
_UNSEEN = (
    "This plan carries a migration that the change does not. If the old module is in older code, give that with "
    "--before or --base."
)


class Change:
    def __init__(self, checkout: Checkout, book: RecipeBook) -> None:
        self._before, self._after = checkout.before, checkout.after
        self._book = book
        self._policy = _policy_in(checkout.before.tree)
        self._found = detect(checkout.before, checkout.after, book)
        without_recipe = () if self._policy.no_recipe == "off" else self._found.without_recipe
        self._migrations = (*self._found.migrations, *without_recipe)
        directories = {migration.new.directory for migration in (*self._migrations, *self._found.reverts)}
        directories |= {block.directory for block in self._found.removed_moves}
        self.workspaces = find_workspaces(checkout.after, sorted(directories), self._policy, base=checkout.before)
        """Those that the change affects."""

    @property
    def summary(self) -> tuple[str, ...]:
        lines = [f"{_described(each)} (recipe {each.recipe.id})" for each in self._found.migrations]
        lines += [f"{_described(each)} (no recipe)" for each in self._migrations if each not in self._found.migrations]
        return (*lines, *(f"{_described(each)} (a revert)" for each in self._found.reverts))

    def judge(self, plan: Plan, workspace: Workspace) -> Judgement:
        context = PlanContext(
            self._migrations,
            self._before,
            self._after,
            workspace,
            ignore=self._policy.ignore,
            reverts=self._found.reverts,
            removed_moves=self._found.removed_moves,
            require_plan=True,
        )
        reached = directories_reached(self._after, workspace.directory)
        changed = {each.new for each in (*self._migrations, *self._found.reverts) if each.new.directory in reached}
        calls = [call for directory in sorted(reached) for call in self._after.module(directory).calls]
        others = [each for call in calls if call not in changed for each in self._judge_unchanged(plan, call, context)]
        judgement = judge(plan, context)
        is_idle = not changed and not others and not judgement.rows
        if is_idle:
            _refuse_unseen_code(calls)
        if not judgement.rows and (label := self._unmatched_call(plan, workspace.directory, is_idle)):
            others.append(Judgement((_other_code(label, workspace),)))
        elif is_idle:
            others.append(Judgement(notes=(_NO_MIGRATION,)))
        return merged([judgement, *others]) if others else judgement

    def _unmatched_call(self, plan: Plan, root: str, is_idle: bool) -> str | None:
        """A call that the plan changes and the code lacks. Against the wrong code, any plan would pass."""
        if self._after.unit(root):
            return None
        called = {call.label for call in self._after.module(root).calls}
        elsewhere = {each.old.label for each in self._found.migrations if each.old.directory != root}
        for change in plan.changes:
            label = next(iter(change.parsed.labels), None)
            # The state can hold a call that the code has dropped.
            is_removal = change.actions in (("delete",), ("forget",))
            if label and label not in called and (label in elsewhere or (is_idle and not is_removal)):
                return label
        return None

    def _judge_unchanged(self, plan: Plan, call: ModuleCall, context: PlanContext) -> Iterator[Judgement]:
        """A call whose source stays may still be part of an earlier migration."""
        alone = replace(context, reverts=(), removed_moves=(), require_plan=False)
        recipes = self._book.leading_to(call)
        if self._is_cleaned_up(call):
            recipe = recipes[0] if recipes else self._book.no_recipe
            yield judge(plan, replace(alone, migrations=(Migration(recipe, call, call),), purpose="cleanup"))
            return
        for recipe in recipes:
            judgement = _as_other_pull(plan, call, recipe, alone)
            shows = _has_actions(judgement) or _reaches_new_addresses(judgement, recipe)
            is_carried = judgement.effect == "migrates" and shows
            if is_carried and not self._before.directories:
                raise InputError("the plan carries a migration, but the old code has no Terraform; check --before")
            if is_carried or judgement.verdict == "stop":
                yield replace(judgement, notes=(_UNSEEN, *judgement.notes))
        if ahead := self._book.for_call(call):
            judgement = _as_other_pull(plan, call, ahead, alone)
            if judgement.effect == "undoes":
                yield judgement
            elif _reaches_new_addresses(judgement, ahead):
                yield replace(judgement, findings=(*judgement.findings, _ahead_of_the_code(call)))

    def _is_cleaned_up(self, call: ModuleCall) -> bool:
        """Whether the change deletes `moved` blocks of this call, and leaves its inputs as they were."""
        sources = (block.parsed_source for block in self._found.removed_moves if block.directory == call.directory)
        if not any(source and (call.is_unit or source.labels[:1] == (call.label,)) for source in sources):
            return False
        old = self._before.module(call.directory).call(call.label)
        return (
            old is not None
            and old.inputs.keys() == call.inputs.keys()
            and all(same_meaning(old.inputs[name].value, given.value) for name, given in call.inputs.items())
        )


def _as_other_pull(plan: Plan, call: ModuleCall, recipe: Recipe, context: PlanContext) -> Judgement:
    """The workspace is taken to have migrated, unless the plan shows otherwise."""
    return judge(
        plan, replace(context, migrations=(Migration(recipe, call, call),), purpose="other pull request", migrated=True)
    )


def _has_actions(judgement: Judgement) -> bool:
    return any(finding.kind != "incomplete" for finding in judgement.findings)


def _reaches_new_addresses(judgement: Judgement, recipe: Recipe) -> bool:
    """No plan of the old module can, so this is never said of an everyday change to it."""
    renamed = {row.address for row in recipe.plan.expected if row.was}
    return any(row.address in renamed and row.actual not in (None, "destroy") for row in judgement.rows)


def _ahead_of_the_code(call: ModuleCall) -> Finding:
    message = f"The plan carries a migration, but `{call.file}` still has the old module."
    return Finding("incomplete", message, action="other-code", cause="Give the code that was planned with --after.")


def _other_code(label: str, workspace: Workspace) -> Finding:
    return Finding(
        "incomplete",
        f"The plan changes `module.{label}`, which the code in `{workspace.directory}` does not call.",
        f"module.{label}",
        "other-code",
        cause="It is a plan of other code. Give that with --after, or name its root module with --workspace.",
    )


def _refuse_unseen_code(calls: list[ModuleCall]) -> None:
    for call in calls:
        if (call.local_directory or "").partition("/")[0] == "..":
            reason = (
                f"calls {call.source.safe}, which lies above the folders given, so a migration in it cannot be seen. "
                "Give --before and --after folders that hold both, and name this one with --workspace."
            )
            raise InputError(reason, file=call.file, line=call.line)


def _policy_in(tree: Tree) -> Policy:
    return OperatorPolicy().for_repo("", tree.read(POLICY_FILE) if POLICY_FILE in tree.files else None)


def _described(migration: Migration) -> str:
    old, new = (" ".join(filter(None, (call.source.name, call.pinned))) for call in (migration.old, migration.new))
    call = migration.new
    return f"{call.file}: {f'module.{call.label}' if call.label else 'the unit'} goes from {old} to {new}"
