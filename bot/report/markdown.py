"""Text from a repository stays text: no Markdown, HTML, mention, link or quick action gets out of it.

Every word that Stopbox writes passes through here, so this is also where a credential in an address or a name goes.
"""

import html
import re

from bot.basics.masking import mask_credentials

_BREAK = "\u200b"  # A zero-width space: it ends a mention, a reference or a link without showing.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[\\`*_\[\]|~$&<>{}]|^[#+=/-]|(?<=\d)[.)](?= )")
_REFERENCE = re.compile(r"[@#!%^](?=\S)|:(?=[\w/+-])|(?<=www)\.|(?<=\bGH)-", re.IGNORECASE)
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def text(value: object) -> str:
    """`value` on one line, to be shown as it is."""
    return _escaped(_one_line(str(value)).strip())


def code(value: object) -> str:
    """`value` as inline code."""
    line = _one_line(str(value)).strip() or " "
    ticks = "`" * (_longest_backticks(line) + 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def prose(value: str) -> str:
    """A sentence of ours with code between backticks. A stray backtick can swap code and text, but frees neither."""
    parts = re.split(r"(?<!`)`++(\s*+[^`]++)`++", _one_line(value).strip())
    return "".join(code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def cell(markdown: str) -> str:
    """Markdown made by this module, for a table, where even code ends at a bare `|`."""
    return re.sub(r"(?<!\\)(\\*+)\|", lambda found: "\\|" if len(found[1]) <= 1 else f"{found[1]}{_BREAK}\\|", markdown)


def fenced(value: str, language: str = "") -> str:
    # Older GitLab servers run a quick action even inside a long fence, so no line may start with a slash.
    body = mask_credentials(_INVISIBLE.sub("", value.replace("\r\n", "\n"))).strip("\n")
    lines = [f" {line}" if line.startswith("/") else line for line in body.split("\n")]
    fence = "`" * max(3, _longest_backticks(body) + 1)
    return "\n".join([fence + language, *(line.rstrip() for line in lines), fence])


def link(label: str, url: str | None) -> str:
    """`label` is Markdown already. The address may come from an upload, so only a plain one is linked."""
    if url and re.fullmatch(r"https?://[\w.:/#?&=%+~-]+", url, re.ASCII):
        return f"[{label}]({url})"
    return label


def summary(value: str) -> str:
    """A sentence for a `<summary>`, where HTML is read and Markdown is not."""
    return _REFERENCE.sub(lambda found: found[0] + _BREAK, html.escape(plain(value), quote=False))


def plain(value: str) -> str:
    """A sentence of ours for a place that shows no Markdown, such as a check's title."""
    return _one_line(value).replace("`", "").strip()


def _escaped(line: str) -> str:
    marked = _MARKUP.sub(lambda found: _ENTITIES.get(found[0]) or f"\\{found[0]}", line)
    return _REFERENCE.sub(lambda found: found[0] + _BREAK, marked)


def _one_line(value: str) -> str:
    return mask_credentials(re.sub(r"\s+", " ", _INVISIBLE.sub(" ", value)))


def _longest_backticks(value: str) -> int:
    return max((len(run) for run in re.findall("`+", value)), default=0)
