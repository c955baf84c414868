from tests.support import posters
from tests.support.guide import NO_CHANGES, create_repo, open_migration, post_apply, post_plan
from tests.support.team import BAD, GOOD, PROD, TWEAK


def once_planned(stopbox, *names, settings=None):
    repo = create_repo(stopbox.sandbox, PROD, settings)
    earlier = repo.open_pull("earlier", TWEAK)
    for name in names:
        post_plan(earlier, "envs/prod", text=NO_CHANGES, workspace=name)
    stopbox.settle()
    earlier.merge()
    return repo


def planned_in_eu(repo):
    pull = open_migration(repo, PROD)
    post_plan(pull, "envs/prod", workspace="eu")
    return pull


def test_a_project_that_the_base_branch_has_renamed_is_not_waited_for(stopbox):
    projects = "version: 3\nprojects: [{name: %s, dir: envs/prod}]\n"
    repo = create_repo(stopbox.sandbox, PROD, more={"atlantis.yaml": projects % "prod"})
    earlier = repo.open_pull("earlier", TWEAK)
    earlier.comment(posters.atlantis_projects("Plan", {("prod", "envs/prod"): NO_CHANGES}), by="atlantis")
    stopbox.settle()
    earlier.merge()
    repo.push("main", {"atlantis.yaml": projects % "shop-prod"})
    pull = open_migration(repo, PROD)
    pull.comment(posters.atlantis_projects("Plan", {("shop-prod", "envs/prod"): GOOD}), by="atlantis")
    assert stopbox.check(pull) == "success"


def test_a_name_expires_unless_a_plan_renews_it(stopbox):
    repo = once_planned(stopbox, "old", "us")
    stopbox.wait(days=100)
    post_plan(repo.open_pull("later", {"envs/prod/later.tf": ""}), "envs/prod", text=NO_CHANGES, workspace="us")
    stopbox.settle()
    stopbox.wait(days=100)
    pull = planned_in_eu(repo)
    assert stopbox.check(pull) == "pending"
    assert pull.check().title == "Waiting for a plan of envs/prod:us"


def test_a_rollout_keeps_waiting_for_a_name_until_it_is_forgotten(stopbox):
    repo = once_planned(stopbox, "us")
    pull = planned_in_eu(repo)
    post_plan(pull, "envs/prod", workspace="us")
    post_apply(pull, "envs/prod", workspace="eu")
    stopbox.settle()
    pull.merge()
    stopbox.settle()
    stopbox.wait(days=200)
    pull.comment("/stopbox recheck")
    assert stopbox.cleanups(repo) == []
    pull.comment("/stopbox forget envs/prod:us")
    assert len(stopbox.cleanups(repo)) == 1


def test_the_comment_offers_to_forget_a_name_and_write_access_can(stopbox):
    pull = planned_in_eu(once_planned(stopbox, "old"))
    assert "comment `/stopbox forget envs/prod:old`" in stopbox.comment(pull)
    pull.comment("/stopbox forget envs/prod:old", by="stranger")
    assert stopbox.check(pull) == "pending"
    pull.comment("/stopbox forget envs/prod:old")
    assert stopbox.check(pull) == "success"


def test_forgetting_clears_no_loss_here_or_on_another_pull_request(stopbox):
    repo = once_planned(stopbox, "old")
    pull = planned_in_eu(repo)
    post_plan(pull, "envs/prod", text=BAD, workspace="old")
    pull.comment("/stopbox forget envs/prod:old", by="admin")
    assert "has been planned on this pull request" in stopbox.comment(pull)
    other = repo.open_pull("other", {name: text for name, text in pull.files().items() if name.endswith(".tf")})
    other.comment("/stopbox forget envs/prod:old")
    assert "Forgot `envs/prod:old`" in stopbox.comment(other)
    assert stopbox.check(pull) == "failure"


def test_a_loss_that_a_rollout_shows_cannot_be_forgotten(stopbox):
    pull = planned_in_eu(once_planned(stopbox))
    post_plan(pull, "envs/prod", text=BAD, workspace="us")
    stopbox.settle()
    pull.merge(bypass=True, by="admin")
    stopbox.settle()
    pull.comment("/stopbox forget envs/prod:us")
    assert f"shows a loss on pull request {pull.number}" in stopbox.comment(pull)


def test_a_declared_workspace_is_not_forgotten_and_the_answer_says_what_to_do(stopbox):
    pull = planned_in_eu(once_planned(stopbox, "us", settings="workspaces: [{dir: envs/prod, name: us}]"))
    assert "/stopbox forget envs" not in stopbox.comment(pull)
    pull.comment("/stopbox forget envs/prod:us", by="admin")
    assert stopbox.check(pull) == "pending"
    assert "is declared in `.stopbox.yml`. Remove it there" in stopbox.comment(pull)


def test_the_only_state_of_a_root_module_is_not_forgotten(stopbox):
    pull = open_migration(once_planned(stopbox, "default"), PROD)
    pull.comment("/stopbox forget envs/prod")
    assert "is a root module in the code" in stopbox.comment(pull)
