import subprocess

import pytest

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.tree import DiskTree, GitTree, changed_paths, merge_base, repository_top
from tests.support.code import module_block


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def git(folder, *arguments):
    identity = ["-c", "user.name=author", "-c", "user.email=author@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit(folder, files):
    write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


def test_a_folder_leaves_out_downloads(tmp_path):
    write(tmp_path, {"a/main.tf": "x = 1", "a/.terraform/modules/m/main.tf": ""})
    tree = DiskTree(tmp_path)
    assert (list(tree.files), tree.read("a/main.tf")) == (["a/main.tf"], b"x = 1")
    with pytest.raises(InputError, match="is not a folder"):
        DiskTree(tmp_path / "missing")


@pytest.mark.stack
def test_a_branch_is_compared_with_where_it_left_its_base(tmp_path):
    git(tmp_path, "init", "-qb", "main")
    first = commit(tmp_path, {"envs/é x/main.tf": "x = 1", "envs/same.tf": "", "other.tf": ""})
    git(tmp_path, "switch", "-qc", "release")
    second = commit(tmp_path, {"other.tf": "x = 1"})
    git(tmp_path, "switch", "-qc", "change")
    commit(tmp_path, {"envs/é x/main.tf": "x = 2"})
    folder = tmp_path / "envs"
    assert repository_top(folder) == tmp_path
    assert merge_base(folder, environment={}) == first
    assert merge_base(folder, environment={"GITHUB_BASE_REF": "release"}) == second
    assert merge_base(folder, environment={"GITHUB_BASE_REF": "not-fetched"}) is None
    before = GitTree(folder, first)
    assert changed_paths(before, DiskTree(folder)) == {"é x/main.tf"}
    assert before.read("é x/main.tf") == b"x = 1"
    with pytest.raises(InputError, match="fetch it first"):
        GitTree(folder, "0" * 40).read("same.tf")


@pytest.mark.stack
def test_links_read_the_same_on_disk_and_in_git(tmp_path):
    git(tmp_path, "init", "-qb", "main")
    write(tmp_path, {"common/main.tf": module_block("m", "./modules/net"), "modules/net/main.tf": "", "prod/x.tf": ""})
    (tmp_path / "prod/main.tf").symlink_to("../common/main.tf")
    (tmp_path / "prod/modules").symlink_to("../modules")
    for tree in (GitTree(tmp_path, commit(tmp_path, {})), DiskTree(tmp_path)):
        assert [call.file for call in Configuration(tree).callers("modules/net")] == ["prod/main.tf"]


def test_a_file_too_large_to_be_code_is_not_read_to_compare_it(tmp_path, monkeypatch):
    for name, size in {"one": 5_000_000, "other": 6_000_000}.items():
        (tmp_path / name).write_bytes(bytes(size))
    monkeypatch.delattr(DiskTree, "read")
    assert len(set(DiskTree(tmp_path).files.values())) == 2
