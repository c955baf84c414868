"""How a provider plans each of its resource types, as `scripts/providers` measured it."""

from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct, json

TABLES = Path(__file__).parent / "tables"


class ResourceType(Struct, frozen=True, omit_defaults=True):
    """Paths are dotted and have no indexes, as in `root_block_device.encrypted`.

    A nested block's own path stands for adding or removing one, and says nothing of the arguments in it.
    """

    forces: frozenset[str] = frozenset()
    """A change always forces a replacement."""
    may_force: frozenset[str] = frozenset()
    """It depends on the values, or could not be measured."""
    computed: frozenset[str] = frozenset()
    """The provider keeps the old value when the argument or block is dropped."""
    defaults: dict[str, str | int | float | bool] = {}
    """What the provider plans for an argument that is null."""
    sets: frozenset[str] = frozenset()
    """Attributes and blocks whose order does not matter."""
    blocks: frozenset[str] = frozenset()
    """Nested blocks, and the lists of objects that may be written as blocks."""
    sensitive: frozenset[str] = frozenset()
    keeps_zero: bool = False
    """Null differs from "", 0, false and empty, as in the plugin framework. In SDKv2 they are mostly the same."""
    likely: frozenset[str] = frozenset()
    """The part of `may_force` where an ordinary change is a replacement. For the rest, expect an update."""


# Terraform's own type is no plugin, so there is nothing to measure.
_TERRAFORM_DATA = ResourceType(forces=frozenset({"triggers_replace"}), keeps_zero=True)


@lru_cache(maxsize=4096)
def resource_type(name: str) -> ResourceType | None:
    """None for a type with no table. The `google` table serves `google-beta` too."""
    if name == "terraform_data":
        return _TERRAFORM_DATA
    provider = name.partition("_")[0]
    if provider not in _providers():
        return None
    # A table has one type on each line, so that only this line is parsed.
    table = (TABLES / f"{provider}.json").read_bytes()
    key = b"\n" + json.encode(name) + b":"
    start = table.find(key)
    if start < 0:
        return None
    line = table[start + len(key) : table.index(b"\n", start + 1)]
    return json.decode(line.rstrip(b",\r"), type=ResourceType)


@cache
def _providers() -> frozenset[str]:
    return frozenset(table.stem for table in TABLES.iterdir())
