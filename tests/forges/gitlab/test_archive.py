import subprocess

import pytest

from bot.forges.gitlab import archive
from bot.sandbox.git import Link

MANY = {f"envs/{number}/main.tf": f"# {number}".encode() for number in range(400)}


def test_a_large_tree_and_its_files_take_five_calls(project):
    commit = project.request.push({**MANY, "envs/0/shared.tf": Link("../1/main.tf")})
    project.sandbox.traffic.clear()
    tree = project.job().tree(commit)
    tree.prefetch(MANY)
    assert {path: tree.read(path) for path in MANY} == MANY
    assert len(project.sandbox.traffic.calls) == 5
    assert {path: tree.read(path) for path in tree.files} == project.request.files()


def test_a_tree_too_large_for_an_archive_is_listed_whole_all_the_same(project, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    assert project.job().tree(project.request.push(MANY)).files.keys() == project.request.files().keys()


@pytest.mark.parametrize(
    ("attributes", "counts"),
    [("*.png binary", True), ("moved.tf export-ignore", False), ("*.tf export-subst", False), ("*.tf eol=crlf", False)],
)
@pytest.mark.stack
def test_an_archive_from_git_counts_only_if_it_is_the_whole_tree_unaltered(tmp_path, attributes, counts):
    def git(*arguments):
        command = ["git", "-c", "user.name=author", "-c", "user.email=author@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    (tmp_path / "envs/prod").mkdir(parents=True)
    (tmp_path / ".gitattributes").write_text(attributes)
    for name in ("prod/moved.tf", "prod/größe.tf", "prod.tf", "prod0.sh"):
        (tmp_path / "envs" / name).write_text("# $Format:%H$\n")
    (tmp_path / "envs/prod0.sh").chmod(0o755)
    (tmp_path / "envs/link").symlink_to("prod")
    for command in ("init", "add .", "commit -m Start"):
        git(*command.split())

    packed = git("archive", "--format=tar.gz", "--prefix=infra/", "HEAD")
    top_directories = {"envs": git("rev-parse", "HEAD:envs").decode().strip()}
    assert bool(archive.unpack(packed, top_directories)) == counts
    assert archive.unpack(packed[:40], top_directories) is None
