import pytest

from bot.workspaces.reads import fingerprint, reads_any
from bot.workspaces.workspace import Workspace
from tests.support.code import configuration, module_block

FILES = {
    "prod/main.tf": module_block("net", "../net", 'policy = file("policy.json")'),
    "prod/providers.tf": "../common/providers.tf",
    "common/providers.tf": "",
    "net/main.tf": 'locals { script = templatefile("${path.module}/scripts/${var.os}.sh", {}) }',
    "staging/main.tf": "",
    "root.hcl": "",
    "unit/terragrunt.hcl": 'include { path = find_in_parent_folders("root.hcl") }',
}
PROD = Workspace("prod")
WITH_FILE = Workspace("prod", var_files=("prod/eu.tfvars",))


@pytest.mark.parametrize(
    ("workspace", "path", "is_read"),
    [
        (PROD, "prod/new.tf", True),
        (PROD, "prod/.terraform.lock.hcl", True),
        (PROD, "prod/policy.json", True),
        (PROD, "prod/env/eu.tfvars", True),
        (PROD, "net/main.tf", True),
        (PROD, "net/scripts/linux.sh", True),
        (PROD, "common/providers.tf", True),
        (PROD, "prod/README.md", False),
        (PROD, "net/terraform.tfvars", False),
        (PROD, "staging/main.tf", False),
        (PROD, "staging/eu.tfvars", False),
        (WITH_FILE, "prod/eu.tfvars", True),
        (WITH_FILE, "prod/a.auto.tfvars", True),
        (WITH_FILE, "prod/us.tfvars", False),
        (Workspace("unit"), "root.hcl", True),
        (PROD, "root.hcl", False),
    ],
)
def test_only_a_file_that_the_workspace_reads_changes_its_fingerprint(workspace, path, is_read):
    before, after = configuration(FILES), configuration(FILES | {path: "# changed"})
    assert reads_any(before, workspace, [path]) is is_read
    assert (fingerprint(before, workspace) != fingerprint(after, workspace)) is is_read
