from bot.forges.model import Permission
from bot.workflows.diagnosis.repository import diagnose_repository
from bot.workflows.session import Session
from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.team import PROD


def stopped(stopbox, approvers):
    stopbox.sandbox.world.create_team("acme/platform", "on-call", "reader")
    pull = open_migration(create_repo(stopbox.sandbox, PROD, f"approvers: {approvers}"), PROD)
    pull.repo.grant("on-call", Permission.WRITE)
    pull.repo.grant("reader", Permission.READ)
    post_plan(pull, "envs/prod", "tainted")
    assert stopbox.check(pull) == "failure"
    return pull


def diagnosed(stopbox, pull):
    found = diagnose_repository(Session(stopbox.services, stopbox.sandbox.repo(pull.repo)))
    return [one.ok for one in found if one.subject == "Approvers"]


def test_a_member_of_a_team_who_has_write_access_can_waive(stopbox):
    pull = stopped(stopbox, '["@alice", "@acme/platform"]')
    pull.comment("/stopbox waive fine", by="admin")
    pull.comment("/stopbox waive fine", by="reader")
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox waive fine", by="on-call")
    assert stopbox.check(pull) == "success"
    assert diagnosed(stopbox, pull) == [True]


def test_a_team_that_cannot_be_read_is_named_and_does_not_lock_out_the_admins(stopbox):
    pull = stopped(stopbox, '["@acme/plaform"]')
    pull.comment("/stopbox waive fine", by="maintainer")
    assert stopbox.check(pull) == "failure"
    assert "cannot read the members of `@acme/plaform`" in stopbox.comment(pull)
    assert diagnosed(stopbox, pull) == [False]
    pull.comment("/stopbox waive fine", by="admin")
    assert stopbox.check(pull) == "success"
