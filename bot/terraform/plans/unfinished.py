"""A run that was begun and shows no plan, because the text ends first. The plans before it look whole."""

import re
from collections.abc import Callable, Mapping

from bot.terraform.plans.cleaning import LARGE
from bot.terraform.plans.run import ADDRESS, Run

_PROMPT = r"(?:(?:[$+>]{1,4}|[=-]{1,4}>)\ ?|\[command\]|(?:\#\#\[group\])?Run(?:ning)?:?\ )"
_BEGINNING = re.compile(
    rf"""\n\ *+(?:
        (?P<ready>(?:Terraform|OpenTofu|HCP\ Terraform|Terraform\ Cloud)\ has\ been\ successfully\ initialized)
      | (?P<init>(?:Initializing|Upgrading)
          \ (?:the\ backend|modules|provider\ plugins|HCP\ Terraform|Terraform\ Cloud))
      | Initializing[\ \w]{{0,20}}+\s*+\Z
      | Acquiring\ state\ lock | Running\ plan\ in\  | Preparing\ the\ remote\ plan | Refreshing\ Terraform\ state
      | (?:Created\ and\ s|S)witched\ to\ workspace\ "
      | {ADDRESS}:\ (?:Reading\.|Refr|Preparing\ import)
      | (?:Terraform|OpenTofu)\ (?:used\ t|will\ perform\ the\ f)
      | (?P<command>{_PROMPT}[\w./-]{{0,200}}?\b(?:terraform|tofu|terragrunt)
          (?:\ (?:-\S++|run(?:-all)?)){{0,8}}\ (?:init|plan)\b)
      | \{{\s*+"(?:[@a-z_]++"?)?\s*+\Z
    )""",
    re.VERBOSE,
)
_RESULT = re.compile(r'Plan: +\d|No changes\. |complete! Resources|You can apply this plan|"(?:planned_values|@level)"')
_UNIT = re.compile(r"\[(?:\./)?([^\[\]\n]++)\]")


def ends_in_a_new_run(text: str, read: Callable[[str], list[Run]], *, is_finished: bool) -> bool:
    """Whether `read` finds nothing from the last sign of a run's beginning on."""
    last = _last_beginning(text)
    return last is not None and not read(text[last.start() :]) and not (is_finished and _is_out_of_order(text))


def _is_out_of_order(text: str) -> bool:
    """Whether what follows the plans is their own `init` or command line, as when a script posts stderr last.

    A script that showed these for a later run would have shown them for the first too.
    """
    end = _end_of_plans(text)
    signs = [(sign.start() >= end, sign.lastgroup) for sign in _BEGINNING.finditer(f"\n{text[-LARGE:]}")]
    earlier, later = ({kind for is_later, kind in signs if is_later == side} for side in (False, True))
    is_whole = later in ({"command"}, {"init", "ready"}, {"command", "init", "ready"}, {"ready"})
    return len(text) <= LARGE and is_whole and earlier.isdisjoint(later)


def cut_units(silent: Mapping[str | None, str], whole: str) -> list[str | None]:
    """Which of the units that show no run were cut off. Terragrunt also initialises one only to read its outputs."""
    end = _RESULT.split(whole[-LARGE:])[-1]
    active = set(_UNIT.findall(end))
    begun = ((unit, last) for unit, own in silent.items() if (last := _last_beginning(own)))
    return [unit for unit, last in begun if (unit in active or not last["ready"] if unit else _BEGINNING.search(end))]


def _last_beginning(text: str) -> re.Match[str] | None:
    return next(reversed(list(_BEGINNING.finditer(text, _end_of_plans(text)))), None)


def _end_of_plans(text: str) -> int:
    return max(0, len(text) - LARGE, *(text.rfind(words) for words in ("\nPlan: ", "\nNo changes. ")))
