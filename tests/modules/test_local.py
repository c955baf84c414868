import hashlib
import json
import os
import subprocess
import sys
import time

import pytest

from bot.modules import local, web
from bot.modules.local import local_fetch
from bot.terraform.packages import ModuleRequest, Unread
from bot.terraform.sources import parse_source
from tests.support.registry import Registry, tar_gz

DB = "acme/db/aws"


@pytest.fixture
def registry():
    with Registry() as registry:
        for version in ("1.0.0", "1.10.0", "1.9.0", "2.0.0", "3.0.0-rc1"):
            registry.publish(DB, version, {"main.tf": f"# {version}", "modules/user/main.tf": "", "policy.tpl": "{}"})
        yield registry


@pytest.fixture
def fetch(registry, tmp_path):
    """Each call is a new command."""

    def fetch(source, version=None, side="head", *, offline=False, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **registry.environment, **variables}
        request = ModuleRequest(parse_source(source), version, side)
        return local_fetch(tmp_path, offline=offline, environment=environment)(request)

    return fetch


def text(package):
    return package.code.tree.read(os.path.normpath(f"{package.directory}/main.tf")).decode()


def test_a_version_is_chosen_as_terraform_does_and_the_base_stays_in_its_major(fetch):
    for constraint, side, version, is_assumed in [
        ("1.0", "head", "1.0.0", False),
        ("~> 1.0", "head", "1.10.0", True),
        (">= 1.0", "head", "2.0.0", True),
        (">= 1.0", "base", "1.10.0", True),
        (">= 0.1", "base", "2.0.0", True),
        (None, "base", "2.0.0", True),
        ("3.0.0-rc1", "head", "3.0.0-rc1", False),
    ]:
        package = fetch(DB, constraint, side)
        assert (package.version, package.is_assumed, text(package)) == (version, is_assumed, f"# {version}")
    assert fetch(DB, "9.0.0") == Unread("registry.terraform.io has no version 9.0.0 of it")
    assert "not a valid constraint" in fetch(DB, "latest").reason


def test_a_sub_module_comes_with_its_whole_package(fetch):
    package = fetch(f"tfr:///{DB}//modules/user?version=1.0.0")
    assert (package.directory, package.code.tree.read("policy.tpl")) == ("modules/user", b"{}")
    assert "leads out" in fetch(f"{DB}//../other", "1.0.0").reason


def test_a_warm_cache_needs_no_request_and_resolves_ranges_offline(fetch, registry):
    assert "--offline" in fetch(DB, "1.9.0", offline=True).reason
    fetch(DB, "1.9.0")
    registry.requests.clear()
    assert text(fetch(DB, "1.9.0")) == text(fetch(DB, "~> 1.0", offline=True)) == "# 1.9.0"
    assert registry.requests == []


