import pytest

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.records.pull import Check
from tests.support.gitlab import CI_FILE, GREEN, PENDING, RED

KINDS = ["branch", "merge-request", "merged-result"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_status_holds_the_teams_green_pipeline_until_it_passes(with_ci, kind):
    pipeline = with_ci.ci.start_pipeline(with_ci.request, kind)
    with_ci.write(PENDING)
    with_ci.ci.finish(pipeline)
    with_ci.assert_blocked("ci_still_running")
    with_ci.write(RED)
    with_ci.assert_blocked("ci_must_pass")
    with_ci.write(GREEN)
    assert with_ci.ci.pipelines == [pipeline]
    assert with_ci.request.merge()


def test_the_status_goes_to_the_pipeline_that_is_shown_and_not_to_the_newest(with_ci):
    shown = with_ci.ci.start_pipeline(with_ci.request, "merge-request")
    newer = with_ci.ci.start_pipeline(with_ci.request, "branch")
    with_ci.write(RED)
    assert (list(shown.shown), list(newer.shown)) == (["test", "stopbox/plan"], ["test"])


def test_a_green_status_does_not_make_a_red_pipeline_green(with_ci):
    with_ci.ci.finish(with_ci.ci.start_pipeline(with_ci.request), "failed")
    with_ci.write(GREEN)
    with_ci.assert_blocked()


@pytest.mark.parametrize("kind", KINDS)
def test_the_pipeline_of_an_earlier_head_gets_nothing(with_ci, kind):
    with_ci.ci.start_pipeline(with_ci.request, kind)
    with_ci.request.push({"main.tf": "newer"})
    with_ci.write(GREEN)
    assert with_ci.sandbox.traffic.writes == []


def test_a_verdict_on_an_earlier_head_does_not_reach_the_new_heads_pipeline(with_ci):
    earlier = with_ci.pull()
    with_ci.request.push({"main.tf": "newer"})
    with_ci.ci.start_pipeline(with_ci.request)
    with_ci.job().write_check(earlier, GREEN, via="status")
    assert with_ci.request.check() is None


def test_each_new_pipeline_is_a_new_place(with_ci):
    places = [with_ci.pull().check_place]
    for _ in range(2):
        with_ci.ci.start_pipeline(with_ci.request)
        places.append(with_ci.pull().check_place)
    assert len(set(places)) == 3
    assert [pull.check_place for pull in with_ci.job().open_pulls()] == places[-1:]


def ci_on_the_default_branch(project):
    project.repo.push("main", CI_FILE, by="maintainer")


def ci_added_by_the_merge_request(project):
    project.request.push(CI_FILE)


def ci_kept_in_another_project(project):
    project.settings.ci_config_path = "terraform.yml@platform/pipelines"


def ci_with_no_file(project):
    project.ci.create(project.repo, project.repo.resolve(), "main", "push", project.request.author)


@pytest.mark.parametrize(
    "set_up", [ci_on_the_default_branch, ci_added_by_the_merge_request, ci_kept_in_another_project, ci_with_no_file]
)
def test_no_pipeline_is_started_while_the_teams_is_still_to_come(project, set_up):
    set_up(project)
    for check in (PENDING, RED, GREEN):
        project.write(check)
    assert project.sandbox.traffic.writes == []
    project.assert_blocked("ci_must_pass")


def test_a_project_without_ci_gets_a_pipeline_that_holds_only_the_status(project):
    before = project.pull().check_place
    project.write(RED)
    project.assert_blocked()
    assert project.pull().check_place == before
    project.write(GREEN)
    assert project.request.merge()


def test_the_status_joins_the_pipeline_that_another_bot_started(with_ci):
    with_ci.request.post_status("atlantis/plan", "success")
    with_ci.write(RED)
    with_ci.assert_blocked()
    assert len(with_ci.ci.pipelines) == 1


def test_a_skipped_pipeline_that_blocks_is_not_turned_green(with_ci):
    with_ci.ci.start_pipeline(with_ci.request, skipped=True)
    with_ci.write(GREEN)
    with_ci.assert_blocked()


def test_a_skipped_pipeline_that_counts_as_success_is_turned_red(with_ci):
    with_ci.settings.skipped_counts_as_success = True
    with_ci.ci.start_pipeline(with_ci.request, skipped=True)
    with_ci.write(RED)
    with_ci.assert_blocked()


def test_pending_can_be_written_twice(project):
    project.write(PENDING)
    project.write(PENDING)
    assert [call.reply.status for call in project.sandbox.traffic.writes] == [201, 400]
    assert project.request.check().state == "pending"


def test_a_locked_commit_is_tried_again_later_and_not_here(project):
    project.sandbox.traffic.fail(on="POST .*/statuses/", status=409)
    with pytest.raises(UnavailableError) as raised:
        project.write(RED)
    assert (raised.value.retry_after, len(project.sandbox.traffic.writes)) == (3, 1)


def test_another_bad_request_is_not_taken_for_success(project):
    project.sandbox.traffic.fail(on="POST .*/statuses/", status=400)
    with pytest.raises(ForgeError):
        project.write(PENDING)


def test_a_long_title_is_cut_and_a_long_link_left_out(project):
    project.write(Check("failure", "word\n" * 200, url="https://example.com/" + "a" * 300))
    status = project.request.check()
    assert (len(status.title), status.url) == (255, None)


def test_a_forks_pipeline_in_the_project_gets_the_status(with_ci):
    request = with_ci.from_fork()
    with_ci.ci.finish(with_ci.ci.start_pipeline(request))
    with_ci.write(RED, request)
    with_ci.assert_blocked(request=request)


def test_a_pipeline_in_a_fork_gets_the_status_where_stopbox_may_write(with_ci):
    request = with_ci.from_fork()
    request.source.grant("stopbox")
    with_ci.ci.finish(with_ci.ci.start_pipeline(request, in_fork=True))
    with_ci.write(RED, request)
    with_ci.assert_blocked(request=request)


@pytest.mark.parametrize("public", [True, False])
def test_a_fork_that_cannot_be_blocked_is_an_error_unless_it_passes(with_ci, public):
    request = with_ci.from_fork()
    with_ci.ci.settings[request.source].public = public
    pipeline = with_ci.ci.start_pipeline(request, in_fork=True)
    with_ci.write(GREEN, request)
    with pytest.raises(ForgeError, match="fork where Stopbox cannot set a status"):
        with_ci.write(RED, request)
    assert with_ci.ci.pipelines == [pipeline]


def test_the_gate_writes_nothing(project):
    project.write(RED, via="gate")
    assert project.sandbox.traffic.writes == []


@pytest.fixture
def external(project):
    project.settings.pipelines_must_succeed = False
    project.face.require_external_check(project.repo, "compliance").answers[
        project.request.id, project.request.head
    ] = project.repo.post_status(project.repo.resolve(), "compliance", "success")
    return project.face.require_external_check(project.repo)


def test_the_external_check_blocks_until_it_passes(project, external):
    project.assert_blocked("status_checks_must_pass")
    project.write(RED, via="external-check")
    project.assert_blocked("status_checks_must_pass")
    project.write(GREEN, via="external-check")
    assert project.request.merge()


def test_each_request_of_the_external_check_is_a_new_place(project, external):
    first = project.pull().check_place
    project.write(GREEN, via="external-check")
    settled = project.pull().check_place
    assert project.pull().check_place == settled
    project.face.events.retry_check(project.request, external)
    assert project.pull().check_place not in (first, settled)


@pytest.mark.parametrize(("check", "writes"), [(PENDING, 0), (RED, 1), (GREEN, 1)])
def test_an_answer_that_stands_is_not_sent_again(project, external, check, writes):
    for _ in range(2):
        project.write(check, via="external-check")
    assert len(project.sandbox.traffic.writes) == writes


def test_an_answer_for_an_earlier_head_is_dropped(project, external):
    earlier = project.pull()
    project.request.push({"main.tf": "newer"})
    project.job().write_check(earlier, GREEN, via="external-check")
    assert project.request.check() is None


def test_a_missing_external_check_says_how_to_add_it(project):
    with pytest.raises(ForgeError, match="stopbox setup gitlab --external-check"):
        project.write(RED, via="external-check")
