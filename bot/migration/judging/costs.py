"""What a change costs, in words, from the data for its resource type."""

from bot.migration.plan_rules import Cost, UpdateCost
from bot.terraform.plans.model import Change


def cost_of(change: Change, cost: Cost | None) -> str:
    """Empty when there is nothing to say."""
    if cost is None:
        return ""
    if not change.destroys:
        return " ".join(update.says for update in costly_updates(change, cost))
    replaced = "create" in change.actions
    sentences = []
    if cost.holds:
        sentences.append(f"Destroying it loses {cost.holds}.")
    if cost.outage and not change.deposed:
        sentences.append(_outage(change, cost) if replaced else "It stops serving.")
    if cost.replace and replaced:
        sentences.append(cost.replace)
    return " ".join(sentences)


def costly_updates(change: Change, cost: Cost | None) -> list[UpdateCost]:
    if cost is None or change.actions != ("update",):
        return []
    return [update for update in cost.updates if update.attribute in change.attributes]


def _outage(change: Change, cost: Cost) -> str:
    if not change.order_known:
        return "This plan does not say which comes first; if the destroy does, that is an outage."
    if change.actions[0] == "delete":
        return "It is destroyed before the new one is created, which is an outage."
    name = cost.unique_name
    if name in change.filled and name not in change.attributes:
        return f"The new one is created first with the same `{name}`, so the two collide and the apply fails."
    if not cost.waits_with:
        return "The new one is created first."
    if any(attribute in change.filled for attribute in cost.waits_with):
        return "The new one is created first and Terraform waits until it is healthy, so there is no outage."
    waits = " or ".join(f"`{attribute}`" for attribute in cost.waits_with)
    return f"The new one is created first, but without {waits} the old one can go before it is healthy: an outage."
