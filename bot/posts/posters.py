"""The posters that Stopbox knows. A new one is a file beside this one, and a line here."""

import re

from bot.posts import (
    atlantis,
    atlantis_templates,
    borchero,
    dflook,
    digger,
    j2md,
    setup_terraform,
    terrateam,
    tf_via_pr,
    tfbuddy,
    tfcmt,
)
from bot.posts.model import Post

_READERS = (
    atlantis.read,
    dflook.read,
    tf_via_pr.read,
    tfcmt.read,
    terrateam.read,
    digger.read,
    borchero.read,
    setup_terraform.read,
    tfbuddy.read,
    j2md.read,
    atlantis_templates.read,
)
"""Each returns None for a comment that is not its own."""

_OWN_COMMENT = re.compile(r"\s*+<!-- *stopbox\b")


def read_framed(text: str) -> Post | None:
    """None if no poster's frame is around it."""
    if _OWN_COMMENT.match(text) or _OWN_COMMENT.match(text.rstrip().rpartition("\n")[2]):
        return Post("stopbox")
    return next((post for read in _READERS if (post := read(text))), None)
