"""The inputs that a call has to set before another input does anything."""

from bot.drafting.fields import Field
from bot.drafting.flow import INSTANCES, Flow, Supposing
from bot.terraform.evaluator.plain import is_known

_MOST_SWITCHES = 12


def switches_of(field: Field, call: Field, supposing: Supposing) -> list[Field]:
    """While all of them have their defaults, the field reaches nothing. Empty if any call may feel it."""

    def leaves_it_idle(switches: list[Field]) -> bool:
        return not reaches(supposing({str(one): one.default for one in switches}), field)

    found = [one for one in _candidates(field, call) if _keeps_a_resource(supposing({str(one): one.default}))]
    if not found or not leaves_it_idle(found):
        return []
    for one in list(found):
        if (rest := [each for each in found if each is not one]) and leaves_it_idle(rest):
            found = rest
    return found


def _candidates(field: Field, call: Field) -> list[Field]:
    """Those that decide something where the field is used. The one that decides most comes first."""
    used = {(use.resource, use.argument) for part in field.walk() for use in part.uses}
    places = {(resource, argument[:depth]) for resource, argument in used for depth in range(1, len(argument) + 1)}
    places |= {(resource, INSTANCES) for resource, _ in used}
    found = [
        one
        for one in call.keys
        if one.path[0] != field.path[0] and is_known(one.default)
        if any(use.role in ("switch", "negated") and (use.resource, use.argument) in places for use in one.uses)
    ]
    return sorted(found, key=lambda one: -len(one.uses))[-_MOST_SWITCHES:]


def _keeps_a_resource(flow: Flow) -> bool:
    """A flag that switches the whole module on says nothing about one input."""
    return any(one.may_exist and one.address.mode == "managed" for one in flow.resources.values())


def reaches(flow: Flow, field: Field) -> bool:
    arguments = (value for one in flow.resources.values() if one.may_exist for value in one.arguments.values())
    return any(one.source[0] == field.path[0] for value in (*arguments, *flow.outputs.values()) for one in value)
