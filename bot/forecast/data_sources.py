"""A data source is a term over its arguments, whatever its address. A policy document is one over its statements."""

from collections.abc import Mapping

from bot.forecast.arguments import BLOCKS, META_ARGUMENTS, Context, arguments
from bot.forecast.attributes import is_never_empty, one_name_for
from bot.forecast.differences import without_blanks
from bot.forecast.policy_documents import MERGED, NO_STATEMENTS, policy_json
from bot.terraform.evaluator.scopes import ModuleScope
from bot.terraform.evaluator.terms import term, with_facts
from bot.terraform.evaluator.values import NULL, Value, known
from bot.terraform.resources import Resource

_POLICY = "aws_iam_policy_document"
_ARCHIVE = "archive_file"
_ARCHIVED = ("source_dir", "source_file")


def data_source(block: Resource, context: Context) -> Value:
    given = arguments(block.body, context, META_ARGUMENTS)
    provider = block.body.get("provider")
    if block.type == _POLICY:
        given, provider = _without_empty_policies(given), None
    if block.type == _ARCHIVE and isinstance(context.scope, ModuleScope):
        packed = (context.scope.hashes_under(given[name]) for name in _ARCHIVED if name in given)
        given = given | {"\0files": known([*packed])}
    whole = term("data", block.type, provider.text if provider else "", without_blanks(known(given)), may_fail=False)
    policy = policy_json(given) if block.type == _POLICY else None

    def attribute(name: str) -> Value:
        own = given.get(name := one_name_for(block.type, name), NULL)
        if own.data is not None and own.type is not BLOCKS:
            return own
        text = f"data.{block.type}.{block.name}.{name}"
        if policy and name == "json":
            return with_facts(policy, text=text).made_of(whole)
        return term("[]", whole, name, is_set=is_never_empty(name), text=text)

    return with_facts(whole, is_set=True, attributes=attribute)


def _without_empty_policies(given: Mapping[str, Value]) -> dict[str, Value]:
    """Modules merge a document for each feature, and that of a feature which is off has no statement."""
    return {
        name: known([one for one in value.data if one.digest != NO_STATEMENTS]).within(value)
        if name in MERGED and isinstance(value.data, tuple)
        else value
        for name, value in given.items()
    }
