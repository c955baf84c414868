"""Undoes what terminals, CI logs, Windows and HTML do to Terraform's output."""

import re

from bot.basics.decoding import decode_leniently

LARGE = 1 << 20
"""Longer than any one comment."""

_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*+[ -/]*+[@-~]|[\]_][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([A-Z])")
# Colour whose escape character was replaced on the way, as a paste does. A value never starts a line with it.
_SPOILT_COLOUR = re.compile(r"(?:\^\[|[\ufffd␛←])\[[0-9;]{1,20}m")

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_MOMENT = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_LOG_PREFIX = re.compile(
    rf"""\n(?:
        (?:[^\t\n ][^\t\n]{{0,200}}\t[^\t\n]{{1,200}}\t)?\ufeff?{_MOMENT}   # GitHub Actions, Azure, Jenkins
        (?:\ [0-9a-f]{{2}}[OE](?:\+|\ |$)|\ |$)                             # GitLab adds its stream
      | \[{_MOMENT}\]:?(?:\ |$)                                             # Jenkins pipelines, TeamCity
      | \w[\w.-]{{0,80}}[-_]\d{{1,3}}\ +\|(?:\ |$)                          # Docker Compose
    )""",
    re.VERBOSE | re.MULTILINE,
)
_GITLAB_SECTION = re.compile(r"section_(?:start|end):\d+:[\w.-]+(?:\[[\w=,]*\])?\r")

_PRE = re.compile(
    r"^((?:<details>)?(?:<summary>[^\n]{0,200}</summary>)?) ?<pre[^>\n]{0,80}>(?:<code[^>\n]{0,80}>)?"
    r"(.*?)(?:(?:</code>)?(</pre>)(?:</code>)?|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ESCAPED_BLOCK = re.compile(r"\n[^\n\"=]{0,40}resource &(?:quot|#34|#x22);")
_ENTITY = re.compile(r"&(?:(quot|amp|lt|gt|apos|nbsp)|#([0-9]{2,3})|#[xX]([0-9a-fA-F]{2}));")
_NAMED = {"quot": '"', "amp": "&", "lt": "<", "gt": ">", "apos": "'", "nbsp": " "}

_CODE_PAGES = {"Γö": "cp437", "Ôö": "cp850", "â”": "cp1252", "â\x94": "latin-1", "тФ": "cp866"}
"""How the first two bytes of Terraform's rules and boxes look when UTF-8 is read in each code page."""
_RULE = "\n───".encode()
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def text_of(data: bytes) -> str:
    """Unlike `decode`, keeps what comes before a cut in a character, and leaves line ends to `clean`."""
    return decode_leniently(_without_last_rule(data) if len(data) > LARGE else data)


def clean(text: str) -> str:
    """Plain text in which every line, the first too, follows a `\\n`."""
    text = "\n" + _plain_line_ends(text.removeprefix("\ufeff")).replace("\0", "")
    if "\x1b" in text:
        text = _ESCAPE_CODE.sub("", text)
    ends = sample(text)
    if _SPOILT_COLOUR.search(ends):
        text = _SPOILT_COLOUR.sub("", text)
    if _LOG_PREFIX.search(ends):
        text = _LOG_PREFIX.sub("\n", text)
    if "<pre" in ends:
        text = _PRE.sub(_as_fence, text)
    if "&" in ends and _ESCAPED_BLOCK.search(sample(text)):
        text = unescape(text)
    text = _mend_code_page(text, ends).replace("\xa0", " ")
    return text.expandtabs() if "\t" in text else text


def sample(text: str) -> str:
    """Enough of `text` to tell its form without reading a huge plan once for each form."""
    return text if len(text) <= LARGE else f"{text[: LARGE // 16]}\n{text[-LARGE // 16 :]}"


def unescape(text: str) -> str:
    """Unlike `html.unescape`, never makes a line end, which would let a value start a line."""
    return _ENTITY.sub(_character, text)


def _without_last_rule(data: bytes) -> bytes:
    """The rule below a plan is often all that is not ASCII, and would double the size of the text in memory."""
    start = data.find(_RULE, -LARGE)
    end = data.find(b"\n", start + 1)
    if start < 0 or end < 0 or data[start:end].decode(errors="replace").strip("─\r\n"):
        return data
    return b"".join((memoryview(data)[:start], memoryview(data)[end:]))


def _character(entity: re.Match[str]) -> str:
    name, decimal, hexadecimal = entity.groups()
    if name:
        return _NAMED[name]
    character = chr(int(decimal) if decimal else int(hexadecimal, 16))
    return character if character.isprintable() else " "


def _plain_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    if text.count("\n") <= 1:
        return text.replace("\r\n", "\n").replace("\r", "\n")
    # Among other line ends, a lone carriage return comes from a value, which must not get a line of its own.
    return _GITLAB_SECTION.sub("", text).replace("\r", "")


def _as_fence(block: re.Match[str]) -> str:
    tags, body, closed = block.groups()
    return f"{tags}\n```\n{unescape(body)}\n" + ("```\n" if closed else "")


def _mend_code_page(text: str, ends: str) -> str:
    page = next((page for sign, page in _CODE_PAGES.items() if sign in ends), None)
    if page is None:
        return text

    def mend(run: re.Match[str]) -> str:
        try:
            return run[0].encode(page).decode()
        except UnicodeError:
            return run[0]

    return _NON_ASCII.sub(mend, text)
