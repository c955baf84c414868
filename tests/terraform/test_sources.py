import pytest

from bot.terraform.sources import parse_source
from bot.terraform.versions import parse_constraint, parse_version


@pytest.mark.parametrize(
    ("text", "kind", "host", "name", "subdirectory", "version"),
    [
        ("acme/net/aws", "registry", "", "net", "", None),
        ("registry.opentofu.org/Acme/net/aws//modules/x/", "registry", "", "net", "modules/x", None),
        ("tfe.example.com:8443/acme/net/aws", "registry", "tfe.example.com:8443", "net", "", None),
        ("gitlab.com/acme/net/aws", "registry", "gitlab.com", "net", "", None),
        ("tfr:///acme/net/aws//x?version=1.2.3", "registry", "", "net", "x", "1.2.3"),
        ("tfr://tfe.example.com/acme/net/aws?version=1.2.3", "registry", "tfe.example.com", "net", "", "1.2.3"),
        ("github.com/acme/net?ref=v1.2.3", "git", "github.com", "net", "", "1.2.3"),
        ("github.com/acme/net/modules/x", "git", "github.com", "net", "modules/x", None),
        ("git@example.com:acme/net.git//x?ref=net-v2.0.0", "git", "example.com", "net", "x", "2.0.0"),
        ("git::ssh://git@example.com:22/acme/net.git?ref=main", "git", "example.com:22", "net", "", None),
        ("git::https://u:p@example.com/a/b/net?depth=1&ref=v3", "git", "example.com", "net", "", "3"),
        ("https://example.com/m/net/net-1.5.1.tar.gz", "archive", "example.com", "net", "", "1.5.1"),
        ("https://example.com/net-2-v1.5.1-rc.1.zip//x?t=1", "archive", "example.com", "net-2", "x", "1.5.1-rc.1"),
        ("s3::https://s3.example.com/b/net/1.5.1.zip", "archive", "s3.example.com", "net", "", "1.5.1"),
        ("gcs::https://example.com/v1/b/1.5.1/net.tgz", "archive", "example.com", "net", "", "1.5.1"),
        ("https://example.com/net-latest.zip", "archive", "example.com", "net-latest", "", None),
        ("../modules//net/", "local", "", "net", "", None),
        ("hg::https://example.com/net", "other", "example.com", "net", "", None),
    ],
)
def test_a_source_is_taken_apart(text, kind, host, name, subdirectory, version):
    source = parse_source(text)
    found = (source.kind, source.host, source.name, source.subdirectory, source.version)
    assert found == (kind, host, name, subdirectory, version)


def test_spellings_of_one_repository_have_one_identity():
    spellings = ["github.com/acme/net", "git@github.com:acme/net.git", "git::https://t@github.com/acme/net.git?ref=v1"]
    assert len({parse_source(text).identity for text in spellings}) == 1


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("git::https://user:FAKE@example.com/a.git?ref=v1", "git::https://example.com/a.git?ref=v1"),
        ("git::https://user:FAKE/FAKE@example.com/a.git", "git::https://example.com/a.git"),
        ("git::https://user:FAKE?FAKE@example.com/a.git", "git::https://example.com/a.git"),
        ("git::ssh://git@example.com/a.git?sshkey=FAKE&ref=v1", "git::ssh://git@example.com/a.git?ref=v1"),
        ("s3::https://example.com/a.zip?aws_access_key_secret=FAKE", "s3::https://example.com/a.zip"),
        ("FAKE@example.com:a/b.git", "example.com:a/b.git"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git"),
    ],
)
def test_the_safe_form_has_no_credential(text, safe):
    source = parse_source(text)
    assert source.safe == safe
    assert "FAKE" not in repr(source) + source.host + source.path


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("https://net.example/net/net-1.0.0.zip?t=1", "web", "https://net.example/web/web-2.1.0.zip?t=1"),
        ("https://u:p@10.1.0.0/1.0.0/net_v1.0.0.zip//x", None, "https://u:p@10.1.0.0/2.1.0/net_v2.1.0.zip//x"),
        ("git@example.com:net/net.git//x?ref=v1.0.0", "web", "git@example.com:net/web.git//x?ref=v2.1.0"),
        ("github.com/acme/net?ref=1.0.0&depth=1", None, "github.com/acme/net?ref=2.1.0&depth=1"),
        ("github.com/acme/net?ref=net/v1.0.0", None, "github.com/acme/net?ref=net/v2.1.0"),
        ("github.com/acme/net", None, "github.com/acme/net?ref=v2.1.0"),
        ("tfr:///acme/net/aws?version=1.0.0", "web", "tfr:///acme/web/aws?version=2.1.0"),
        ("example.com/acme/net/aws//x", "web", "example.com/acme/web/aws//x"),
    ],
)
def test_a_new_version_keeps_the_callers_host_and_spelling(text, name, expected):
    assert parse_source(text).with_version("2.1.0", name=name) == expected


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("~> 20.0", ["20.0.0", "20.37.1"], ["19.9.9", "21.0.0"]),
        ("~> 1.2.3", ["1.2.3", "1.2.10"], ["1.2.2", "1.3.0"]),
        (">= 1.2, < 2, != 1.5.0", ["1.2.0", "1.10.0"], ["1.5.0", "2.0.0", "1.2.0-rc1"]),
        ("v1.2", ["1.2.0"], ["1.2.1"]),
        ("> 1, <= 2", ["2.0.0"], ["1.0.0"]),
    ],
)
def test_a_constraint_allows_its_versions(constraint, allowed, refused):
    parsed = parse_constraint(constraint)
    assert [text for text in allowed + refused if parsed.allows(parse_version(text))] == allowed


def test_constraints_are_compared_as_ranges():
    twenty, from_twenty, twenty_one = map(parse_constraint, ("~> 20.0", ">= 20", "~> 21.0"))
    assert twenty.within(from_twenty)
    assert not from_twenty.within(twenty)
    assert from_twenty.overlaps(twenty_one)
    assert not twenty.overlaps(twenty_one)
    assert parse_constraint("main") is None


@pytest.mark.parametrize("path", ["9xQ2vL7pZ4kW/vpc-1.0.zip", "token/fake/vpc-1.0.zip", "dl/0f3a9c1b7e5d2a4c"])
def test_a_token_in_the_path_gives_way_to_a_digest(path):
    safe = parse_source(f"https://files.example/{path}").safe
    assert not any(word in safe for word in ("9xQ2", "fake", "0f3a"))
    assert parse_source(safe).safe == safe
    assert parse_source(f"https://files.example/{path.replace('a', 'b').replace('Q', 'R')}").safe != safe


@pytest.mark.parametrize(
    "text",
    [
        "git::https://dev.azure.com/MyOrg/Platform/_git/terraform-k8s?ref=v1",
        "git::https://git.example/acme/HTTP-srvcs.git//modules/x",
        "github.com/ACME/terraform-token-vault",
        "app.terraform.io/ACME/vpc/aws",
        "s3::https://s3.amazonaws.com/acme-modules/vpc/1.2.0/vpc.zip",
    ],
)
def test_an_ordinary_path_is_kept(text):
    assert parse_source(text).safe == text
