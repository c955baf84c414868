"""Hiding the literals that may be secret in HCL that is shown to people."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bot.terraform.hcl.tokens import CLOSING, OPENING, Token, tokenize

MASK = "(masked)"

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|pwd|token|credential|bearer|authorization|client_?id|webhook|connection_?string|dsn|user_data"
    r"|(?:api|access|private|license|licence|account|signing|auth|app|shared|master)[_-]?key",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = re.compile(r"(?:_|\b)(?:arns?|name|names|path|type|enabled|days|length)$", re.IGNORECASE)
_FREE_FORM = re.compile(r"(?:^|_)(?:env|environment|headers|options)(?:$|_)", re.IGNORECASE)
_NEVER_SECRET = frozenset({"description", "source", "version", "name", "namespace"})
_INSIDE_TEXT = re.compile(
    r"(?<=://)(?!git@)[^\s\"/@]*(?::[^\s\"]*)?(?=@)"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hvs\.)[\w-]{10,}"
)
_USER_AND_PASSWORD = re.compile(r"(?<![\w.-])[\w.-]{1,200}:[^\s\"/@:]{1,500}(?=@(?!sha256:)[\w-])")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]{1,100})(\\?\"?[ \t]*(?:=|:(?=[ \t\\\"]))[ \t]*)(\\?\"[^\"\n]*\"|[^\s&\"]+)")
_NAMING = re.compile(r'(?:\b(?:get_env|file|templatefile)\(|[\w\])]\[)"\Z')
"""What comes before a string that names a variable, a file or a key."""
_SIGNED_URL = re.compile(r"sig(?:nature)?$|sshkey", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def has_credential(text: str) -> bool:
    """Whether a string has a password in a URL, or a token of a well-known shape."""
    return bool(_INSIDE_TEXT.search(text))


@dataclass
class _Level:
    """One open bracket, and the statement that is under way in it."""

    inherited: bool
    has_statements: bool = True
    name: str = ""
    in_value: bool = False


def redact(text: str, secret_names: Collection[str] = ()) -> str:
    """Every line stays a line. Names, keys and references are never hidden."""

    def is_secret(level: _Level) -> bool:
        names = level.name.split()
        if any(name in secret_names or is_secret_name(name) for name in names):
            return True
        return level.inherited and level.name.strip() not in _NEVER_SECRET

    levels = [_Level(inherited=False)]
    parts: list[str] = []
    at = 0
    for token in tokenize(text):
        level = levels[-1]
        hide = level.in_value and not _NAMING.search(text, max(at - 24, 0), token.start) and is_secret(level)
        parts += [text[at : token.start], _shown(token, hide, level.name.strip())]
        at = token.end
        if token.kind in OPENING:
            is_object = token.kind == "{"
            inherited = is_secret(level) or any(map(_FREE_FORM.search, level.name.split()))
            levels.append(_Level(inherited, has_statements=is_object, in_value=not is_object))
        elif token.kind in CLOSING and len(levels) > 1:
            levels.pop()
        elif level.has_statements:
            _follow_statement(level, token)
    return "".join(parts) + text[at:]


def _follow_statement(level: _Level, token: Token) -> None:
    if token.kind in ("newline", ","):
        level.name, level.in_value = "", False
    elif token.kind in ("=", ":"):
        level.in_value = True
    elif token.kind in ("name", "text") and not level.in_value:
        level.name += f" {token.text}"


def _shown(token: Token, is_secret: bool, name: str) -> str:
    if token.kind == "number" and is_secret and is_secret_name(name):
        return MASK
    if token.kind == "text" and is_secret and token.text.strip() and not token.text.startswith("arn:"):
        return MASK + "\n" * token.text.endswith("\n")
    if token.kind in ("text", "comment"):
        text = _USER_AND_PASSWORD.sub(MASK, _INSIDE_TEXT.sub(MASK, token.text))
        return _ASSIGNMENT.sub(_hide_assigned, text)
    return token.text


def _hide_assigned(found: re.Match[str]) -> str:
    name, sign, value = found.groups()
    if is_secret_name(name) or _SIGNED_URL.search(name):
        return f"{name}{sign}{MASK}"
    return f"{name}{sign}{_ASSIGNMENT.sub(_hide_assigned, value) if len(value) < 500 else value}"
