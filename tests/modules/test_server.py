import os
import subprocess

import pytest
import responses

from bot.basics.errors import InputError
from bot.modules.server import ServerFetch
from bot.server.modules import modules_from
from bot.server.settings import Settings
from bot.terraform.configuration import Configuration
from bot.terraform.packages import ModuleRequest, Unread
from bot.terraform.sources import parse_source
from bot.terraform.tree import MemoryTree
from bot.workflows.session import Session
from tests.support.installation import installed
from tests.support.registry import Registry, tar_gz

DB = "acme/db/aws"


def calling(source):
    return {"main.tf": f'module "a" {{\n  source = "{source}"\n}}\n'}


def ask(fetch, source, version=None):
    return fetch(ModuleRequest(parse_source(source), version, "head"))


def job(modules, base=None, repository="acme/infra", from_fork=False):
    code = Configuration(MemoryTree(base or {}))
    return ServerFetch(modules, repository, code, lambda *_: None, from_fork=from_fork)


@pytest.fixture
def registry():
    with Registry() as registry:
        registry.publish(DB, "1.0.0", calling("acme/inner/aws"))
        registry.publish("acme/inner/aws", "1.0.0", {"main.tf": ""})
        yield registry


def test_a_private_module_is_read_only_for_those_who_may_even_once_it_is_cached(registry):
    registry.token = "secret"
    private = {"STOPBOX_MODULE_TOKENS": "registry.terraform.io=secret", "STOPBOX_MODULE_READERS": "platform/*"}
    modules = modules_from(Settings(registry.settings | private), ())
    caller = job(modules, calling(DB))
    assert isinstance(ask(caller, "acme/inner/aws", "1.0.0"), Unread)
    package = ask(caller, DB, "1.0.0")
    assert ask(caller, "acme/inner/aws", "1.0.0").version == "1.0.0"
    assert ask(job(modules, repository="platform/live"), DB, "1.0.0").code is package.code
    registry.requests.clear()
    for version in ("1.0.0", "~> 1.0"):
        assert "STOPBOX_MODULE_READERS" in ask(job(modules, {"main.tf": f"# {DB}"}), DB, version).reason
        assert "fork" in ask(job(modules, calling(DB), "platform/live", from_fork=True), DB, version).reason
    assert {authorization for _, authorization in registry.requests} == {None}


