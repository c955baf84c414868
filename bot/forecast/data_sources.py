"""A data source is a term over its arguments, whatever its address."""

from collections.abc import Mapping

from bot.forecast.arguments import BLOCKS, META_ARGUMENTS, Context, arguments
from bot.forecast.attributes import is_never_empty, one_name_for
from bot.forecast.differences import without_blanks
from bot.terraform.evaluator.scopes import ModuleScope
from bot.terraform.evaluator.terms import term, with_facts
from bot.terraform.evaluator.values import NULL, Value, known
from bot.terraform.resources import Resource

_POLICY = "aws_iam_policy_document"
_ARCHIVE = "archive_file"
_ARCHIVED = ("source_dir", "source_file")
_MERGED_POLICIES = ("source_policy_documents", "override_policy_documents")


def data_source(block: Resource, context: Context) -> Value:
    given = arguments(block.body, context, META_ARGUMENTS)
    provider = block.body.get("provider")
    if block.type == _POLICY:
        given, provider = _without_empty_policies(given), None
    if block.type == _ARCHIVE and isinstance(context.scope, ModuleScope):
        packed = (context.scope.hashes_under(given[name]) for name in _ARCHIVED if name in given)
        given = given | {"\0files": known([*packed])}
    whole = _term(block.type, provider.text if provider else "", given)

    def attribute(name: str) -> Value:
        own = given.get(name := one_name_for(block.type, name), NULL)
        if own.data is not None and own.type is not BLOCKS:
            return own
        text = f"data.{block.type}.{block.name}.{name}"
        return term("[]", whole, name, is_set=is_never_empty(name), text=text)

    return with_facts(whole, is_set=True, attributes=attribute)


def _term(type_name: str, provider: str, given: Mapping[str, Value]) -> Value:
    return term("data", type_name, provider, without_blanks(known(given)), may_fail=False)


def _without_empty_policies(given: Mapping[str, Value]) -> dict[str, Value]:
    """Modules merge a document for each feature, and that of a feature which is off has no statement."""
    empty = term("[]", _term(_POLICY, "", {}), "json").digest
    return {
        name: known([one for one in value.data if one.digest != empty]).within(value)
        if name in _MERGED_POLICIES and isinstance(value.data, tuple)
        else value
        for name, value in given.items()
    }
