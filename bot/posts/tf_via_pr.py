"""TF-via-PR: the command, a list of headers and then the output, in one comment that it edits."""

import re

from bot.posts.model import Post
from bot.posts.sections import applies_in, directory, plans_in, state_label, stated_counts, unfenced, with_outline
from bot.terraform.plans.model import Change
from bot.terraform.plans.run import ERRORED, REFRESH_ONLY, TARGETED
from bot.terraform.plans.text import read_text
from bot.workspaces.workspace import Target

_MARKER = re.compile(r"\n<!-- (?:terraform|tofu)-\d+-[0-9a-f]{32}\.tfplan -->")
_COMMAND = re.compile(r"\n```fish *+\n(?:terraform|tofu) (?P<verb>\w+)(?P<flags>[^`]{0,4000})\n```")
_FLAG = re.compile(r"""(?<!\S)--?([a-z-]+)(?:=("[^"]*"|'[^']*'|\S*))?""")
_LIST = re.compile(r"\n<details[^>\n]*+><summary>Diff of \d+ change(?:(?!\n</details>).)*+", re.DOTALL)
_LIST_MARKER = re.compile(r"\n[-+!~] (?=\S)")
_APPLIED = re.compile(r"\n<details[^>\n]*+><summary>Apply complete!")
_FAILED = re.compile(r"\n<details[^>\n]*+><summary>(?:│ )?Error: ")


def read(text: str) -> Post | None:
    command = _COMMAND.search(text)
    if not _MARKER.search(text) and not (command and "(view log)" in text):
        return None
    given = [(name, value.strip("\"'")) for name, value in _FLAG.findall(command["flags"] if command else "")]
    flags = {name: value for name, value in given if value != "false"}
    target = _target(given)
    # It posts the output of `show`, which says nothing of -target.
    signs = {TARGETED: "target" in flags or "exclude" in flags, REFRESH_ONLY: "refresh-only" in flags}
    gaps = [gap for gap, seen in signs.items() if seen]
    output = _LIST.sub("", text[command.end() :] if command else text)
    failed = _FAILED.search(output) is not None
    applied = _APPLIED.search(output) is not None
    if applied or (command and command["verb"] == "apply"):
        ok = False if failed else applied or None
        applies = applies_in(output, target, ok=ok, full=not gaps and "destroy" not in flags)
        return Post("tf-via-pr", applies=tuple(applies), edits="replace")
    plans = plans_in(output, target, [*gaps, ERRORED] if failed else gaps)
    counts, listed = stated_counts(unfenced(output)), _listed(text)
    return Post("tf-via-pr", tuple(with_outline(plans, counts, listed)), edits="replace")


def _target(flags: list[tuple[str, str]]) -> Target:
    place, workspace = dict(flags).get("chdir"), dict(flags).get("workspace") or None
    if not place:
        return Target(name=workspace)
    backend, var_files = ([value for name, value in flags if name == one] for one in ("backend-config", "var-file"))
    return Target(directory(place), workspace, label=state_label(workspace, backend, var_files))


def _listed(text: str) -> list[Change]:
    found = _LIST.search(text)
    runs = read_text(_LIST_MARKER.sub("\n# ", found[0])) if found else []
    return [change for run in runs if run.plan for change in run.plan.changes]
