"""GitLab runs a line that starts with `/` as a command, with the rights of the account that sent it."""

import re

_SLASH_AT_LINE_START = re.compile(r"^/", re.MULTILINE)


def defused(text: str) -> str:
    """The text as GitLab will keep it, with no line that can run. No fence is trusted: versions differ on them."""
    text = text.replace("\r", "").replace("\0", "").rstrip()
    # A space does not protect the very start, which may be trimmed.
    if text.lstrip().startswith("/"):
        text = text.lstrip().replace("/", "&#47;", 1)
    return _SLASH_AT_LINE_START.sub(" /", text)


def one_line(text: str, limit: int = 255) -> str:
    """A title or a status's description, which GitLab refuses past 255 characters."""
    line = defused(" ".join(text.split()))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
