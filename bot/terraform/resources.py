"""The `resource`, `data` and `output` blocks of a directory. Few reviews need them, so they are read apart."""

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.terraform.files import Files
from bot.terraform.hcl.json_syntax import LABELS_OF_BLOCKS
from bot.terraform.hcl.syntax import Body, Expression
from bot.terraform.paths import is_configuration_file, is_override_file


class Resource(Struct, frozen=True):
    directory: str
    type: str
    name: str
    body: Body
    file: str

    @property
    def count(self) -> Expression | None:
        return self.body.get("count")

    @property
    def for_each(self) -> Expression | None:
        return self.body.get("for_each")


class Resources(Struct, frozen=True):
    by_address: dict[str, Resource]
    """By `type.name`."""
    whole: bool
    """False if some file could not be read, so that a resource which is not here may exist all the same."""
    data_sources: dict[str, Resource]
    outputs: dict[str, Resource]
    """By name. They have no type."""


def read_resources(files: Files, directory: str) -> Resources:
    found: dict[str, dict[str, Resource]] = {kind: {} for kind in LABELS_OF_BLOCKS}
    whole = True
    for path in sorted(filter(is_configuration_file, files.by_directory.get(directory, ())), key=is_override_file):
        try:
            blocks = files.resource_blocks(path)
        except InputError:
            blocks, whole = (), False
        whole = whole and not files.is_encrypted(path)
        for block in (block for block in blocks if len(block.labels) == LABELS_OF_BLOCKS.get(block.type)):
            address, body, own = ".".join(block.labels), block.body, found[block.type]
            if address in own and is_override_file(path):
                body = _overridden(own[address].body, body)
            own[address] = Resource(directory, "".join(block.labels[:-1]), block.labels[-1], body, path)
    return Resources(found["resource"], whole, found["data"], found["output"])


def _overridden(body: Body, override: Body) -> Body:
    attributes = (each for each in body.attributes if not override.attribute(each.name))
    blocks = (each for each in body.blocks if not override.blocks_of(each.type))
    return replace(body, attributes=(*attributes, *override.attributes), blocks=(*blocks, *override.blocks))
