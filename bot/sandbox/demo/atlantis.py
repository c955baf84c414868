"""Plays Atlantis: its commit statuses, and then one comment for the whole command."""

import re
from collections.abc import Mapping

from bot.sandbox.pull_request import PullRequest

_SUMMARY = re.compile(r"^(?:Plan: \d+ to add|No changes\.|Apply complete!).*", re.MULTILINE)
_INDENTED_MARKER = re.compile(r"^ {2}(?=[-+~] )", re.MULTILINE)


def plan(pull: PullRequest, outputs: Mapping[str, str]) -> None:
    """`outputs` is what Terraform printed, by directory."""
    pull.post_status("atlantis/plan", "pending", "Plan in progress...")
    _run(pull, "plan", outputs)
    pull.post_status("atlantis/plan", "success", f"{len(outputs)}/{len(outputs)} projects planned successfully.")


def apply(pull: PullRequest, directory: str, output: str) -> None:
    _run(pull, "apply", {directory: output})


def _run(pull: PullRequest, command: str, outputs: Mapping[str, str]) -> None:
    for directory, output in outputs.items():
        name = f"atlantis/{command}: {directory}/default"
        pull.post_status(name, "pending", f"{command.title()} in progress...")
        pull.post_status(name, "success", _summary(output) if command == "plan" else "Apply succeeded.")
    pull.comment(_comment(command.title(), outputs), by="atlantis")


def _comment(command: str, outputs: Mapping[str, str]) -> str:
    projects = [f"dir: `{directory}` workspace: `default`" for directory in outputs]
    results = [_result(output) for output in outputs.values()]
    if len(projects) == 1:
        return f"Ran {command} for {projects[0]}\n\n{results[0]}"
    roster = "".join(f"1. {project}\n" for project in projects)
    sections = [f"### {at + 1}. {project}\n{results[at]}\n---\n" for at, project in enumerate(projects)]
    return f"Ran {command} for {len(projects)} projects:\n\n{roster}---\n\n{''.join(sections)}"


def _result(output: str) -> str:
    shown = _INDENTED_MARKER.sub("", output.strip())
    return f"<details><summary>Show Output</summary>\n\n```diff\n{shown}\n```\n</details>\n\n{_summary(output)}\n"


def _summary(output: str) -> str:
    summary: str = _SUMMARY.findall(output)[-1]
    return summary
