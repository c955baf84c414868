"""All that one merged pull request changed, read again from the forge. Its rollouts each follow a part of it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Detection, Migration, detect, renamed_since
from bot.forges.errors import NotFoundError
from bot.recipes.loading import parse_recipe
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.rollout import CallRef, Rollout
from bot.review.facts import PullRequestCode
from bot.rollout.blocks import as_owned, relocated
from bot.terraform.configuration import Configuration
from bot.workflows.session import Session


class MergedChange:
    def __init__(self, session: Session, rollout: Rollout) -> None:
        self._session = session
        self._rollout = rollout
        self._codes: dict[str, PullRequestCode] = {}
        self._deleted: dict[str, frozenset[tuple[str, str]]] = {}

    @classmethod
    def of(cls, session: Session, rollout: Rollout) -> "MergedChange":
        """The rollouts of a pull request share one."""
        memo = session.configuration(rollout.head).memo
        change: MergedChange = memo.setdefault(("merged change", rollout.pull), cls(session, rollout))
        return change

    @property
    def verified(self) -> PullRequestCode:
        return self.code_at(self._rollout.head)

    def code_at(self, commit: str) -> PullRequestCode:
        """As that commit has it, since a later one may have mended an input or a block. Its other changes stay out."""
        if commit not in self._codes:
            before = self._session.configuration(self._rollout.before).leniently
            after = self._session.configuration(commit)
            found = self._detect(before, after)
            found = found if commit == self._rollout.head else self._own_part(found, after)
            self._codes[commit] = PullRequestCode(
                before, after, after, frozenset(), self._session.services.recipes, found
            )
        return self._codes[commit]

    def code_with(self, calls: Collection[CallRef], commit: str) -> PullRequestCode:
        """That of the commit if it still has all those calls, and otherwise the verified code."""
        try:
            code = self.code_at(commit)
        except (InputError, NotFoundError):
            return self.verified
        return (
            code if self.moved_to(calls, code.after) <= set(map(call_of, every_call(code.detection))) else self.verified
        )

    def deleted_by(self, commit: str) -> frozenset[tuple[str, str]]:
        """The resources whose blocks later work has deleted. Code from before the merge has deleted none."""
        merge, session = self._rollout.merge_commit, self._session
        if commit not in self._deleted:
            self._deleted[commit] = frozenset()
            with suppress(InputError, NotFoundError):
                if commit != merge and session.repository.contains(commit, merge):
                    later = detect(
                        session.configuration(merge), session.configuration(commit), session.services.recipes
                    )
                    self._deleted[commit] = later.deleted_resources
        return self._deleted[commit]

    def moved_to(self, calls: Collection[CallRef], config: Configuration) -> set[CallRef]:
        renamed = renamed_since(self.verified.after, config, [call.directory for call in calls])
        return {replace(call, directory=renamed.get(call.directory, call.directory)) for call in calls}

    @cached_property
    def _rollouts(self) -> Sequence[Rollout]:
        return self._session.store.rollouts.for_pull(self._rollout.pull) or [self._rollout]

    def _detect(self, before: Configuration, after: Configuration) -> Detection:
        """Each call gets the recipe that it had at the merge."""
        links = [link for one in self._rollouts for link in kept_recipe(one.recipe_text).links]
        book = self._session.services.recipes.with_recipes(tuple(links))
        found = detect(before, after, book)
        renamed = renamed_since(
            self._session.configuration(self._rollout.head),
            after,
            [call.directory for one in self._rollouts for call in one.calls],
        )
        recipes = {
            CallRef(renamed.get(call.directory, call.directory), call.label): kept_recipe(one.recipe_text)
            for one in self._rollouts
            for call in one.calls
        }
        every = [
            replace(one, recipe=recipes.get(call_of(one), book.no_recipe))
            for one in (*found.migrations, *found.without_recipe)
        ]
        return replace(
            found,
            migrations=tuple(one for one in every if one.recipe.id != NO_RECIPE),
            without_recipe=tuple(one for one in every if one.recipe.id == NO_RECIPE),
        )

    def _own_part(self, found: Detection, after: Configuration) -> Detection:
        own = self.verified.detection
        calls = self.moved_to([call_of(one) for one in every_call(own)], after)
        added = set(relocated([as_owned(block) for block in own.added_blocks], self.verified.after, after))
        removed = set(map(as_owned, own.removed_blocks))
        twins = {(one.source, one.target) for one in own.refactors}
        return replace(
            found,
            migrations=tuple(one for one in found.migrations if call_of(one) in calls),
            without_recipe=tuple(one for one in found.without_recipe if call_of(one) in calls),
            reverts=tuple(one for one in found.reverts if call_of(one) in calls),
            refactors=tuple(one for one in found.refactors if (one.source, one.target) in twins),
            added_blocks=tuple(block for block in found.added_blocks if as_owned(block) in added),
            removed_blocks=tuple(block for block in found.removed_blocks if as_owned(block) in removed),
        )


def call_of(migration: Migration) -> CallRef:
    return CallRef(migration.new.directory, migration.new.label)


def every_call(detection: Detection) -> tuple[Migration, ...]:
    return (*detection.migrations, *detection.without_recipe, *detection.reverts)


@lru_cache(maxsize=32)
def kept_recipe(text: str) -> Recipe:
    return parse_recipe(text, "the rollout's recipe")
