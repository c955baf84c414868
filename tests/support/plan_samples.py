"""Small plans, written as Terraform prints them, and short ways to read them."""

import json

from bot.posts.reading import read_file
from tests.support.places import LAB

OPENING = """\
Terraform used the selected providers to generate the following execution
plan. Resource actions are indicated with the following symbols:
  - destroy

Terraform will perform the following actions:

"""
DESTROY = """\
  # aws_db_instance.main will be destroyed
  # (because aws_db_instance.main is not in configuration)
  - resource "aws_db_instance" "main" {
      - password = "FAKE-PASSWORD" -> null
    }

"""
NO_CHANGES = "No changes. Your infrastructure matches the configuration.\n"
APPLIED = "aws_db_instance.main: Destroying... [id=db]\n\nApply complete! Resources: 0 added, 0 changed, 1 destroyed.\n"
TARGETING = "\nWarning: Resource targeting is in effect\n\nYou are creating a plan with the -target option.\n"


def summary(add=0, change=0, destroy=0):
    return f"Plan: {add} to add, {change} to change, {destroy} to destroy.\n"


PLAN = OPENING + DESTROY + summary(destroy=1)


def with_value(value):
    """A plan that creates one resource, which holds `value`, and then destroys the database."""
    lines = "".join(f"            {line}\n" for line in value.split("\n"))
    block = f'  + resource "terraform_data" "note" {{\n      + input = <<-EOT\n{lines}        EOT\n    }}\n\n'
    return f"{OPENING}  # terraform_data.note will be created\n{block}{DESTROY}{summary(add=1, destroy=1)}"


def lab_file(scenario, name="plan.txt"):
    return (LAB / "plans" / scenario / name).read_text()


def post_of(content):
    if isinstance(content, dict):
        content = json.dumps(content)
    return read_file(content.encode() if isinstance(content, str) else content, "plan")


def plan_of(content):
    (posted,) = post_of(content).plans
    return posted.plan


def destroyed(plan):
    return [change.address for change in plan.changes if change.destroys]


def gap_kinds(plan):
    return {gap.kind for gap in plan.gaps}


def atlantis_parts(plan, count):
    """The comments in which Atlantis would post a plan that is too long for one."""
    size = len(plan) // count + 1
    opening = "<details><summary>Show Output</summary>\n\n```diff\n"
    closing = "\n```\n</details>\n"
    continues = "\n<br>\n\n**Warning**: Output length greater than max comment size. Continued in next comment."
    return [
        ("Continued plan output from previous comment.\n" if at else "Ran Plan for dir: `.` workspace: `default`\n\n")
        + f"{opening}{plan[at * size : (at + 1) * size]}{closing}"
        + (continues if at < count - 1 else "")
        for at in range(count)
    ]