@pytest.mark.stack
def test_a_warm_cache_loads_nothing_heavy(fetch, registry, tmp_path):
    fetch(DB, "1.0.0")
    program = f"""
import sys, pathlib
from bot.modules.local import local_fetch, ModuleRequest
from bot.terraform.sources import parse_source
fetch = local_fetch(pathlib.Path({str(tmp_path)!r}), offline=False)
package = fetch(ModuleRequest(parse_source({DB!r}), "1.0.0", "head"))
print(package.version, *{{"requests", "tarfile", "subprocess", "dulwich", "ssl"}} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | registry.environment, capture_output=True)
    assert done.stdout.split() == [b"1.0.0"], done.stderr


def test_discovery_a_location_in_json_a_glob_and_a_signed_query(fetch, registry):
    registry.serve("/v1/modules/acme/db/aws/1.0.0/file", tar_gz({"db-abc/modules/user/main.tf": "# user"}))
    registry.serve(f"/v1/modules/{DB}/1.0.0/download", json.dumps({"location": "./file//*?token=a%2Fb&archive=tgz"}))
    package = fetch(f"{registry.host}/{DB}//modules/user", "1.0.0")
    assert (package.directory, text(package)) == ("db-abc/modules/user", "# user")
    assert registry.requests[-1][0].endswith("/file?token=a%2Fb")


def test_a_token_goes_to_the_registry_and_not_to_the_location_or_a_redirect(fetch, registry):
    registry.token = "secret"
    assert fetch(DB, "1.0.0").reason.endswith("set TF_TOKEN_registry_terraform_io")
    with Registry() as other:
        other.publish(DB, "1.0.0", {"main.tf": "# moved"})
        path = f"/v1/modules/{DB}/1.0.0/download"
        registry.serve(path, status=302, headers={"Location": other.url + path})
        token = {"TF_TOKEN_registry_terraform_io": "secret"}
        assert fetch(DB, "1.0.0", **token) == Unread(f"{other.host} is not among the hosts in STOPBOX_MODULE_HOSTS")
        assert other.requests == []
        assert text(fetch(DB, "1.0.0", STOPBOX_MODULE_HOSTS="127.0.0.1", **token)) == "# moved"
        assert {authorization for _, authorization in other.requests} == {None}
    fetch(DB, "2.0.0", **token)
    assert [authorization for _, authorization in registry.requests[-2:]] == ["Bearer secret", None]


def test_the_token_of_terraform_login_and_a_netrc_are_used(fetch, registry, tmp_path):
    registry.token = "secret"
    (tmp_path / ".terraform.d").mkdir()
    credentials = {"credentials": {registry.host: {"token": "secret"}}}
    (tmp_path / ".terraform.d/credentials.tfrc.json").write_text(json.dumps(credentials))
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login a password b\n")
    assert text(fetch(f"{registry.host}/{DB}", "1.0.0", TF_CLI_CONFIG_FILE="")) == "# 1.0.0"
    assert registry.requests[-1][1] == "Basic YTpi"


def test_pointers_lead_to_an_archive_whose_checksum_counts(fetch, registry):
    archive = tar_gz({"a/b/main.tf": "# b"})
    url = registry.serve("/db-1.2.3.tgz", archive)
    registry.serve("/second", f'<meta content="{url}//a?x=1&amp;y=2" name="terraform-get">')
    package = fetch(registry.serve("/first", headers={"X-Terraform-Get": "/second"}) + "//b")
    assert (text(package), package.version, package.is_assumed) == ("# b", "1.2.3", True)
    assert not fetch(f"{url}?checksum=sha256:{hashlib.sha256(archive).hexdigest()}").is_assumed
    assert "does not match" in fetch(f"{url}?checksum=sha256:{'0' * 64}").reason
    assert "more than 10" in fetch(registry.serve("/loop", headers={"X-Terraform-Get": "/loop"})).reason
    assert "redirects" in fetch(registry.serve("/round.zip", status=302, headers={"Location": "/round.zip"})).reason


def test_what_stopbox_does_not_fetch_is_named(fetch):
    for source, name in [
        ("s3::https://127.0.0.1/bucket/db.zip", "S3"),
        ("gcs::https://127.0.0.1/storage/v1/bucket/db.zip", "Google"),
        ("oci://127.0.0.1/db?tag=1", "OCI"),
        ("hg::http://127.0.0.1/db", "Mercurial"),
        ("git::file:///db.git?ref=--upload-pack=x", "`ref`"),
    ]:
        unread = fetch(source)
        assert (name in unread.reason, unread.is_passing) == (True, False)


def test_an_unreachable_host_is_left_alone_for_ten_minutes(fetch, registry, monkeypatch):
    fetch(DB, "1.9.0")
    registry.stop()
    assert fetch(DB, "2.0.0").is_passing
    monkeypatch.setattr(web.Web, "_send", lambda *_: web.Reply("", 418, {}, b""))
    assert "could not be reached" in fetch(DB, "2.0.0").reason
    assert fetch(DB, "~> 1.0").version == "1.9.0"
    monkeypatch.setattr(web, "UNREACHABLE_SECONDS", 0)
    assert "418" in fetch(DB, "2.0.0").reason


def test_a_slow_or_busy_host_may_be_tried_again_and_a_huge_answer_may_not(fetch, registry, monkeypatch):
    assert fetch(registry.serve("/busy.zip", status=503)).is_passing
    assert fetch(registry.serve("/huge", bytes(web.MAX_ANSWER_BYTES + 1))) == Unread(
        f"{registry.host} sent more than 16 MB"
    )
    monkeypatch.setattr(local, "_SECONDS_FOR_A_MODULE", 0.05)
    slow = registry.serve("/slow.zip", lambda _: time.sleep(1) or b"")
    assert fetch(slow) == Unread(f"{registry.host} did not send it in time", is_passing=True)


def test_an_installed_module_is_used_only_if_it_fits(fetch, tmp_path):
    modules = tmp_path / "envs/prod/.terraform/modules"
    (modules / "db/modules/user").mkdir(parents=True)
    (modules / "db/main.tf").write_text("# installed")
    source = f"registry.terraform.io/{DB}//modules/user"
    entry = {"Key": "db", "Source": source, "Version": "2.0.0", "Dir": ".terraform/modules/db/modules/user"}
    (modules / "modules.json").write_text(json.dumps({"Modules": [{"Key": "", "Source": "", "Dir": "."}, entry]}))
    assert text(fetch(DB, "2.0.0", offline=True)) == text(fetch(DB, ">= 1.0")) == "# installed"
    assert text(fetch(DB, ">= 1.0", "base")) == "# 1.10.0"
    assert text(fetch(DB, "1.0.0")) == "# 1.0.0"


@pytest.mark.stack
def test_git_by_tag_branch_and_commit_with_its_own_settings(fetch, tmp_path):
    folder = tmp_path / "db.git"
    folder.mkdir()

    def git(*arguments):
        command = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(content):
        (folder / "main.tf").write_text(content)
        git("add", ".")
        git("commit", "-m", "Change")
        return git("rev-parse", "HEAD")

    git("init", "-b", "main")
    (folder / ".gitattributes").write_text("main.tf export-ignore\n")
    (folder / "CHANGELOG.md").write_text("")
    tagged = commit("# tagged")
    git("tag", "-a", "-m", "Release", "v1.0.0")
    between = commit("# between")
    commit("# tip")
    for ref, expected in [
        ("v1.0.0", ("# tagged", "1.0.0", False)),
        (tagged, ("# tagged", "1.0.0", False)),
        (between, ("# between", None, False)),
        (between[:8], ("# between", None, False)),
        ("main", ("# tip", None, True)),
        ("", ("# tip", None, True)),
    ]:
        package = fetch(f"git::file://{folder}?ref={ref}")
        assert (text(package), package.version, package.is_assumed) == expected
    commit("# moved")
    assert text(fetch(f"git::file://{folder}?ref=main", offline=True)) == "# moved"
    assert "no such tag" in fetch(f"git::file://{folder}?ref=v9.0.0").reason
    (tmp_path / ".gitconfig").write_text(f'[url "file://{tmp_path}/"]\ninsteadOf = ssh://git@localhost/\n')
    assert text(fetch("git@localhost:db.git?ref=v1.0.0")) == "# tagged"
