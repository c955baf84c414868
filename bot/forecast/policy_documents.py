"""The policy that `aws_iam_policy_document` gives, merged as the provider merges it. Unknown values stay terms."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from bot.forecast.arguments import BLOCKS, REPEATS
from bot.forecast.policies import (
    MOST_CLAUSES,
    Clause,
    Clauses,
    Policy,
    UnreadableError,
    clauses,
    read_policy,
    replaced,
)
from bot.terraform.evaluator.operators import surely_differ
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import NULL, STRING, Value, known

MERGED = ("source_policy_documents", "override_policy_documents")

_VERSION = "2012-10-17"
_ARGUMENTS = {*MERGED, "version", "policy_id", "statement"}
_SETS = {"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource"}
_PRINCIPALS = {"principals": "Principal", "not_principals": "NotPrincipal"}
_MOST_DOCUMENTS = 50


def policy_json(given: Mapping[str, Value]) -> Value | None:
    """None where the code does not show which statements there are, or where the plan will not know them."""
    used = {name: value for name, value in given.items() if value.data is not None}
    whole = known(used)
    if used.keys() - _ARGUMENTS or whole.summary.is_new or whole.size > MOST_CLAUSES:
        return None
    try:
        sources, overrides = (_documents(used.get(name, NULL)) for name in MERGED)
        return _as_term(_merged([*sources, _own(used), *overrides]))
    except UnreadableError:
        return None


def _as_term(policy: Policy) -> Value:
    """The order of statements and of a condition's values is in the text. No other order is."""

    def place(clause: Clause) -> list[bytes]:
        return [one.digest for one in (clause[:3] if clause[0].data == "Condition" else clause)]

    ordered = known([sorted(one, key=place) for one in (policy.heading, *policy.statements)])
    return term("policy", ordered, type=STRING, is_set=True, may_fail=False, policy=policy)


def _documents(listed: Value) -> list[Policy]:
    match listed.term and (listed.term.operation, *listed.term.operands):
        case "compact", Value(data=tuple()) as inner:
            return _documents(inner)
        case "distinct", Value(data=tuple(texts)) if len(texts) <= _MOST_DOCUMENTS:
            found = _documents(known(texts))
            if all(one.surely_differs_from(other) for one, other in combinations(found, 2)):
                return found
    if listed.term or not isinstance(listed.data, tuple | None):
        raise UnreadableError
    return [read_policy(text) for text in listed.children if text.data not in (None, "")]


def _distinct(values: Iterable[Value]) -> Iterable[Value]:
    return {one.digest: one for one in values}.values()


def _own(given: Mapping[str, Value]) -> Policy:
    heading = (
        *clauses((known("Version"),), given.get("version", known(_VERSION))),
        *clauses((known("Id"),), given.get("policy_id", NULL)),
    )
    return Policy(heading, tuple(tuple(_statement(one)) for one in _bodies(given.get("statement", NULL))))


def _bodies(blocks: Value, *, is_set: bool = False) -> Iterator[dict[str, Value]]:
    if blocks.data is not None and blocks.type is not BLOCKS:
        raise UnreadableError
    for block in sorted(_distinct(blocks.children), key=lambda one: one.digest) if is_set else blocks.children:
        if not isinstance(block.data, dict) or REPEATS in block.data:
            raise UnreadableError
        yield {name: one for name, one in block.data.items() if one.data is not None}


def _statement(body: Mapping[str, Value]) -> Iterator[Clause]:
    if body.keys() - {"sid", "effect", "condition", *_SETS, *_PRINCIPALS}:
        raise UnreadableError
    yield from clauses((known("Sid"),), body.get("sid", NULL))
    yield from clauses((known("Effect"),), body.get("effect", known("Allow")))
    for name, key in _SETS.items():
        found = clauses((known(key),), _as_set(body.get(name, NULL)))
        yield from found if name.endswith("actions") else map(_with_variables, found)
    for name, key in _PRINCIPALS.items():
        for one in _bodies(body.get(name, NULL), is_set=True):
            keys = known(key), one.get("type", NULL)
            yield from map(_with_variables, clauses(keys, _as_set(one.get("identifiers", NULL))))
    for one in _bodies(body.get("condition", NULL), is_set=True):
        above = known("Condition"), one.get("test", NULL), one.get("variable", NULL)
        yield from map(_with_variables, clauses(above, one.get("values", NULL)))


def _as_set(values: Value) -> Value:
    return known([*_distinct(values.data)]) if isinstance(values.data, tuple) else values


def _with_variables(clause: Clause) -> Clause:
    """`&{aws:username}` is the provider's way to write `${aws:username}`."""
    return *clause[:-1], replaced(clause[-1], "&{", known("${"))


def _merged(documents: list[Policy]) -> Policy:
    """The highest version and the last id win, and a statement takes the place of an earlier one with its sid."""
    headings = [clause for one in documents for clause in one.heading]
    if not all(value.is_known for _, value in headings):
        raise UnreadableError
    versions = sorted((one for one in headings if one[0].data == "Version"), key=lambda one: str(one[1].data))
    ids = [one for one in headings if one[0].data == "Id"]
    statements: list[Clauses] = []
    sids: dict[int, Value] = {}
    for statement in (one for document in documents for one in document.statements):
        sid = next((clause[1] for clause in statement if clause[0].data == "Sid"), None)
        at = next((at for at, other in sids.items() if _is_same_sid(sid, other)), None) if sid else None
        at = len(statements) if at is None else at
        statements[at : at + 1] = [statement]
        sids |= {at: sid} if sid else {}
    if sum(map(len, statements)) > MOST_CLAUSES:
        raise UnreadableError
    return Policy((*versions[-1:], *ids[-1:]), tuple(statements))


def _is_same_sid(one: Value, other: Value) -> bool:
    if one.is_known and other.is_known:
        return one.data == other.data
    if one.digest == other.digest and one.term and one.term.is_set:
        return True
    if surely_differ(one, other):
        return False
    raise UnreadableError


NO_STATEMENTS = _as_term(_own({})).digest
