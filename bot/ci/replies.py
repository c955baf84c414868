"""What the upload API answers. The server writes these and the client reads them."""

from typing import Literal

from msgspec import Struct

from bot.records.evidence import Answer


class Receipt(Struct, frozen=True):
    id: str
    answer: Answer | None = None
    """None until a worker has judged the upload."""


class GateReply(Struct, frozen=True):
    state: Literal["undecided", "pending", "success", "failure"]
    """`undecided` until a worker has reviewed this head and all that has happened to it."""
    title: str = ""
    url: str | None = None
    enforced: bool = True


class Refusal(Struct, frozen=True):
    error: str
