"""Whether Atlantis and Digger, which apply before the merge, would apply a plan that Stopbox has stopped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from bot.forges.model import Diagnosis
from bot.report.wording import names
from bot.terraform.configuration import Configuration
from bot.workflows.diagnosis.gating import BLOCKS_THE_APPLY, before_the_apply, commands_of, is_gate, mapping, sequence
from bot.workspaces.declared import read_settings

Guard = Literal["step", "mergeable", "unknown", "none"]

_ATLANTIS_MEND = (
    "Set `apply_requirements: [mergeable]`, or run `stopbox gate` before the workflow's `apply` step. "
    "Atlantis's server-side repository file is the best place, since a pull request cannot change it."
)
_DIGGER_MEND = "Keep `mergeable` in `apply_requirements` and remove `skip_merge_check`, or run `stopbox gate` first."


def of_atlantis(config: Configuration, merge_is_blocked: bool | None) -> Iterator[Diagnosis]:
    if document := read_settings(config, "atlantis.yaml", "atlantis.yml"):
        guards = [(name, _atlantis_guard(*parts)) for name, *parts in _projects(mapping(document.plain()))]
        yield from _diagnoses(document.file, guards, merge_is_blocked, _ATLANTIS_MEND)


def of_digger(config: Configuration, merge_is_blocked: bool | None) -> Iterator[Diagnosis]:
    if document := read_settings(config, "digger.yml", "digger.yaml"):
        guards = [(name, _digger_guard(*parts)) for name, *parts in _projects(mapping(document.plain()))]
        yield from _diagnoses(document.file, guards, merge_is_blocked, _DIGGER_MEND)


def _projects(file: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each project's name, settings and workflow. A file that lists none leaves them to be generated."""
    for project in map(mapping, sequence(file.get("projects")) or [{"name": "every project"}]):
        workflow = mapping(file.get("workflows")).get(str(project.get("workflow") or "default"))
        yield str(project.get("name") or project.get("dir") or "."), project, mapping(workflow)


def _atlantis_guard(project: dict[str, Any], workflow: dict[str, Any]) -> Guard:
    requirements = project.get("apply_requirements")
    if _has_gate(workflow):
        return "step"
    if "mergeable" in sequence(requirements):
        return "mergeable"
    left_to_the_server = requirements is None or (project.get("workflow") and not workflow)
    return "unknown" if left_to_the_server else "none"


def _digger_guard(project: dict[str, Any], workflow: dict[str, Any]) -> Guard:
    if _has_gate(workflow):
        return "step"
    skipped = mapping(workflow.get("workflow_configuration")).get("skip_merge_check")
    return (
        "mergeable"
        if "mergeable" in sequence(project.get("apply_requirements", "mergeable")) and not skipped
        else "none"
    )


def _has_gate(workflow: dict[str, Any]) -> bool:
    steps = [step for stage in ("plan", "apply") for step in sequence(mapping(workflow.get(stage)).get("steps"))]
    commands = [command for step in steps for command in _commands(step)]
    return any(map(is_gate, before_the_apply(commands)))


def _commands(step: Any) -> list[str]:
    if step == "apply" or "apply" in mapping(step):
        return ["terraform apply"]
    run = mapping(step).get("run")
    return commands_of(mapping(run).get("command", run))


def _diagnoses(
    file: str, guards: Iterable[tuple[str, Guard]], merge_is_blocked: bool | None, mend: str
) -> Iterator[Diagnosis]:
    projects: dict[Guard, list[str]] = defaultdict(list)
    for name, guard in guards:
        projects[guard].append(name)
    for guard, own in projects.items():
        ok, detail, own_mend = _meaning(guard, merge_is_blocked, mend)
        yield Diagnosis(BLOCKS_THE_APPLY, ok, f"{file}, for {names(list(dict.fromkeys(own)))}: {detail}", own_mend)


def _meaning(guard: Guard, merge_is_blocked: bool | None, mend: str) -> tuple[bool | None, str, str]:
    match guard:
        case "step":
            return True, "the workflow runs Stopbox before the apply.", ""
        case "mergeable" if merge_is_blocked:
            return True, "only what is mergeable is applied.", ""
        case "mergeable":
            doubt = "may not block" if merge_is_blocked is None else "does not block"
            return merge_is_blocked, f"what is mergeable is applied, and a stop {doubt} the merge.", "Mend that first."
        case "unknown":
            return None, "nothing in the file stops the apply, though the server's own configuration may.", mend
        case "none":
            return False, "a pull request with a failed check can be applied.", mend