def test_the_server_reads_no_other_host_no_local_path_and_no_netrc(registry, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    fetch = job(modules_from(Settings(registry.settings), ()))
    with Registry() as other:
        elsewhere = other.serve("/db.zip", tar_gz({"main.tf": ""}))
        registry.publish(DB, "2.0.0", location=elsewhere)
        registry.publish(DB, "3.0.0", location=f"git::file://{tmp_path}")
        for source in (
            elsewhere,
            f"git::{other.url}/db.git",
            f"{other.host}/{DB}",
            registry.serve("/pointer", headers={"X-Terraform-Get": elsewhere}),
            registry.serve("/moved.zip", status=302, headers={"Location": elsewhere}),
        ):
            assert ask(fetch, source) == Unread(f"{other.host} is not among the hosts in STOPBOX_MODULE_HOSTS")
        assert "is not among" in ask(fetch, DB, "2.0.0").reason
        assert other.requests == []
    assert "its own disk" in ask(fetch, DB, "3.0.0").reason
    assert isinstance(ask(fetch, str(tmp_path)), Unread)
    assert {authorization for _, authorization in registry.requests} == {None}


def test_the_settings():
    assert modules_from(Settings({"STOPBOX_MODULE_HOSTS": " "}), ()) is None
    for name, value in [("HOSTS", "https://a.test"), ("TOKENS", "hunter2"), ("REGISTRIES", "a.test=b")]:
        with pytest.raises(InputError, match=f"STOPBOX_MODULE_{name}: must") as refused:
            modules_from(Settings({f"STOPBOX_MODULE_{name}": value}), ())
        assert value not in str(refused.value)


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_an_own_repository_is_read_through_the_forge(forge, registry, tmp_path):
    with installed(forge, tmp_path, registry=registry) as stopbox:
        world, host = stopbox.sandbox.world, stopbox.services.forges[0].host
        library = world.create_repo("acme/modules", {"db/main.tf": "# 1", "UPGRADE-1.0.md": ""})
        library.tag("v1.0.0")
        tagged, tip = library.resolve(), library.push("main", {"db/main.tf": "# 2"})
        ssh, web = f"git@{host.partition(':')[0]}:acme/modules.git//db", f"git::http://{host}/acme/modules.git//db"
        session = Session(stopbox.services, stopbox.sandbox.repo(world.create_repo("acme/infra", {"a.tf": ""})))
        base = Configuration(MemoryTree(calling(f"{ssh}?ref=v0.1.0")))
        fetch = session.module_fetch(base, from_fork=False)
        for source, expected in {
            f"{ssh}?ref=v1.0.0": (b"# 1", "1.0.0", False),
            f"{web}?ref={tip}": (b"# 2", None, False),
            f"{web}?ref=main": (b"# 2", None, True),
            ssh: (b"# 2", None, True),
        }.items():
            package = ask(fetch, source)
            assert (package.code.tree.read("db/main.tf"), package.version, package.is_assumed) == expected
        assert ask(fetch, f"{web}?ref=v1.0.0").guide.endswith(f"/blob/{tagged}/UPGRADE-1.0.md")
        assert "no such tag" in ask(fetch, f"{ssh}?ref=v9.0.0").reason

        registry.publish(DB, "2.0.0", location=f"{web}?ref=v1.0.0")
        assert ask(fetch, DB, "2.0.0").directory == "db"
        stranger = session.module_fetch(Configuration(MemoryTree(calling(DB))), from_fork=False)
        for refused in (stranger, session.module_fetch(base, from_fork=True)):
            assert isinstance(ask(refused, f"{web}?ref=v1.0.0"), Unread)
            assert isinstance(ask(refused, DB, "2.0.0"), Unread)


@responses.activate
def test_a_public_forge_gives_an_archive_by_default(tmp_path):
    commit, repository = "a" * 40, "https://github.com/acme/db"
    lines = ["# service=git-upload-pack\n", None, f"{commit} refs/tags/v2.0.0\0agent=git\n", None]
    refs = "".join(f"{len(line) + 4:04x}{line}" if line else "0000" for line in lines)
    responses.get(f"{repository}.git/info/refs", refs, content_type="application/x-git-upload-pack-advertisement")
    archive = f"https://codeload.github.com/acme/db/tar.gz/{commit}"
    responses.get(f"{repository}/archive/{commit}.tar.gz", status=302, headers={"Location": archive})
    responses.get(archive, tar_gz({"db-a/main.tf": "", "db-a/CHANGELOG.md": ""}))
    fetch = job(modules_from(Settings({"STOPBOX_MODULE_CACHE_DIR": str(tmp_path)}), ()))
    package = ask(fetch, f"git@github.com:acme/db.git?ref={commit}")
    assert (package.code.directories, package.version) == ((".",), "2.0.0")
    assert package.guide == f"{repository}/blob/{commit}/CHANGELOG.md"


@pytest.mark.stack
@pytest.mark.parametrize("protocol", ["version=0", "version=2"])
def test_another_git_server_is_read_with_no_git_program(protocol, registry, tmp_path):
    def git(*arguments, stdin=None):
        command = ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        environment = os.environ | {"GIT_PROTOCOL": protocol}
        return subprocess.run(command, input=stdin, env=environment, capture_output=True).stdout

    git("init", "-b", "main")
    (tmp_path / "link.tf").symlink_to("main.tf")
    commits = []
    for number in range(3):
        (tmp_path / "main.tf").write_text(f"# {number}")
        git("add", ".")
        git("commit", "-m", "Change")
        commits.append(git("rev-parse", "HEAD").decode().strip())
    git("tag", "-a", "-m", "Release", "v1.0.0", commits[0])
    registry.serve(
        "/db.git/info/refs",
        b"001e# service=git-upload-pack\n0000" + git("upload-pack", "--stateless-rpc", "--advertise-refs", "."),
        headers={"Content-Type": "application/x-git-upload-pack-advertisement"},
    )
    registry.serve(
        "/db.git/git-upload-pack",
        lambda sent: git(
            "upload-pack", "--stateless-rpc", ".", stdin=sent.rfile.read(int(sent.headers["Content-Length"]))
        ),
        headers={"Content-Type": "application/x-git-upload-pack-result"},
    )
    fetch = job(modules_from(Settings(registry.settings), ()))
    for ref, number in {"v1.0.0": 0, commits[1]: 1, commits[1][:8]: 1, "main": 2, "": 2}.items():
        package = ask(fetch, f"git::{registry.url}/db.git?ref={ref}")
        assert (package.code.files.read("link.tf"), package.is_assumed) == (b"# %d" % number, number == 2)
    assert "no such tag" in ask(fetch, f"git::{registry.url}/db.git?ref={'1' * 40}").reason
