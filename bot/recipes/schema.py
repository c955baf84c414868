"""The JSON Schema of a recipe's file, for editors."""

from typing import Any

import msgspec

from bot.migration.recipe import Recipe

_SET_BY_STOPBOX = ("chain", "text")


def recipe_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Recipe)
    for name in _SET_BY_STOPBOX:
        del schema["$defs"]["Recipe"]["properties"][name]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A Stopbox recipe", **schema}
