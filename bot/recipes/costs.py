"""The built-in costs of changing a resource, by type. The rules read no files, so a recipe carries them."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from bot.basics.yaml_document import load_yaml
from bot.migration.plan_rules import Cost, PlanRules

_FILE = Path(__file__).with_name("costs.yml")


def with_built_in_costs(rules: PlanRules) -> PlanRules:
    """The recipe's own entries stay first, so that they win."""
    return replace(rules, costs=(*rules.costs, *_built_in_costs()))


@cache
def _built_in_costs() -> tuple[Cost, ...]:
    return load_yaml(_FILE.read_bytes(), tuple[Cost, ...], _FILE.name)
