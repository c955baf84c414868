"""A module that needs a later Terraform or provider than its caller allows."""

import pytest

from bot.forecast.forecast import forecast
from bot.workspaces.workspace import Workspace
from tests.support.small_modules import Registry, block, call, code, queue


def settings(terraform, aws, name="aws"):
    providers = block("required_providers", f'{name} = {{ source = "hashicorp/aws", version = "{aws}" }}')
    return block("terraform", f'required_version = "{terraform}"', providers)


def lock(version):
    return block('provider "registry.terraform.io/hashicorp/aws"', f'version = "{version}"')


def notes(workspaces, old=(">= 1.0", ">= 5.0")):
    """Of each directory, which has a call and these files."""
    registry = Registry({"m 1.0.0": settings(*old) + queue(), "m 2.0.0": settings(">= 1.5", ">= 5.30") + queue()})
    files = {f"{at}/{name}": text for at, own in workspaces.items() for name, text in own.items()}
    sides = [code(files | {f"{at}/main.tf": call(one) for at in workspaces}) for one in ("1.0.0", "2.0.0")]
    return {at: " ".join(forecast(*sides, Workspace(at), registry).not_evaluated) for at in workspaces}


def test_each_workspace_is_told_of_its_own_conflicts_only():
    found = notes(
        {
            "fine": {"v.tf": settings("~> 1.0", "~> 5.0"), ".terraform.lock.hcl": lock("5.30.0")},
            "locked": {"v.tf": settings("~> 1.0", "~> 5.0"), ".terraform.lock.hcl": lock("5.29.0")},
            "pinned": {"v.tf": settings("~> 1.4.0", "~> 5.29.0", name="amazon")},
            "unreadable": {".terraform.lock.hcl": "<<<<<<< HEAD\n{"},
        }
    )
    assert found["fine"] == found["unreadable"] == ""
    assert "needs `aws` 5.30.0 or later, but the lock file has 5.29.0" in found["locked"]
    assert "needs `terraform` 1.5.0 or later, but `v.tf` holds it to `~> 1.4.0`" in found["pinned"]
    assert "needs `amazon` 5.30.0 or later" in found["pinned"]


@pytest.mark.parametrize(("old", "is_said"), [(">= 5.30", False), (">= 5.29", True)])
def test_only_a_floor_that_the_change_raises_is_named(old, is_said):
    assert bool(notes({"a": {".terraform.lock.hcl": lock("5.29.0")}}, (">= 1.5", old))["a"]) == is_said
