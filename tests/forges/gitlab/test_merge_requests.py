import pytest

from bot.basics.errors import UnavailableError
from bot.sandbox.server import start_sandbox
from tests.support.gitlab import GREEN, Project, over_graphql


def test_a_new_merge_request_is_not_yet_readable(project):
    project.face.diffs.hold()
    request = project.repo.open_pull("other", {"other.tf": "new"})
    job = project.job()
    pull = job.pull(request.number)
    with pytest.raises(UnavailableError, match="not yet") as raised:
        job.diff(pull)
    assert raised.value.retry_after <= 5
    project.face.diffs.release()
    assert job.diff(pull).paths == {"other.tf"}


def test_the_diff_of_an_earlier_head_is_not_passed_off_as_the_new_one(project):
    project.face.diffs.hold()
    project.request.push({"other.tf": "new"})
    with pytest.raises(UnavailableError, match="not yet"):
        project.diff()


@over_graphql
def test_a_merge_request_with_no_changes_does_not_wait(project):
    project.repo.set_branch("same", project.repo.resolve())
    assert project.diff(project.repo.open_pull("same")).paths == frozenset()
    project.request.push({"main.tf": "old"})
    assert project.diff().paths == frozenset()


def test_a_list_that_gitlab_cut_short_cannot_tell(project):
    project.request.push({f"docs/{number}.md": str(number) for number in range(70)})
    assert len(project.diff().paths) == 71
    project.face.diffs.max_files = 70
    assert project.diff().paths is None


def test_a_file_renamed_out_of_terraform_keeps_its_old_name(project):
    request = project.repo.open_pull("off", {"main.tf": None, "main.tf.off": "old"})
    assert project.diff(request).paths == {"main.tf", "main.tf.off"}


def look(project, request):
    project.sandbox.traffic.clear()
    job = project.job()
    pull = job.pull(request.number)
    diff = job.diff(pull)
    job.file(diff.base_tip, ".stopbox.yml")
    job.write_check(pull, GREEN, via="status")
    return diff.base_tip, len(project.sandbox.traffic.calls)


@over_graphql
def test_the_true_tip_costs_no_call_of_its_own(project):
    tip = project.repo.push("main", {"README.md": "new"}, by="maintainer")
    assert look(project, project.request) == (tip, 4)


@over_graphql
def test_another_target_branch_costs_one_more_call_once(project):
    project.repo.set_branch("release", project.repo.resolve())
    project.request.retarget("release")
    for calls in (5, 4):
        tip = project.repo.push("release", {"README.md": str(calls)})
        assert look(project, project.request) == (tip, calls)


def test_a_project_is_read_by_id_after_another_takes_its_path(project):
    job, path = project.job(), project.repo.path
    project.repo.rename("platform/moved")
    project.sandbox.world.create_repo(path, {"main.tf": "other"}).open_pull("change", {"main.tf": "theirs"})
    assert job.pull(1).head == project.request.head


@pytest.mark.parametrize("kind", ["merge-request", "merged-result"])
def test_a_pipeline_leads_to_its_merge_request(project, kind):
    project.repo.open_pull("other", {"other.tf": "new"})
    pipeline = project.ci.start_pipeline(project.request, kind)
    assert project.job().pull_of_pipeline(pipeline.id) == project.request.number


def test_a_branch_s_pipeline_leads_to_no_merge_request(project):
    pipeline = project.ci.start_pipeline(project.request, "branch")
    assert project.job().pull_of_pipeline(pipeline.id) is None
    assert project.job().pull_of_pipeline(1) is None


def test_pushes_take_one_call_unless_there_was_a_retarget(project):
    first = project.request.head
    second = project.request.push({"main.tf": "newer"})
    pull = project.pull()
    project.sandbox.traffic.clear()
    assert [push.commit for push in project.job().pushes(pull)] == [first, second]
    assert len(project.sandbox.traffic.calls) == 1

    project.repo.set_branch("release", project.repo.resolve())
    project.request.retarget("release")
    project.request.comment("changed target branch from `made-up` to `main`")
    found = [(push.commit, push.base_branch) for push in project.job().pushes(project.pull())]
    assert found == [(first, "main"), (second, "main"), (second, "release")]


def test_an_instance_under_a_sub_path_with_nested_groups():
    with start_sandbox("gitlab", sub_path="/code/gitlab") as sandbox:
        project = Project(sandbox)
        repo = project.forge.find("platform/aws/infra")
        assert repo.url == f"{sandbox.url}/code/gitlab/platform/aws/infra"
        assert list(project.forge.repos("platform")) == [repo]
        project.request.push({f"docs/{number}.md": str(number) for number in range(40)})
        assert len(project.diff().paths) == 41


def test_a_user_can_own_projects_as_a_group_does(project):
    project.from_fork().source.grant("stopbox")
    assert [repo.path for repo in project.forge.repos("outsider")] == ["outsider/infra"]


@pytest.mark.parametrize("days_old", [0, 3])
def test_a_plain_fast_forward_lands_the_head_on_its_merge_base(project, days_old):
    start, request = project.repo.resolve(), project.request
    request.push({"other.tf": "new"})
    project.sandbox.world.clock.advance(days=days_old)
    request.merge(bypass=True)
    request.merge_method = "rebase"
    project.repo.set_branch("main", request.head)
    assert (project.pull().merge_commit, project.diff().base_tip) == (request.head, start)


def test_commits_that_were_rebased_as_they_merged_are_found_on_the_branch(project):
    tip = project.repo.push("main", {"README.md": "new"})
    landed = project.request.merge("rebase", bypass=True)
    project.sandbox.world.clock.advance(minutes=1)
    project.repo.push("main", {"README.md": "later"})
    [listed] = project.job().merged_pulls(project.request.created_at)
    assert (listed.merge_commit, project.pull().merge_commit, project.diff().base_tip) == (landed, landed, tip)
