"""What an `azapi_resource` is. That one Terraform type stands for any object in Azure."""

import re
from collections.abc import Mapping

from bot.terraform.address import parse_address

_TERRAFORM_TYPE = "azapi_resource"
_API_TYPE = re.compile(r"[A-Za-z]\w{0,60}(?:\.\w{1,60}){1,4}(?:/[A-Za-z]\w{0,60}){1,8}", re.ASCII)
_LONGEST_ID = 2000
_WITHOUT_PROVIDER = "Microsoft.Resources"


def has_api_type(address: str, actions: tuple[str, ...]) -> bool:
    leaves = _TERRAFORM_TYPE in address and ("delete" in actions or "forget" in actions)
    return leaves and parse_address(address).type == _TERRAFORM_TYPE


def api_type_of(old: Mapping[str, object]) -> str:
    """From its attributes in the state. The text of a replacement hides an unchanged `type`, but shows the `id`."""
    written, id_ = old.get("type"), old.get("id")
    candidates = (
        written.partition("@")[0] if isinstance(written, str) else "",
        _from_id(id_) if isinstance(id_, str) and len(id_) <= _LONGEST_ID else "",
    )
    return next(filter(_API_TYPE.fullmatch, candidates), "")


def _from_id(id_: str) -> str:
    """An id is pairs of a kind and a name, and the type starts again at each `providers`."""
    steps = id_.partition("?")[0].strip("/").split("/")
    namespace = ""
    kinds: list[str] = []
    for kind, name in zip(steps[::2], steps[1::2], strict=False):
        if kind.lower() == "providers":
            namespace, kinds = name, []
        else:
            kinds.append(kind)
    return "/".join((namespace, *kinds) if namespace else (_WITHOUT_PROVIDER, *kinds[-1:]))
