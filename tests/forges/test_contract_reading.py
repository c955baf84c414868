"""What every forge must say about pull requests, files and history."""

import pytest

from bot.basics.refs import Account
from bot.forges.errors import NotFoundError
from bot.forges.model import Branch, Permission
from bot.sandbox.git import Link
from bot.terraform.tree import blob_hash

UNKNOWN = "f" * 40


def test_describes_an_open_pull_request(on):
    made = on.repo.open_pull("topic/one", {"a.tf": "a"}, title="Move", body="Why")
    pull = on.remote.pull(made.number)
    assert pull.ref == on.sandbox.pull_ref(made)
    assert (pull.state, pull.title, pull.body, pull.author.login) == ("open", "Move", "Why", "author")
    assert (pull.head, pull.head_branch, pull.base_branch) == (made.head, "topic/one", "main")
    assert (pull.from_fork, pull.draft, pull.merge_commit, pull.merged_at) == (False, False, None, None)
    assert pull.created_at == made.created_at
    with pytest.raises(NotFoundError):
        on.remote.pull(99)


def test_reads_a_fork_through_the_base_repository(on):
    made = on.repo.open_pull("main", {"a.tf": "a"}, source=on.repo.fork("stranger"), by="stranger")
    pull = on.remote.pull(made.number)
    assert pull.from_fork
    assert on.remote.diff(pull).paths == {"a.tf"}
    assert on.remote.tree(pull.head).read("a.tf") == b"a"
    assert on.remote.pulls_from("main") == []


def test_lists_pull_requests_by_state_time_and_branch(on):
    old, closed, merged, still_open = (on.repo.open_pull(name, {name: "x"}) for name in "abcd")
    old.merge()
    on.sandbox.world.clock.advance(days=2)
    since = on.sandbox.world.clock.stamp()
    old.comment("Touched later")
    closed.close()
    merged.merge()
    again = on.repo.open_pull("b")
    assert {pull.ref.number for pull in on.remote.open_pulls()} == {still_open.number, again.number}
    assert [pull.ref.number for pull in on.remote.merged_pulls(since)] == [merged.number]
    assert [(pull.ref.number, pull.state) for pull in on.remote.pulls_from("b")] == [(5, "open"), (2, "closed")]


def test_a_diff_starts_at_the_merge_base_and_has_both_names_of_a_rename(on):
    start = on.repo.resolve()
    made = on.repo.open_pull("topic", {"envs/prod/main.tf": None, "prod.tf": "# prod\n", "README.md": "New"})
    tip = on.repo.push("main", {"other.tf": "x"})
    diff = on.remote.diff(on.remote.pull(made.number))
    assert (diff.base_tip, diff.merge_base) == (tip, start)
    assert diff.paths == {"envs/prod/main.tf", "prod.tf", "README.md"}


def test_a_long_diff_is_whole_or_says_that_it_is_not(on):
    edits = {f"docs/{number}.md": str(number) for number in range(320)}
    made = on.repo.open_pull("topic", edits)
    assert on.remote.diff(on.remote.pull(made.number)).paths in (None, set(edits))


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merged_pull_request_keeps_the_diff_that_it_had(on, method):
    start = on.repo.resolve()
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    made.push({"b.tf": "b"})
    tip = on.repo.push("main", {"other.tf": "x"})
    landed = made.merge(method)
    on.repo.push("main", {"later.tf": "x"})
    pull = on.remote.pull(made.number)
    diff = on.remote.diff(pull)
    assert (pull.state, pull.merge_commit, pull.merged_at) == ("merged", landed, made.merged_at)
    assert (diff.base_tip, diff.merge_base, diff.paths) == (tip, start, {"a.tf", "b.tf"})


