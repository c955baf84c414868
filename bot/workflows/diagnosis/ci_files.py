"""Whether the jobs of GitHub Actions and GitLab CI that apply run Stopbox first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.basics.errors import InputError
from bot.basics.yaml_document import YamlDocument
from bot.forges.model import Diagnosis
from bot.terraform.tree import Tree
from bot.workflows.diagnosis.gating import (
    BLOCKS_THE_APPLY,
    before_the_apply,
    commands_of,
    is_apply,
    is_gate,
    mapping,
    mentions_gate,
    sequence,
)

_CI_FILE = re.compile(r"(?:\.github/workflows/[^/]+|\.gitlab/.+|(?:.*/)?[^/]*\.gitlab-ci)\.ya?ml")
_APPLYING_ACTION = re.compile(r"/(?:terraform|tofu)-apply@")
_DESPITE_FAILURE = re.compile(r"\b(?:always|failure|cancelled)\(\)")
_MEND = "Run `stopbox upload plan` on the plan just before the apply, and let it fail the job."


@dataclass(frozen=True)
class _Job:
    commands: list[str]
    has_gate: bool
    """A gate that surely runs, and whose failure stops what follows."""
    needs: list[str]


def paths(tree: Tree) -> list[str]:
    found = sorted(path for path in tree.files if _CI_FILE.fullmatch(path))
    tree.prefetch(found)
    return found


def of_file(tree: Tree, path: str) -> Iterator[Diagnosis]:
    data = tree.read(path)
    try:
        file = mapping(YamlDocument(data, path).plain())
    except InputError as error:
        if b"apply" in data:
            yield Diagnosis(BLOCKS_THE_APPLY, None, f"Stopbox cannot read {error}", _MEND)
        return
    on_github = path.startswith(".github/")
    entries, read = (mapping(file.get("jobs")), _github_job) if on_github else (file, _gitlab_job)
    jobs = {name: read(mapping(entry)) for name, entry in entries.items()}
    for name, job in jobs.items():
        if any(map(is_apply, job.commands)):
            yield _diagnosis(f"{path}, job `{name}`", job, jobs)


def _diagnosis(place: str, job: _Job, jobs: dict[str, _Job]) -> Diagnosis:
    if any(one.has_gate for one in _with_needed(job, jobs)):
        return Diagnosis(BLOCKS_THE_APPLY, True, f"{place}: Stopbox runs before the apply.")
    others = [command for one in jobs.values() if one is not job for command in one.commands]
    if any(map(mentions_gate, (*before_the_apply(job.commands), *others))):
        detail = f"{place}: the file runs Stopbox, but the apply may go ahead without it, or after it fails."
        return Diagnosis(BLOCKS_THE_APPLY, None, detail, _MEND)
    return Diagnosis(BLOCKS_THE_APPLY, False, f"{place}: it applies without asking Stopbox.", _MEND)


def _with_needed(job: _Job, jobs: dict[str, _Job]) -> list[_Job]:
    names = list(job.needs)
    for name in names:  # It grows as it is read.
        names += [needed for needed in (jobs[name].needs if name in jobs else ()) if needed not in names]
    return [job, *(jobs[name] for name in names if name in jobs)]


def _github_job(job: dict[str, Any]) -> _Job:
    steps = [mapping(step) for step in sequence(job.get("steps"))]
    apply = next((step for step in steps if any(map(is_apply, _step_commands(step)))), {})
    binding = [step for step in steps if step is apply or _binds(step, apply)]
    has_gate = any(map(is_gate, before_the_apply([command for step in binding for command in _step_commands(step)])))
    failure_is_ignored = _runs_after_a_failure(apply) if apply else bool(job.get("continue-on-error"))
    return _Job(
        [command for step in steps for command in _step_commands(step)],
        has_gate=has_gate and not failure_is_ignored,
        needs=[] if _runs_after_a_failure(job) else [str(name) for name in sequence(job.get("needs"))],
    )


def _binds(step: dict[str, Any], apply: dict[str, Any]) -> bool:
    """Whether the step runs whenever the apply does, and can fail the job."""
    return step.get("if") in (None, apply.get("if")) and not step.get("continue-on-error")


def _runs_after_a_failure(job_or_step: dict[str, Any]) -> bool:
    return bool(_DESPITE_FAILURE.search(str(job_or_step.get("if"))))


def _step_commands(step: dict[str, Any]) -> list[str]:
    return ["terraform apply"] if _APPLYING_ACTION.search(str(step.get("uses"))) else commands_of(step.get("run"))


def _gitlab_job(job: dict[str, Any]) -> _Job:
    commands = commands_of([job.get("before_script"), job.get("script")])
    may_fail = bool(job.get("allow_failure")) and not any(map(is_apply, commands))
    needs = [need for need in sequence(job.get("needs")) if not mapping(need).get("optional")]
    return _Job(
        commands,
        has_gate=not may_fail and any(map(is_gate, before_the_apply(commands))),
        needs=[] if job.get("when") == "always" else [str(mapping(need).get("job", need)) for need in needs],
    )
