"""IAM policies, which the AWS provider compares by their statements and not by their text."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress

from msgspec import Struct

from bot.terraform.evaluator.functions import call_function
from bot.terraform.evaluator.operators import surely_differ
from bot.terraform.evaluator.terms import concatenate, with_facts
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value, known

Clause = tuple[Value, ...]
"""One value after the keys above it, as in `Principal`, `AWS` and an ARN. A term that is not set may be any number."""
Clauses = tuple[Clause, ...]

MOST_CLAUSES = 2_000
"""Comparing takes quadratic time. The largest policy that AWS takes has fewer."""

_KEYS_BELOW = dict.fromkeys(("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource"), 0) | {
    "Principal": 1,
    "NotPrincipal": 1,
    "Condition": 2,
}
_PRINCIPALS = ("Principal", "NotPrincipal")
_ACCOUNT = re.compile(r"(?:arn:[\w-]+:iam::(?=\d{12}:root$))?(\d{12})(?::root)?")
_PLACEHOLDER = re.compile(r"_[A-Z0-9_]+_")
_DEEPEST_REPLACE = 16


class UnreadableError(Exception):
    """It is no policy, or too little is known of it."""


class Policy(Struct, frozen=True):
    heading: Clauses
    """Its `Version` and `Id`."""
    statements: tuple[Clauses, ...]

    @property
    def key(self) -> Hashable:
        """Equal for two that the provider takes for one."""
        return _key(self.heading), frozenset(Counter(map(_key, self.statements)).items())

    def surely_differs_from(self, other: "Policy") -> bool:
        if len(self.statements) != len(other.statements) or not _may_be_equal(self.heading, other.heading):
            return True
        return any(
            not any(_may_be_equal(one, theirs) for theirs in second.statements)
            for first, second in ((self, other), (other, self))
            for one in first.statements
        )


def policy_in(text: Value) -> Policy | None:
    with suppress(UnreadableError):
        return read_policy(text)
    return None


def read_policy(text: Value, depth: int = 0) -> Policy:
    """From JSON, from `jsonencode` or `aws_iam_policy_document`, or from one of these with its placeholders filled."""
    if isinstance(text.data, str) and '"Statement"' in text.data:
        with suppress(EvaluationError, NotEvaluatedError):
            return _decoded(call_function("jsondecode", [text]))
    match text.term and (text.term.policy or (text.term.operation, *text.term.operands)):
        case Policy() as policy:
            return policy
        case "jsonencode", Value() as document if text.term and text.term.is_set:
            return _decoded(document)
        case "replace", Value() as inner, Value(data=str(placeholder)), Value() as filling if depth < _DEEPEST_REPLACE:
            return _filled(read_policy(inner, depth + 1), placeholder, filling)
    raise UnreadableError


def clauses(keys: Clause, values: Value) -> Iterator[Clause]:
    """Of one string, or of a list of them."""
    if values.term:
        is_one = values.term.is_set and values.type.kind == "string"
        yield *keys, values if is_one else with_facts(values, is_set=False)
        return
    if values.data == () and keys[0].data == "Condition":
        yield keys
    for one in values.data if isinstance(values.data, tuple) else (values,):
        if isinstance(one.data, tuple | dict):
            raise UnreadableError
        if one.data is not None and (one.data != "" or keys[0].data not in ("Sid", "Id")):
            yield *keys, concatenate([one])


def replaced(text: Value, old: str, new: Value) -> Value:
    """In the known parts of a string."""
    parts = (text.term and text.term.parts) or (text,)
    if not any(isinstance(part.data, str) and old in part.data for part in parts):
        return text
    pieces: list[Value] = []
    for part in parts:
        between = [known(one) for one in part.data.split(old)] if isinstance(part.data, str) else [part]
        pieces += [one for piece in between for one in (new, piece)][1:]
    return concatenate(pieces)


def _decoded(document: Value) -> Policy:
    top = document.data
    if not isinstance(top, dict) or "Statement" not in top or top.keys() - {"Version", "Id", "Statement"}:
        raise UnreadableError
    if document.size > MOST_CLAUSES:
        raise UnreadableError
    heading = (one for name in ("Version", "Id") if name in top for one in clauses((known(name),), top[name]))
    listed = top["Statement"].data
    statements = listed if isinstance(listed, tuple) else (top["Statement"],)
    return Policy(tuple(heading), tuple(tuple(_statement(one)) for one in statements))


def _statement(statement: Value) -> Iterator[Clause]:
    if not isinstance(statement.data, dict) or statement.data.keys() - _KEYS_BELOW.keys():
        raise UnreadableError
    for name, value in statement.data.items():
        if name in _PRINCIPALS and isinstance(value.data, dict) and "*" in value.data:
            raise UnreadableError  # A merge makes it `"*"`, and a comparison does not.
        is_anyone = name in _PRINCIPALS and value.data == "*"
        yield from _below((known(name),), known({"*": "*"}) if is_anyone else value, _KEYS_BELOW[name])


def _below(keys: Clause, value: Value, depth: int) -> Iterator[Clause]:
    if value.term and depth:
        yield *keys, with_facts(value, is_set=False)
    elif not depth:
        # The provider drops a number from a document that it merges.
        if any(one.type.kind == "number" for one in (value, *value.children)):
            raise UnreadableError
        yield from clauses(keys, value)
    elif isinstance(value.data, dict) and value.data:
        for key, inner in value.data.items():
            yield from _below((*keys, known(key)), inner, depth - 1)
    elif value.data is not None:
        raise UnreadableError


def _filled(policy: Policy, placeholder: str, filling: Value) -> Policy:
    """An ARN or an id that a provider gives holds no placeholder, and nothing that JSON would escape."""

    def is_plain(part: Value) -> bool:
        return bool(part.term.text) if part.term else not re.search(r'["\\]', str(part.data))

    def fill(value: Value) -> Value:
        parts = (value.term and value.term.parts) or (value,)
        if all(part.term is None or (part.term.is_set and part.term.text) for part in parts):
            return replaced(value, placeholder, filling)
        return call_function("replace", [value, known(placeholder), filling])

    if not _PLACEHOLDER.fullmatch(placeholder) or not is_plain(filling):
        raise UnreadableError
    heading, *statements = (
        tuple(tuple(map(fill, clause)) for clause in one) for one in (policy.heading, *policy.statements)
    )
    return Policy(heading, tuple(statements))


def _key(statement: Clauses) -> Hashable:
    return frozenset(Counter(map(_digests, statement)).items())


def _digests(clause: Clause) -> tuple[bytes, ...]:
    return tuple(one.digest for one in _plainly(clause))


def _plainly(clause: Clause) -> Clause:
    """An account's id and the ARN of its root are one principal."""
    name, last = clause[0].data, clause[-1].data
    if name == "Effect" and isinstance(last, str):
        return clause[0], known(last.lower())
    account = _ACCOUNT.fullmatch(last) if name in _PRINCIPALS and isinstance(last, str) else None
    return (*clause[:-1], known(account[1])) if account else clause


def _may_be_equal(first: Clauses, second: Clauses) -> bool:
    sides = [{_digests(one): one for one in side} for side in (first, second)]
    return all(
        key in theirs or _may_be_absent(one) or any(_may_match(one, other) for other in theirs.values())
        for ours, theirs in (sides, sides[::-1])
        for key, one in ours.items()
    )


def _may_be_absent(clause: Clause) -> bool:
    return clause[-1].term is not None and not clause[-1].term.is_set


def _may_match(one: Clause, other: Clause) -> bool:
    if one[0].data != other[0].data:
        return False
    pairs = list(zip(_plainly(one), _plainly(other), strict=False))
    if one[0].data in _PRINCIPALS:
        # AWS rewrites `*` and an account's id, and the provider's versions differ in what they overlook.
        first, second = pairs[-1]
        is_known = first.is_known and second.is_known
        if first.data == second.data == "*" or (not is_known and any(map(_may_be_an_account, pairs[-1]))):
            return True
    return not any(a.data != b.data if a.is_known and b.is_known else surely_differ(a, b) for a, b in pairs)


def _may_be_an_account(value: Value) -> bool:
    parts = (value.term and value.term.parts) or (value,)
    return all(part.term or str(part.data).isdigit() for part in parts)
