"""A recipe's plan rules, indexed for looking up many addresses, and what they say a change costs."""

import re
from collections.abc import Iterable

from bot.recipes.loading import built_in_costs
from bot.recipes.plan_rules import Cost, Expectation, PatternIndex, UpdateCost, parse_pattern
from bot.recipes.recipe import Recipe
from bot.terraform.address import Address
from bot.terraform.plans.model import Change

_KEYS = re.compile(r'\[(?:"(?:[^"\\]|\\.)*+"|[^\]"]*+)\]')


class Rulebook:
    def __init__(self, recipe: Recipe) -> None:
        rules = recipe.plan
        self.rules = rules
        self.expectations = (*rules.expected, *_implied_rows(recipe))
        self.rows = PatternIndex((row.address, row) for row in self.expectations)
        self.exceptions = PatternIndex((pattern, each) for each in rules.exceptions for pattern in each.destroys)
        self.causes = PatternIndex((pattern, cause) for cause in rules.causes for pattern in cause.addresses)
        self._costs = PatternIndex((pattern, cost) for cost in rules.costs for pattern in cost.types)
        self._stop_box = _any_of(rules.stop_box)

        self.has_marks = any(row.marked_by for row in rules.expected)

        renames = _renames(recipe)
        old = {source for source, _ in renames}
        self.old_only = _any_of(old)
        """Addresses that no state has after the migration."""
        self.new_only = _any_of({target for _, target in renames if target and target not in old})
        """Addresses that no state has before it."""

    @property
    def strict(self) -> bool:
        """Whether an action needs a row."""
        return self.rules.unlisted == "unexpected"

    def cost(self, address: Address, api_type: str = "") -> Cost | None:
        return _first_cost(self._costs, address, api_type) or built_in_cost(address, api_type)

    def protects(self, address: Address, api_type: str = "") -> bool:
        """Whether it is in the stop box."""
        if address in self._stop_box:
            return True
        cost = self.cost(address, api_type) if self.rules.stop_on_data_loss else None
        return bool(cost and cost.holds)


def built_in_cost(address: Address, api_type: str = "") -> Cost | None:
    return _first_cost(built_in_costs(), address, api_type)


def _first_cost(costs: PatternIndex[Cost], address: Address, api_type: str) -> Cost | None:
    for cost in costs.find(address):
        if cost.is_for(api_type):
            return cost
    return None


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


def _any_of(patterns: Iterable[str]) -> PatternIndex[str]:
    return PatternIndex((pattern, pattern) for pattern in patterns)


def _renames(recipe: Recipe) -> list[tuple[str, str | None]]:
    """Each resource that always loses its name, and the name that it gets, if it stays in the call."""
    renames: list[tuple[str, str | None]] = [(old, row.address) for row in recipe.plan.expected for old in row.was]
    created = {row.address for row in recipe.plan.expected if "create" in row.actions}
    for link in recipe.links:
        reused = {_whole_resource(move.target) for move in link.moves} | created
        for move in link.moves:
            if move.when is None and _whole_resource(move.source) not in reused and (old := _named(move.source)):
                renames.append((old, _named(move.target)))
    return renames


def _implied_rows(recipe: Recipe) -> list[Expectation]:
    """What the recipe's own `removed` and `import` blocks do needs no row of its own."""
    listed = {(row.address, action) for row in recipe.plan.expected for action in row.actions}
    rows = []
    for link in recipe.links:
        for forget in link.forget:
            if (address := _whole_resource(forget.address)) and (address, "forget") not in listed:
                rows.append(Expectation(address, "forget", "It leaves the state and keeps running."))
        for entry in link.imports:
            if (address := _whole_resource(entry.target)) and (address, "import") not in listed:
                rows.append(Expectation(address, "import", "It exists already."))
    return list(dict.fromkeys(rows))


def _named(template: str) -> str | None:
    """A fixed key is kept, since the resource's other instances may stay as they are."""
    return _whole_resource(template) if "{" in template else _as_pattern(template)


def _whole_resource(template: str) -> str | None:
    return _as_pattern(_KEYS.sub("", template))


def _as_pattern(address: str) -> str | None:
    """None for a module, or for an address outside the call."""
    try:
        parse_pattern(address)
    except ValueError:
        return None
    return address
