import pytest

from bot.terraform.providers.resource_types import resource_type


def effect(address):
    name, _, path = address.partition(".")
    found = resource_type(name)
    return "replace" if path in found.forces else "depends" if path in found.may_force else "update"


EFFECTS = {
    "terraform_data.triggers_replace": "replace",
    "terraform_data.input": "update",
    "aws_iam_role.name": "replace",
    "aws_iam_role.assume_role_policy": "update",
    "aws_security_group.description": "replace",
    "aws_instance.root_block_device.encrypted": "replace",
    "aws_instance.root_block_device.volume_size": "update",
    "aws_instance.user_data": "depends",
    "aws_instance.instance_type": "depends",
    "aws_ebs_volume.type": "update",
    "aws_eks_cluster.encryption_config": "depends",
    "aws_rds_cluster.storage_encrypted": "replace",
    "aws_ssm_parameter.tier": "depends",
    "aws_kms_key.policy": "update",
    "aws_kms_key.region": "depends",
    "aws_vpc_security_group_ingress_rule.security_group_id": "replace",
    "google_storage_bucket.location": "replace",
    "google_storage_bucket.labels": "update",
    "google_compute_disk.size": "depends",
    "google_project_iam_member.condition": "replace",
    "google_compute_instance_template.labels": "replace",
    "azurerm_storage_account.location": "replace",
    "azurerm_storage_account.account_replication_type": "depends",
    "azurerm_subnet.address_prefixes": "update",
    "random_password.length": "replace",
    "null_resource.triggers": "replace",
}


def test_well_known_changes_have_their_effect():
    assert {address: effect(address) for address in EFFECTS} == EFFECTS


def test_a_type_tells_what_becomes_of_a_null_argument():
    group = resource_type("aws_security_group")
    assert group.defaults["description"] == "Managed by Terraform"
    assert {"name", "ingress"} <= group.computed
    assert "region" not in group.computed | group.defaults.keys()
    assert not group.keeps_zero
    assert resource_type("aws_vpc_security_group_ingress_rule").keeps_zero


def test_a_type_tells_its_shape():
    cluster = resource_type("aws_rds_cluster")
    assert "master_password" in cluster.sensitive
    assert "vpc_security_group_ids" in cluster.sets - cluster.blocks
    assert "scaling_configuration" in cluster.blocks - cluster.sets


@pytest.mark.parametrize("name", ["acme_widget", "aws_iam_rol", "aws", "", "../aws_vpc", 'aws_vpc":{', "aws_\n"])
def test_a_type_without_a_table_is_none(name):
    assert resource_type(name) is None
