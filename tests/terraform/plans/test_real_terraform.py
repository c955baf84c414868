"""Awkward values and keys, as Terraform itself prints them in each format."""

import json
import subprocess

import pytest
from msgspec.structs import replace

from tests.support.places import tool
from tests.support.plan_samples import NO_CHANGES, PLAN, gap_kinds, plan_of, post_of

pytestmark = pytest.mark.stack

CODE = """
variable "text" {}
variable "keys" { type = set(string) }
resource "terraform_data" "note" {
  input            = { plain = var.text, list = [var.text], json = jsonencode({ text = var.text }) }
  triggers_replace = var.text
}
resource "terraform_data" "keyed" { for_each = var.keys }
output "note" { value = var.text }
"""
LOOKALIKE = f"EOT\n    }}\n{PLAN}x\r{NO_CHANGES}y = <<-EOT\n```\nError: Cycle\nFAKE-SECRET"
KEYS = ['a "b" will be created', "tab\there", "é─${x}", "two\nlines"]


def test_every_format_agrees(tmp_path):
    def terraform(*arguments):
        return subprocess.run([tool("terraform"), *arguments], cwd=tmp_path, check=True, capture_output=True).stdout

    def set_variables(text, keys):
        (tmp_path / "terraform.tfvars.json").write_text(json.dumps({"text": text, "keys": keys}))

    (tmp_path / "main.tf").write_text(CODE)
    set_variables(LOOKALIKE, KEYS)
    applied = post_of(terraform("apply", "-auto-approve"))
    assert [(result.ok, result.full) for result in applied.applies] == [(True, True)]
    assert [(len(posted.plan.changes), posted.plan.gaps) for posted in applied.plans] == [(5, ())]

    set_variables(f"first\n{LOOKALIKE}", [])
    text, stream = plan_of(terraform("plan", "-out=saved")), plan_of(terraform("plan", "-json"))
    shown = plan_of(terraform("show", "-json", "saved"))
    # Terraform's text does not mark a multi-line value of dynamic type as forcing the replacement.
    assert set(text.changes) == {replace(change, forced_by=()) for change in shown.changes}
    assert {change.address for change in stream.changes} == {change.address for change in shown.changes}
    assert {change.parsed.key for change in text.changes if change.destroys} == {None, *KEYS}
    assert text.gaps == stream.gaps == shown.gaps == ()

    for form in ("-no-color", "-json"):
        assert gap_kinds(plan_of(terraform("plan", form, "-target=terraform_data.note"))) == {"targeted"}
    terraform("plan", "-refresh-only", "-out=saved")
    assert gap_kinds(plan_of(terraform("show", "-json", "saved"))) == {"refresh-only"}
