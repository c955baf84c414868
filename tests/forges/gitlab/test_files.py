import pytest

from bot.basics.errors import UnavailableError
from bot.forges.errors import ConflictError, NotFoundError
from tests.support.gitlab import over_graphql


def push_before_the_commit_lands(project, edits):
    """Between Stopbox's last look at the branch and its write."""
    handle = project.face.handle

    def racing(request):
        if request.method == "POST" and request.path.endswith("/commits"):
            project.request.push(edits)
        return handle(request)

    project.face.handle = racing


@pytest.mark.parametrize("theirs", [{"main.tf": "theirs"}, {"moved.tf": "theirs"}, {"main.tf": None}])
def test_a_push_to_the_same_files_at_the_last_moment_is_kept(project, theirs):
    push_before_the_commit_lands(project, theirs)
    with pytest.raises(ConflictError):
        project.job().commit("change", project.request.head, {"main.tf": b"ours", "moved.tf": b"ours"}, "Fix")
    assert b"ours" not in project.request.files().values()


def test_a_push_to_other_files_at_the_last_moment_is_kept_and_noticed(project):
    push_before_the_commit_lands(project, {"README.md": "theirs"})
    with pytest.raises(ConflictError, match="on top of that push"):
        project.job().commit("change", project.request.head, {"main.tf": b"ours"}, "Fix")
    assert project.request.files()["README.md"] == b"theirs"


def test_an_unknown_commit_does_not_mean_that_the_file_is_absent(project):
    with pytest.raises(NotFoundError):
        project.job().file("f" * 40, ".stopbox.yml")


def test_a_lost_project_does_not_mean_that_the_branch_is_gone(project):
    del project.repo.members["stopbox"]
    with pytest.raises(NotFoundError):
        project.job().tip("main")


@over_graphql
def test_without_an_archive_a_bulk_read_is_paged_by_the_hundred(project):
    project.sandbox.traffic.fail("rate-limit", on="archive")
    files = {f"envs/{number}/main.tf": f"# {number}".encode() for number in range(250)}
    tree = project.job().tree(project.request.push(files))
    assert tree.files.keys() >= files.keys()
    project.sandbox.traffic.clear()
    tree.prefetch(files)
    assert {path: tree.read(path) for path in files} == files
    assert len(project.sandbox.traffic.calls) == 3


@over_graphql
def test_a_listing_that_a_rate_limit_cuts_short_goes_on_from_there(project):
    commit = project.request.push({f"docs/{number}.md": "text" for number in range(450)})
    project.sandbox.traffic.fail("rate-limit", on="archive", times=9)
    for _ in range(2):
        project.sandbox.traffic.fail("rate-limit", on="/tree$", skip=2)
        with pytest.raises(UnavailableError):
            len(project.job().tree(commit).files)
    project.sandbox.traffic.clear()
    assert project.job().tree(commit).files.keys() == project.request.files().keys()
    assert sum(repr(call).endswith("/tree") for call in project.sandbox.traffic.calls) == 1
