"""Comments as each tool frames them. `output` is Terraform's own."""

import json

ACTIONS = "github-actions[bot]"


def atlantis_projects(command, outputs):
    """By project and directory. An output of None is hidden, as with --hide-unchanged-plan-comments."""
    names = [f"project: `{project}` dir: `{directory}` workspace: `default`" for project, directory in outputs]
    roster = "".join(f"1. {name}\n" for name in names)
    shown = [(name, output) for name, output in zip(names, outputs.values(), strict=True) if output]
    sections = "".join(f"### {n}. {name}\n```diff\n{text}\n```\n---\n" for n, (name, text) in enumerate(shown, 1))
    return f"Ran {command} for {len(outputs)} projects:\n\n{roster}---\n\n{sections}"


def atlantis_locked(directory):
    failure = "**Plan Failed**: This project is currently locked by an unapplied plan from pull #9."
    return f"Ran Plan for dir: `{directory}` workspace: `default`\n\n{failure}\n"


def digger(*reports):
    """Each report is a title, a project and an output."""
    folds = "".join(
        f"  <details><summary>{title} for <b>{project}</b></summary>\n\n```terraform\n{output}\n```\n</details>\n"
        for title, project, output in reports
    )
    return f"<details ><summary>Digger run report at 2025-11-21 10:00:00 (UTC)</summary>\n{folds}</details>"


def dflook(directory, output, status=":memo: Plan generated", var_file=None):
    marker = json.dumps({"workspace": "default", "plan_text_format": "diff"})
    settings = f"\nWith var files: `{var_file}`" if var_file else ""
    return (
        f"<!-- dflook/terraform-github-actions {marker} -->\nTerraform plan in __{directory}__{settings}\n"
        f"<details>\n<summary>Plan</summary>\n\n```diff\n{output}\n```\n</details>\n\n"
        f"{status} in [Deploy #1](https://ci.example.com/runs/1)"
    )


def tf_via_pr(command, directory, output, flags=""):
    summary = output.strip().splitlines()[-1] if command == "apply" else "View output"
    return (
        f"```fish\nterraform {command} -chdir={directory}{flags}\n```\n\n"
        f"<details><summary>{summary}</summary>\n\n```hcl\n{output}\n```\n</details>\n\n"
        f"<!-- terraform-1-{'0' * 32}.tfplan -->"
    )


def tfcmt(command, commit, target, output):
    marker = json.dumps({"Command": command, "Program": "tfcmt", "SHA1": commit, "Target": target})
    title = "Plan Result" if command == "plan" else ":white_check_mark: Apply Succeeded"
    body = f"<details><summary>Change Result (Click me)</summary>\n\n```hcl\n{output}\n```\n</details>"
    return f"## {title} ({target})\n\n{body}\n<!-- github-comment: {marker} -->"


def terrateam(command, directory, output=None):
    shown = f"```diff\n{output}\n```" if output else "No output shown due to comment size."
    return (
        f"## Terrateam {command} Output :thumbsup:\n\n## {directory} | default | Success :thumbsup:\n"
        f"**Dir**: {directory}\n**Workspace**: default\n**Success**: :thumbsup:\n\n{shown}\n"
    )


def borchero(commit, deleted=()):
    totals = f"Resource Changes: 0 to create, 0 to update, 0 to re-create, {len(deleted)} to delete."
    folds = "".join(f"<details><summary><code>{address}</code></summary>\n\n</details>\n" for address in deleted)
    changes = f"**→ {totals}**\n\n### 🗑️ Delete\n{folds}" if deleted else "**→ No Resource Changes!**\n"
    return f"## 📝 Terraform Plan\n\n{changes}\n_Triggered by @author, Commit: `{commit}`_"


def snippet(output):
    return (
        f"#### Terraform Plan 📖`success`\n\n<details><summary>Show Plan</summary>\n\n"
        f"```\n{output}\n```\n\n</details>\n\n"
        "*Pusher: @author, Action: `pull_request`, Working Directory: ``, Workflow: `Terraform`*"
    )


def quoted(text, marks="> "):
    """As a forge's "Quote reply" writes it."""
    return "\n".join(f"{marks}{line}".rstrip() for line in text.split("\n"))
