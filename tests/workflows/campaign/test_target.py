import pytest

from bot.basics.errors import InputError
from bot.terraform.sources import parse_source
from bot.workflows.campaign.target import campaign_for, is_of, is_unreleased

SPELLINGS = [
    "github.com/acme/terraform-aws-queue",
    "git@github.com:Acme/terraform-aws-queue.git",
    "git::ssh://git@github.com:22/acme/terraform-aws-queue.git",
    "git::https://user:secret@github.com/acme/terraform-aws-queue.git?ref=v1.0.0",
    "https://github.com/acme/terraform-aws-queue",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_is_one_campaign_that_finds_the_others(spelling):
    campaign = campaign_for(f"{spelling}@v2.0.0")
    assert (campaign.name, "secret" in repr(campaign)) == ("acme/terraform-aws-queue@2.0.0", False)
    for other in (*SPELLINGS, "acme/queue/aws//modules/dead-letter", "tfr:///acme/queue/aws?version=1.0.0"):
        assert is_of(parse_source(campaign.module), parse_source(other))


@pytest.mark.parametrize(
    ("source", "is_its"),
    [("m//vpc/nat", True), ("m//vpc-peering", False), ("m", False), ("m2//vpc", False)],
)
def test_a_folder_takes_in_only_what_is_below_it(source, is_its):
    module = parse_source(campaign_for("git.acme.test/infra/m//vpc@2.0.0").module)
    assert is_of(module, parse_source(f"git::https://git.acme.test/infra/{source}")) == is_its


@pytest.mark.parametrize("ref", ["main", "v2", "feature/x", "1234567", "release-2.0"])
def test_a_branch_or_a_commit_is_unreleased(ref):
    assert is_unreleased(campaign_for(f"github.com/acme/m@{ref}"))


@pytest.mark.parametrize("argument", ["git@github.com:acme/m.git", "acme/m/aws", "acme/m/aws@main", "./m@1.0.0", "m@"])
def test_a_wrong_argument_is_refused(argument):
    with pytest.raises(InputError):
        campaign_for(argument)
