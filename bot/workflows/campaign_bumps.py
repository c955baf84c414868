"""Which of a repository's campaigns a bump belongs to, whoever made it."""

from collections.abc import Sequence

from bot.changes.detect import Migration
from bot.recipes.book import RecipeBook
from bot.records.campaign import Campaign
from bot.terraform.module import ModuleCall
from bot.terraform.sources import parse_source
from bot.terraform.versions import Constraint, Version
from bot.workflows.campaign.target import is_of, release_of
from bot.workflows.merged_change import kept_recipe
from bot.workflows.session import Session


def campaigns_of(session: Session, bumps: Sequence[Migration]) -> list[Campaign]:
    """Also those that have only had a dry run, since those count workspaces too."""
    stored = session.store.campaigns.in_repo(session.repo.ref) if bumps else ()
    return [one for one in stored if any(asks_for(one, bump) for bump in bumps)]


def started_campaign(session: Session, bump: Migration) -> Campaign | None:
    """Of several that the bump satisfies, the one for the newest version."""
    started = (one for one in campaigns_of(session, [bump]) if one.is_started)
    return max(started, key=lambda one: release_of(one.version) or Version(0), default=None)


def asks_for(campaign: Campaign, bump: Migration) -> bool:
    if not campaign.module:
        book = RecipeBook(kept_recipe(campaign.recipe_text).links)
        return bump.recipe.id == campaign.name or bool(book.for_call(bump.old) and not book.for_call(bump.new))
    release = release_of(campaign.version)
    if release is None or not is_of(parse_source(campaign.module), bump.old.source):
        return False
    return _reaches(bump.new, release) and not _reaches(bump.old, release)


def _reaches(call: ModuleCall, release: Version) -> bool:
    return call.constraint is not None and call.constraint.overlaps(Constraint(lowest=release))
