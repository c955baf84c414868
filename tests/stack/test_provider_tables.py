"""The shipped tables against the real AWS provider."""

import pytest

from bot.terraform.providers.resource_types import resource_type
from tests.support.places import TOOLS

pytestmark = pytest.mark.stack

TYPES = [
    "aws_ebs_volume",
    "aws_eks_cluster",
    "aws_iam_role",
    "aws_security_group",
    "aws_ssm_parameter",
    "aws_vpc_security_group_ingress_rule",
]


def test_measuring_again_gives_the_shipped_table():
    # The quick suite collects this file without the stack's packages.
    from scripts.providers.conditional import with_conditional
    from scripts.providers.measuring import measure
    from scripts.providers.offline import INHERITED, running

    [program] = TOOLS.glob("plugins/*/hashicorp/aws/*/*/terraform-provider-aws*")
    with running("aws", program) as plugin:
        measured = with_conditional(plugin, {name: measure(plugin, name, INHERITED["aws"])[0] for name in TYPES})
    assert measured == {name: resource_type(name) for name in TYPES}
