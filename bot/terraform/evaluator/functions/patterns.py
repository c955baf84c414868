"""Functions of regular expressions. RE2 has Terraform's syntax, and finds a match in linear time."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.functions.function import LIST, UnsureError, check_length, of_text
from bot.terraform.evaluator.values import ANY, STRING, EvaluationError, NotEvaluatedError, Type, Value, known

_MOST_WORK = 100_000_000
"""The characters that all the searches of one call may read, times the size of the pattern."""
_WORK_OF_A_MATCH = 2_000
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}
_GROUP = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1_000_000
    if "\\C" in pattern:
        raise UnsureError("a pattern may match a single byte")
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        if "too large" in str(error) or "\\p" in pattern.lower() or "<" in pattern:
            raise UnsureError("Terraform may accept a pattern that RE2 does not") from None
        raise EvaluationError("a regular expression is not valid") from None
    if len(compiled.groupindex) != len(re.findall(r"\(\?P?<", pattern)):
        raise UnsureError("two groups have one name")
    return compiled


def _matches(pattern: str, text: str) -> Iterator[Any]:
    """As in Go, an empty match does not count where another ends."""
    compiled, end, work = _compiled(pattern), -1, 0
    found = compiled.finditer(text)
    while True:
        work += (len(text) - end) * compiled.programsize // 8 + _WORK_OF_A_MATCH
        if work > _MOST_WORK:
            raise NotEvaluatedError("a regular expression takes too many steps")
        if (match := next(found, None)) is None:
            return
        if match.end() != end:
            yield match
        end = match.end()


def _type_of_match(pattern: str) -> Type:
    compiled = _compiled(pattern)
    if not compiled.groupindex:
        return Type("tuple", elements=(STRING,) * compiled.groups) if compiled.groups else STRING
    if len(compiled.groupindex) != compiled.groups:
        raise EvaluationError("a regular expression has groups both with and without names")
    return Type("object", attributes=dict.fromkeys(compiled.groupindex, STRING))


def _captured(match: Any) -> object:
    return match.groupdict() or match.groups() or match[0]


def _regex(pattern: str, text: str) -> Value:
    type = _type_of_match(pattern)
    for match in _matches(pattern, text):
        return convert(known(_captured(match)), type)
    raise EvaluationError("a regular expression does not match")


def _regexall(pattern: str, text: str) -> Value:
    type = Type("list", _type_of_match(pattern))
    return convert(known([*map(_captured, _matches(pattern, text))]), type)


def _replace(text: str, old: str, new: str) -> str:
    if not (len(old) > 1 and old[0] == old[-1] == "/"):
        check_length(len(text) + text.count(old) * (len(new) - len(old)))
        return text.replace(old, new)
    pieces, end, length = [], 0, len(text)
    for match in _matches(old[1:-1], text):
        check_length(length := length + len(new) + new.count("$") * len(match[0]))
        pieces += [text[end : match.start()], _expanded(new, match)]
        end = match.end()
    return "".join(pieces) + text[end:]


def _expanded(replacement: str, match: Any) -> str:
    if "$" not in replacement:
        return replacement
    groups = {str(at): text for at, text in enumerate((match[0], *match.groups()))} | match.groupdict()
    return _GROUP.sub(lambda name: name[1] or groups.get(name[2] or name[3]) or "", replacement)


def glob_matcher(glob: str) -> Callable[[str], object] | None:
    """For a pattern of `fileset`. None for a rare one."""
    is_rare = re.search(r"[\[\]\\]|[^/]\*\*|\*\*[^/]|(?:^|/)\.{0,2}(?:/|$)", glob)
    if is_rare or not re.fullmatch(r"(?:[^{},]|\{[^{}/]*+\})*+", glob):
        return None
    pattern = re.sub(r"\*\*/?|[^\w/]", lambda found: _WILDCARDS.get(found[0]) or f"\\x{{{ord(found[0]):x}}}", glob)
    return _compiled(f"(?s){pattern}").fullmatch  # type: ignore[no-any-return]


FUNCTIONS = {
    "regex": of_text(_regex, 2, ANY),
    "regexall": of_text(_regexall, 2, LIST),
    "replace": of_text(_replace, 3),
}
