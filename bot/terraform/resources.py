"""The `resource` blocks of a directory. Only a search for refactors needs them, so they are read apart."""

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Body, Expression
from bot.terraform.paths import is_configuration_file, is_override_file


class Resource(Struct, frozen=True):
    directory: str
    type: str
    name: str
    body: Body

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


def read_resources(files: Files, directory: str) -> Resources:
    found: dict[str, Resource] = {}
    whole = True
    for path in sorted(filter(is_configuration_file, files.by_directory.get(directory, ())), key=is_override_file):
        try:
            blocks = files.resource_blocks(path)
        except InputError:
            blocks, whole = (), False
        whole = whole and not files.is_encrypted(path)
        for block in (block for block in blocks if len(block.labels) == 2):
            address, body = ".".join(block.labels), block.body
            if address in found and is_override_file(path):
                earlier = found[address].body
                kept = (each for each in earlier.attributes if not body.attribute(each.name))
                body = replace(earlier, attributes=(*kept, *body.attributes))
            found[address] = Resource(directory, block.labels[0], block.labels[1], body)
    return Resources(found, whole)