def test_a_merge_between_two_calls_does_not_empty_the_diff(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    pull = on.remote.pull(made.number)
    made.merge()
    assert on.remote.diff(pull).paths == {"a.tf"}


def test_tells_when_the_head_arrived(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    first = made.head
    made.push({"a.tf": "b"})
    pushed_at = made.updated_at
    made.comment("Later")
    pushes = on.remote.pushes(on.remote.pull(made.number))
    assert [(push.commit, push.base_branch) for push in pushes] == [(first, "main"), (made.head, "main")]
    assert pushes[-1].at == pushed_at


def test_lists_every_comment_oldest_first(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    for number in range(105):
        made.comment(f"Comment {number}", by="atlantis")
    comments = on.remote.comments(made.number)
    assert [comment.body for comment in comments] == [f"Comment {number}" for number in range(105)]
    assert {(comment.author.login, comment.mine) for comment in comments} == {("atlantis", False)}


def test_never_hides_that_someone_else_edited_a_comment(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    comment = made.comment("Plan", by="atlantis")
    made.edit_comment(comment, "A nicer plan", by="maintainer")
    (seen,) = on.remote.comments(made.number)
    editors = on.remote.editors(made.number, [seen]).get(seen.id)
    assert seen.updated_at > seen.created_at
    assert editors is None or "maintainer" in [editor.login for editor in editors]


def test_reads_statuses(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    made.post_status("atlantis/plan", "pending", "Planning")
    made.post_status("atlantis/plan", "failure", "Failed")
    newest = max(on.remote.statuses(made.head), key=lambda status: status.at)
    assert (newest.name, newest.state, newest.description) == ("atlantis/plan", "failure", "Failed")
    assert newest.author.login == "atlantis"


def test_knows_each_account_s_permission(on):
    for level in Permission:
        user = on.sandbox.world.user(level.name.lower())
        if level:
            on.repo.grant(user.login, level)
        assert on.remote.permission(Account(user.id, user.login)) == level
    assert on.remote.permission(Account(1, "maintain")) == Permission.NONE


def test_lists_a_team_s_members_and_refuses_a_team_that_is_not_there(on):
    world = on.sandbox.world
    world.create_team("acme/platform", "author", "on-call")
    assert on.remote.team_members("acme/platform") == {world.user("author").id, world.user("on-call").id}
    with pytest.raises(NotFoundError):
        on.remote.team_members("acme/plaform")


def test_reads_any_file_byte_for_byte(on):
    files = {
        "crlf.tf": b"\xef\xbb\xbfa = 1\r\n",
        "wide.tf": "a = 1".encode("utf-16"),
        "latin.tf": b"# caf\xe9",
        "empty.tf": b"",
        "odd dir/#50%?é.tf": b"odd",
    }
    commit = on.repo.push("main", files)
    assert {path: on.remote.file(commit, path) for path in files} == files
    tree = on.sandbox.face.forge().open(on.remote.repo).tree(commit)
    tree.prefetch(files)
    assert {path: tree.read(path) for path in files} == files
    assert tree.files == {path: blob_hash(data) for path, data in on.repo.files().items()}


def test_a_symbolic_link_is_a_file_that_holds_its_target(on):
    commit = on.repo.push("main", {"envs/dev/main.tf": Link("../prod/main.tf")})
    assert on.remote.tree(commit).read("envs/dev/main.tf") == b"../prod/main.tf"


def test_a_later_job_reads_from_the_cache(on):
    def job():
        remote = on.forge.open(on.remote.repo)
        assert remote.file(commit, "absent.yml") is None
        tree = remote.tree(commit)
        tree.prefetch(tree.files)
        return [tree.read(path) for path in tree.files], remote.file(commit, "README.md")

    commit = on.repo.resolve()
    first = job()
    on.traffic.clear()
    assert job() == first
    assert on.traffic.calls == on.traffic.sign_ins == []


def test_a_directory_is_not_a_file(on):
    assert on.remote.file(on.repo.resolve(), "envs") is None


def test_knows_the_commit_of_a_tag(on):
    on.repo.tag("db/v1.0.10")
    assert (on.remote.tagged("db/v1.0.10"), on.remote.tagged("db/v1.0.1")) == (on.repo.resolve(), None)


def test_knows_branches_and_ancestry(on):
    start = on.repo.resolve()
    side = on.repo.push("release/1", {"a.tf": "a"})
    tip = on.repo.push("main", {"b.tf": "b"})
    on.repo.protect()
    assert set(on.remote.branches()) == {Branch("main", tip, True), Branch("release/1", side, False)}
    assert (on.remote.tip("release/1"), on.remote.tip("release")) == (side, None)
    assert on.remote.parents(tip) == (start,)
    pairs = [(tip, start), (tip, tip), (start, tip), (tip, side), (tip, UNKNOWN), (UNKNOWN, tip)]
    assert [on.remote.contains(*pair) for pair in pairs] == [True, True, False, False, False, False]


def test_finds_and_lists_repositories(on):
    for number in range(102):
        on.sandbox.world.create_repo(f"acme/r{number}", {"a": "a"})
    on.sandbox.world.create_repo("other/infra", {"a": "a"})
    on.sandbox.world.repos["acme/r0"].archived = True
    found = on.forge.find("acme/infra")
    assert (found.ref, found.path, found.default_branch) == (on.remote.repo.ref, "acme/infra", "main")
    assert {repo.path for repo in on.forge.repos("acme")} == {"acme/infra", *(f"acme/r{n}" for n in range(1, 102))}
    with pytest.raises(NotFoundError):
        on.forge.find("acme/absent")
