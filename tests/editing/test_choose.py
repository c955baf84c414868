import pytest

from tests.support.migrating import RUNTIME, SENSOR, migrated, upwind, widget, widget_book

CALL = upwind("secret_arn = var.arn")


def providers(constraint):
    entry = f'cloud = {{ source = "hashicorp/aws", version = "{constraint}" }}'
    return f"terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n"


def test_a_literal_credential_is_named_and_masked():
    outcome = migrated(upwind('upwind_client_id = var.id\nupwind_client_secret = "FAKE-SECRET"'))
    (warning,) = outcome.warnings
    assert warning.startswith("`credentials.client_secret` holds a literal credential")
    assert "FAKE" not in warning + outcome.result.calls[0].masked_call
    assert '"FAKE-SECRET"' in outcome.text


@pytest.mark.parametrize(
    ("constraint", "warns"), [("~> 5.0", True), ("< 6", True), (">= 5.0", False), ("~> 6.2", False)]
)
def test_a_provider_constraint_below_the_floor(constraint, warns):
    warnings = migrated({"main.tf": CALL, "versions.tf": providers(constraint)}).warnings
    assert [("`versions.tf:3`" in each, "init -upgrade" in each) for each in warnings] == [(True, True)] * warns


def test_a_lock_file_below_the_floor_in_a_root_that_reaches_the_call():
    lock = 'provider "registry.terraform.io/hashicorp/aws" {\n  version = "5.100.0"\n}\n'
    files = {"lib/main.tf": CALL, "prod/main.tf": 'module "a" { source = "../lib" }', "prod/.terraform.lock.hcl": lock}
    (warning,) = migrated(files).warnings
    assert "Run `terraform init -upgrade` in `prod`" in warning


def test_a_floor_counts_only_from_its_version_on():
    book = widget_book('requires: [{terraform: "1.5", since: "2.1"}, {terraform: "1.9", since: "2.4"}]')
    (warning,) = migrated(widget() + 'terraform { required_version = "~> 1.3.0" }', book).warnings
    assert "needs 1.5.0 or later" in warning


def test_a_block_that_targets_the_nested_module():
    block = "moved {\n  from = module.upwind.aws_iam_role.upwind_sensor[0]\n  to = module.upwind.module.iam[0].a.b\n}\n"
    (warning,) = migrated({"main.tf": CALL, "moved.tf": block}).warnings
    assert "`moved.tf:1` targets `module.iam`" in warning


def test_a_feature_switched_on_in_the_same_change():
    body = "secret_arn = var.arn\ncluster_manager_service_discovery = { use_internal_lb = true }"
    (warning,) = migrated(upwind(body)).warnings
    assert "internal load balancer" in warning


def test_a_units_moved_tf_would_overwrite_the_modules():
    unit = f'terraform {{ source = "{SENSOR}" }}\ninputs = {{ secret_arn = "arn:x" }}\n'
    (warning,) = migrated({"terragrunt.hcl": unit, "moved.tf": ""}).warnings
    assert "over the module's own" in warning


def test_a_bumped_call_that_two_recipes_fit():
    (warning,) = migrated(upwind("upwind_client_id = var.a\nupwind_client_secret = var.b", RUNTIME)).warnings
    assert "also fit `upwind-ecs-fargate-to-runtime`" in warning


def test_a_setting_that_only_sounds_like_a_credential():
    assert migrated(widget('http_tokens = "required"'), widget_book()).warnings == []


def test_a_query_that_pins_the_old_archive():
    (warning,) = migrated(CALL.replace(".tar.gz", ".tar.gz?checksum=sha256:0a")).warnings
    assert "pins the old archive" in warning
