import pytest

from bot.forges.model import Permission
from bot.workflows import proposing
from tests.support.guide import code, create_repo, open_migration, post_plan, source_swapped

PROD = ("envs/prod",)


def planned(stopbox, scenario, settings=None):
    pull = open_migration(create_repo(stopbox.sandbox, PROD, settings), PROD)
    post_plan(pull, "envs/prod", scenario)
    assert stopbox.check(pull) == "failure"
    return pull


def test_accept_clears_what_is_unexpected_and_keeps_who_and_why(stopbox):
    pull = planned(stopbox, "drift")
    pull.comment("/stopbox accept retention was changed by hand")
    assert stopbox.check(pull) == "success"
    assert "`accept` by `author`" in stopbox.comment(pull)
    assert "retention was changed by hand" in stopbox.comment(pull)


def test_an_override_survives_a_rebase_but_covers_no_new_finding(stopbox):
    pull = planned(stopbox, "drift")
    pull.comment("/stopbox accept known drift")
    stopbox.settle()
    pull.repo.push("main", {"README.md": "Moved on\n"})
    pull.rebase()
    post_plan(pull, "envs/prod", "drift")
    assert stopbox.check(pull) == "success"
    post_plan(pull, "envs/prod", "unrelated-secret-destroyed")
    assert stopbox.check(pull) == "failure"


def test_an_override_covers_only_findings_that_had_been_shown(stopbox):
    pull = planned(stopbox, "drift")
    post_plan(pull, "envs/prod", "unrelated-secret-destroyed")
    pull.comment("/stopbox accept known drift")
    assert stopbox.check(pull) == "failure"


def test_the_override_of_one_workspace_does_not_cover_another(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    post_plan(pull, "envs/staging", "drift")
    post_plan(pull, "envs/prod", "drift")
    stopbox.settle()
    pull.comment("/stopbox accept envs/stag* known drift")
    stopbox.settle()
    assert (pull.check().state, pull.check().title) == ("failure", "Unexpected changes in envs/prod")


@pytest.mark.parametrize(
    ("by", "command", "reply"),
    [
        ("author", "/stopbox accept it is fine", "No `unexpected` finding was shown"),
        ("author", "/stopbox waive it is fine", "Only an admin or a maintainer can waive"),
        ("stranger", "/stopbox waive it is fine", "Commands need write access"),
        ("maintainer", "/stopbox waive", "Give a reason"),
        ("maintainer", "/stopbox skip envs/prod no plan today", "no longer waits"),
        ("maintainer", "/stopbox wave it is fine", "There is no such command"),
        ("maintainer", "> /stopbox waive it is fine", "Do not apply"),
    ],
)
def test_only_a_maintainers_waiver_clears_a_stop(stopbox, by, command, reply):
    pull = planned(stopbox, "tainted")
    pull.comment(command, by=by)
    assert stopbox.check(pull) == "failure"
    assert reply in stopbox.comment(pull)
    pull.comment("/stopbox waive the logs are archived", by="maintainer")
    assert stopbox.check(pull) == "success"


def test_a_comment_that_was_edited_into_a_command_is_not_obeyed(stopbox):
    pull = planned(stopbox, "tainted")
    comment = pull.comment("Looking at it", by="maintainer")
    pull.edit_comment(comment, "/stopbox waive forged", by="author")
    assert stopbox.check(pull) == "failure"


def test_configured_approvers_take_the_place_of_maintainers(stopbox):
    pull = planned(stopbox, "tainted", "approvers: [on-call]")
    pull.repo.grant("on-call", Permission.WRITE)
    pull.comment("/stopbox waive fine", by="admin")
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox waive fine", by="on-call")
    assert stopbox.check(pull) == "success"


def test_self_approval_can_be_forbidden(stopbox):
    pull = planned(stopbox, "drift", "self_approval: false")
    pull.comment("/stopbox accept mine")
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox accept reviewed", by="maintainer")
    assert stopbox.check(pull) == "success"


def test_an_approver_can_go_without_a_plan(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    post_plan(pull, "envs/staging")
    pull.comment("/stopbox skip envs/prod it is being torn down")
    pull.comment("/stopbox skip envs/prdo it is being torn down", by="maintainer")
    assert stopbox.check(pull) == "pending"
    assert "The workspaces here: `envs/prod`, `envs/staging`" in stopbox.comment(pull)
    pull.comment("/stopbox skip envs/prod it is being torn down", by="maintainer")
    assert stopbox.check(pull) == "success"


def test_help_answers_on_any_pull_request_but_not_to_a_stranger(stopbox):
    pull = create_repo(stopbox.sandbox).open_pull("docs", {"README.md": "New\n"})
    stopbox.settle()
    pull.comment("/stopbox help", by="stranger")
    assert stopbox.comment(pull) is None
    pull.comment("/stopbox help")
    assert "<details open><summary>Commands" in stopbox.comment(pull)


def test_recheck_restores_a_check_that_someone_overwrote(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    stopbox.settle()
    stopbox.sandbox.traffic.clear()
    pull.comment("/stopbox recheck")
    assert stopbox.check(pull) == "pending"
    assert len(stopbox.sandbox.traffic.writes) == 2


def test_fix_puts_back_an_input_that_was_lost(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, scenario="log-group-dropped")
    pull = open_migration(repo, PROD, "log-group-dropped")
    pull.comment("/stopbox fix")
    stopbox.settle()
    assert b"cloudwatch_log_group" in pull.files()["envs/prod/main.tf"]
    head = pull.head
    pull.comment("/stopbox fix")
    assert "nothing left" in stopbox.comment(pull)
    assert pull.head == head


def test_fix_does_not_overwrite_a_push_that_lands_during_the_look(stopbox, monkeypatch):
    pull = create_repo(stopbox.sandbox).open_pull("migrate", source_swapped())
    stopbox.settle()
    mend, pushed = proposing.fix, []

    def push_meanwhile(*arguments):
        if not pushed:
            pushed.append(pull.push({"envs/prod/main.tf": source_swapped()["envs/prod/main.tf"] + "# mine\n"}))
        return mend(*arguments)

    monkeypatch.setattr(proposing, "fix", push_meanwhile)
    pull.comment("/stopbox fix")
    assert "The branch moved meanwhile" in stopbox.comment(pull)
    assert pull.head == pushed[0]


def test_on_a_fork_fix_gives_the_command_instead(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = repo.open_pull("main", source_swapped(), by="contributor", source=repo.fork("contributor"))
    before = dict(repo.branches), pull.head
    pull.comment("/stopbox fix", by="maintainer")
    assert "Stopbox cannot push to a fork. Run `stopbox migrate . --write`" in stopbox.comment(pull)
    assert (repo.branches, pull.head) == before


def test_a_fix_that_renovate_overwrote_is_not_pushed_again(stopbox):
    pull = create_repo(stopbox.sandbox).open_pull("renovate/upwind", source_swapped())
    pull.comment("/stopbox fix")
    stopbox.settle()
    assert pull.files()["envs/prod/main.tf"].decode() == code("after")["envs/prod/main.tf"]
    overwritten = pull.push(source_swapped(), onto="main")
    assert "has been overwritten by a force-push" in stopbox.comment(pull)
    pull.comment("/stopbox fix")
    assert "Not pushed again" in stopbox.comment(pull)
    assert pull.head == overwritten
