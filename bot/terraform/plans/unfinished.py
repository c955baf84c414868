"""A run that was begun and shows no plan, because the text ends first. The plans before it look whole."""

import re
from collections.abc import Callable, Mapping

from bot.terraform.plans.cleaning import LARGE
from bot.terraform.plans.model import Gap
from bot.terraform.plans.run import ADDRESS, Run

BEGUN = Gap("cut-short", "a later run was begun, and the text ends before its plan")

_PROMPT = r"(?:(?:[$+>]{1,4}|[=-]{1,4}>)\ ?|\[command\]|(?:\#\#\[group\])?Run(?:ning)?:?\ )"
_BEGINNING = re.compile(
    rf"""\n\ *+(?:
        (?P<ready>(?:Terraform|OpenTofu|HCP\ Terraform|Terraform\ Cloud)\ has\ been\ successfully\ initialized)
      | (?:Initializing|Upgrading)\ (?:the\ backend|modules|provider\ plugins|HCP\ Terraform|Terraform\ Cloud)
      | Initializing[\ \w]{{0,20}}+\s*+\Z
      | Acquiring\ state\ lock | Running\ plan\ in\  | Preparing\ the\ remote\ plan | Refreshing\ Terraform\ state
      | (?:Created\ and\ s|S)witched\ to\ workspace\ "
      | {ADDRESS}:\ (?:Reading\.|Refr|Preparing\ import)
      | (?:Terraform|OpenTofu)\ (?:used\ t|will\ perform\ the\ f)
      | {_PROMPT}[\w./-]{{0,200}}?\b(?:terraform|tofu|terragrunt)(?:\ (?:-\S++|run(?:-all)?)){{0,8}}\ (?:init|plan)\b
      | \{{\s*+"(?:[@a-z_]++"?)?\s*+\Z
    )""",
    re.VERBOSE,
)
_RESULT = re.compile(r'Plan: +\d|No changes\. |complete! Resources|You can apply this plan|"(?:planned_values|@level)"')
_UNIT = re.compile(r"\[(?:\./)?([^\[\]\n]++)\]")


def ends_in_a_new_run(text: str, read: Callable[[str], list[Run]]) -> bool:
    """Whether `read` finds nothing from the last sign of a run's beginning on."""
    last = _last_beginning(text)
    return last is not None and not read(text[last.start() :])


def cut_units(silent: Mapping[str | None, str], whole: str) -> list[str | None]:
    """Which of the units that show no run were cut off. Terragrunt also initialises one only to read its outputs."""
    end = _RESULT.split(whole[-LARGE:])[-1]
    active = set(_UNIT.findall(end))
    begun = ((unit, last) for unit, own in silent.items() if (last := _last_beginning(own)))
    return [unit for unit, last in begun if (unit in active or not last["ready"] if unit else _BEGINNING.search(end))]


def _last_beginning(text: str) -> re.Match[str] | None:
    start = max(0, len(text) - LARGE, *(text.rfind(words) for words in ("\nPlan: ", "\nNo changes. ")))
    return next(reversed(list(_BEGINNING.finditer(text, start))), None)
