"""HCL that is shown to people. Names and references stay, and a literal stays only if it is plainly harmless."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from bot.basics.masking import MASK, is_plain_name, is_plain_value, sounds_secret
from bot.terraform.hcl.tokens import CLOSING, OPENING, Token, tokenize
from bot.terraform.sources import parse_source

_LINE_END = Token("newline", "", 0)
_LONGEST_NUMBER = 7
_FREE_FORM = re.compile(
    r"(?:^|_)(?:env|envs|vars|variables|headers|options|args|arguments|command|entrypoint|parameters|users)(?:$|_)"
    r"|^(?:values?|data|content|body|base64decode)$",
    re.IGNORECASE,
)
"""A name that says nothing about what is under it, so that anything may be."""
_NEVER_SECRET = frozenset({"name", "namespace", "version"})
_TAKES_A_NAME = frozenset({"get_env", "file", "templatefile", "find_in_parent_folders"})
_NAME = re.compile(r"[\w ./:*-]*")
_IDENTIFIER = re.compile(r"\w*")
_SOURCE = re.compile(r"(?:\.\.?/|[\w.:+@-]+/)[\w.:/@?&=%+~()-]*")


@dataclass
class _Level:
    """One open bracket, and the statement that is under way in it."""

    inherited: bool = False
    """Whether something around it makes all its literals doubtful."""
    has_statements: bool = True
    starts_with_a_name: bool = False
    """As in `get_env("NAME")` and `var.x["key"]`."""
    name: str = ""
    doubtful: bool = False
    in_value: bool = False

    @property
    def hides_literals(self) -> bool:
        return self.doubtful or (self.inherited and self.name not in _NEVER_SECRET)


def redact(text: str, secret_names: Collection[str] = (), public: Collection[str] = ()) -> str:
    """Masks a file, or any `name = value`, in linear time. Every line stays a line.

    `secret_names` are more names that hold secrets. `public` are literals, without their quotes, that are no secret.
    """
    redaction = _Redaction(secret_names, public)
    parts: list[str] = []
    at = 0
    for token, following in pairwise([*tokenize(text), _LINE_END]):
        parts += [text[at : token.start], redaction.shown(token, following)]
        redaction.follow(token)
        at = token.end
    return "".join(parts) + text[at:]


class _Redaction:
    def __init__(self, secret_names: Collection[str], public: Collection[str]) -> None:
        self._secret_names = secret_names
        self._public = public
        self._levels = [_Level()]
        self._strings: list[str] = []
        """How each string that is still open began."""
        self._previous = _LINE_END

    def shown(self, token: Token, following: Token) -> str:
        level = self._levels[-1]
        if token.kind == "comment":
            lines = "\n" * token.text.count("\n")
            return f"/* {MASK}{lines} */" if token.text.startswith("/*") else f"# {MASK}"
        if token.kind == "name" and not level.in_value:
            return token.text if is_plain_name(token.text) else MASK
        if token.kind not in ("text", "number") or token.text in self._public or not token.text.strip():
            return token.text
        if self._previous.text == following.text == '"' and self._is_source(token.text):
            return parse_source(token.text).safe
        return token.text if self._is_harmless(token, level) else MASK + "\n" * token.text.endswith("\n")

    def follow(self, token: Token) -> None:
        level, previous = self._levels[-1], self._previous
        if token.kind == "open-string":
            self._strings.append(token.text)
        elif token.kind == "close-string":
            self._strings.pop()
        elif token.kind in OPENING:
            self._levels.append(self._inside(token, level))
        elif token.kind in CLOSING and len(self._levels) > 1:
            self._levels.pop()
        elif token.text == "for" and token.kind == "name" and previous.kind == "{":
            level.has_statements, level.in_value = False, True
        else:
            self._follow_statement(token, level)
        if token.kind != "comment" and (token.kind != "newline" or previous.kind != "{"):
            self._previous = token

    def _is_source(self, text: str) -> bool:
        """Only in a block: deeper down, `source` is some input."""
        is_argument = len(self._levels) == 2 and self._levels[-1].name == "source" and self._levels[-1].in_value
        return is_argument and self._levels[0].name in ("module", "terraform") and bool(_SOURCE.fullmatch(text))

    def _is_harmless(self, token: Token, level: _Level) -> bool:
        if token.kind == "text" and self._strings[-1] != '"':
            return False
        if level.starts_with_a_name or not level.in_value:
            pattern = _IDENTIFIER if level.inherited and not level.in_value else _NAME
            return is_plain_value(token.text) or (bool(pattern.fullmatch(token.text)) and is_plain_name(token.text))
        if token.kind == "number":
            return len(token.text) <= _LONGEST_NUMBER and not level.hides_literals
        return not level.hides_literals and is_plain_value(token.text)

    def _inside(self, bracket: Token, outer: _Level) -> _Level:
        previous = self._previous
        function = previous.text if bracket.kind == "(" and previous.kind == "name" else ""
        is_index = bracket.kind == "[" and previous.kind in ("name", "]", ")") and previous.text not in ("in", "if")
        is_object = bracket.kind == "{"
        return _Level(
            inherited=outer.hides_literals or outer.name == "environment" or self._is_doubtful(function),
            has_statements=is_object,
            starts_with_a_name=is_index or function in _TAKES_A_NAME,
            in_value=not is_object,
        )

    def _follow_statement(self, token: Token, level: _Level) -> None:
        if token.kind in ("newline", ",") and level.has_statements:
            level.name, level.doubtful, level.in_value = "", False, False
        elif token.kind == ",":
            level.starts_with_a_name = False
        elif token.kind in ("=", ":"):
            level.in_value = True
        elif token.kind in ("name", "text") and not level.in_value:
            # A module's label says what it makes. A variable's is the name of its value.
            level.doubtful |= level.name != "module" and self._is_doubtful(token.text)
            level.name = level.name or token.text
        elif token.kind == "text":
            # As in `["--token", "..."]` and `get_env("TOKEN", "...")`.
            level.doubtful |= token.text.startswith("-") or sounds_secret(token.text)

    def _is_doubtful(self, name: str) -> bool:
        return name in self._secret_names or sounds_secret(name) or bool(_FREE_FORM.search(name))
