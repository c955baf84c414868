"""The recipe that a campaign's pull request is judged by, whether or not the server has it."""

from bot.basics.errors import InputError
from bot.forges.model import Pull
from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from bot.records.campaign import CAMPAIGN_BRANCHES, Campaign
from bot.workflows.session import Session

_MEND = "Run `stopbox campaign` with `--update` and the server's database, or give the server the recipe"


def with_campaigns_recipe(session: Session, pull: Pull, book: RecipeBook) -> RecipeBook:
    """The book's own version of it wins. Raises `InputError` if there is none to be had."""
    branch = pull.head_branch
    if pull.from_fork or not branch.startswith(CAMPAIGN_BRANCHES):
        return book
    campaign = next((one for one in session.store.campaigns.in_repo(pull.ref.repo) if one.has_branch(branch)), None)
    if campaign is None:
        # The first release stored no campaign. Its branch may go on with a sub-module, or with more recipes.
        if book.whole_recipes(lambda recipe: f"{branch}-".startswith(f"{Campaign(recipe.id).branch()}-")):
            return book
        raise InputError(
            f"This is a campaign's branch, and the server has neither the campaign nor its recipe. {_MEND}"
        )
    if not campaign.module and book.get(campaign.name):
        return book
    texts = campaign.recipes_used if campaign.module else [campaign.recipe_text]
    try:
        return book.with_last_resorts([link for text in texts for link in parse_recipe(text, campaign.name).links])
    except InputError as error:
        raise InputError(
            f"The recipe of the campaign `{campaign.name}` cannot be read: {error.reason}. {_MEND}"
        ) from None
