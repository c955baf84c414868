"""What differs where merge requests are read over REST. The other tests of this folder run on both ways."""

import math

import pytest

from bot.basics.errors import UnavailableError
from bot.sandbox.routing import Reply
from tests.support.gitlab import GREEN, RED, over_graphql, over_rest


def graphql_lines(project):
    return [line for line in project.job().diagnose() if line.subject == "GraphQL"]


@over_rest
def test_doctor_shows_the_fallback(project):
    [line] = graphql_lines(project)
    assert line.ok is None
    assert "404" in line.detail


@over_graphql
def test_doctor_is_silent_about_graphql_that_works(project):
    assert graphql_lines(project) == []


@over_graphql
@pytest.mark.parametrize("kind", [None, "branch", "merge-request", "merged-result"])
def test_both_ways_give_the_same_pull_request_and_diff(with_ci, kind):
    if kind:
        with_ci.ci.start_pipeline(with_ci.request, kind)
    first = with_ci.pull(), with_ci.diff()
    with_ci.sandbox.traffic.fail(on="graphql", status=404, times=math.inf)
    assert (with_ci.pull(), with_ci.diff()) == first


@over_graphql
def test_a_partial_answer_is_not_used_and_pauses_nothing(project):
    handle = project.face.handle
    partial = Reply({"data": {"projects": {"nodes": [{}]}}, "errors": [{"message": "Ref is not valid"}]})
    project.face.handle = lambda asked: partial if "graphql" in asked.path else handle(asked)
    assert [project.pull().head for _ in range(2)] == [project.request.head] * 2
    assert sum("graphql" in repr(call) for call in project.sandbox.traffic.calls) == 2


@over_graphql
def test_an_event_among_the_notes_is_passed_over(project):
    def with_event(asked):
        reply = handle(asked)
        [found] = reply.body["data"]["projects"]["nodes"]
        found["mergeRequest"]["notes"]["nodes"].insert(0, {"id": "gid://gitlab/LabelNote/9fa3", "lastEditedBy": None})
        return reply

    note = project.request.comment("Plan")
    comments, handle = project.job().comments(1), project.face.handle
    project.face.handle = with_event
    assert project.job().editors(1, comments) == {note.id: ()}


@over_rest
def test_a_merge_request_with_a_pipeline_costs_five_calls(with_ci):
    with_ci.ci.start_pipeline(with_ci.request)
    with_ci.pull()
    with_ci.sandbox.traffic.clear()
    job = with_ci.job()
    pull = job.pull(1)
    job.file(job.diff(pull).base_tip, ".stopbox.yml")
    job.write_check(pull, RED, via="status")
    assert len(with_ci.sandbox.traffic.calls) == 5


@over_rest
def test_no_pipeline_is_started_if_gitlab_will_not_say_whether_ci_runs(project):
    project.sandbox.traffic.fail(on="/pipelines$", status=403, times=math.inf)
    project.write(GREEN)
    project.assert_blocked("ci_must_pass")


@over_rest
def test_an_empty_list_that_gitlab_has_not_counted_cannot_tell(project):
    project.request.push({"main.tf": "old"})
    assert project.diff().paths is None


def test_a_fast_forward_whose_commits_are_refused_is_still_listed(project):
    project.request.merge("rebase", bypass=True)
    project.repo.set_branch("main", project.request.head)  # The head itself landed, and no copy of it.
    project.sandbox.traffic.fail(on="/commits$", status=404, times=math.inf)
    assert [pull.merge_commit for pull in project.job().merged_pulls(project.request.created_at)] == [
        project.request.head
    ]


def test_the_head_is_not_passed_off_as_the_copy_that_landed(project):
    project.repo.push("main", {"other.tf": "new"})
    project.request.merge("rebase", bypass=True)
    project.sandbox.traffic.fail(on="/commits$", status=404)
    with pytest.raises(UnavailableError):
        project.job().merged_pulls(project.request.created_at)
