"""A whole organisation, from the campaign to the last clean-up. ORGANISATION_SIZE=10 gives a quick run."""

import os
import re

import pytest

from tests.support.campaigning import campaign, run, stages, status
from tests.support.guide import NO_CHANGES, code, create_repo, post_apply, post_plan, recorded

REPOSITORIES = int(os.environ.get("ORGANISATION_SIZE", 200))
PROD, STAGING = "envs/prod", "envs/staging"


def cleanups(repo):
    return [pull for pull in repo.pulls.values() if pull.head_branch.startswith("stopbox/cleanup")]


def directories(repo):
    return [directory for directory in (PROD, STAGING) if f"{directory}/main.tf" in repo.files()]


def short_plan():
    """The recording, less the refresh that comes before the plan."""
    return re.sub(r"(?m)^module\..*\n", "", recorded("guide-example"))


def post_failed_apply(pull, directory):
    error = "Error: creating ECS Service: AccessDeniedException"
    title = f"Ran Apply for dir: `{directory}` workspace: `default`"
    pull.comment(f"{title}\n\n**Apply Error**\n```\n{error}\n```\n", by="atlantis")


def plan_and_merge(stopbox, pulls, text):
    for pull in pulls:
        for directory in directories(pull.repo):
            post_plan(pull, directory, text=text)
    stopbox.settle()
    for pull in pulls:
        pull.merge(("merge", "squash")[pull.repo.id % 2])
    stopbox.settle()


@pytest.mark.stack
def test_an_organisation_goes_from_campaign_to_cleaned_up(stopbox):
    tenth, plan = REPOSITORIES // 10, short_plan()
    repos = [
        create_repo(stopbox.sandbox, (PROD, STAGING) if at < tenth else (PROD,), path=f"acme/service-{at:03}")
        for at in range(REPOSITORIES)
    ]
    stragglers, failing, reverted = (repos[at * tenth : (at + 1) * tenth] for at in range(3))
    prompt, workspaces = repos[3 * tenth :], REPOSITORIES + tenth

    assert set(campaign(stopbox, "--open").values()) == {"opened"}
    assert stages(stopbox) == {"open": workspaces}
    plan_and_merge(stopbox, [repo.pulls[1] for repo in repos], plan)
    assert stages(stopbox) == {"merged": workspaces}
    assert not any(map(cleanups, repos))

    for repo in prompt:
        post_apply(repo.pulls[1], PROD)
    for repo in stragglers:
        post_apply(repo.pulls[1], STAGING)
    for repo in failing:
        post_failed_apply(repo.pulls[1], PROD)
    for repo in reverted:
        repo.push("main", {**code("before", (PROD,)), f"{PROD}/moved.tf": None})
    assert stages(stopbox) == {"applied": len(prompt) + tenth, "merged": 2 * tenth, "not started": tenth}
    waits = {row["repository"]: row["waiting_for"] for row in status(stopbox, "--stage", "merged")["workspaces"]}
    assert all("failed" in waits[repo.path] for repo in failing)
    assert "! the migration was reverted" in run(stopbox, "status", "--repo", reverted[0].path).stdout

    stopbox.clock.advance(days=1)
    for repo in (*stragglers, *failing, *reverted):
        stopbox.sweep(repo)
    assert [len(cleanups(repo)) for repo in repos] == [int(repo in prompt) for repo in repos]
    again = campaign(stopbox, "--open")
    assert [name for name, state in again.items() if state != "no caller"] == [repo.name for repo in reverted]
    assert {again[repo.name] for repo in reverted} == {"merged before"}

    second_tries = [repo.open_pull("again", code("after", (PROD,))) for repo in reverted]
    plan_and_merge(stopbox, second_tries, plan)
    assert not any(map(cleanups, (*stragglers, *failing, *reverted)))
    for pull in (*second_tries, *(repo.pulls[1] for repo in (*stragglers, *failing))):
        post_apply(pull, PROD)
    assert stages(stopbox) == {"applied": workspaces}

    plan_and_merge(stopbox, [pull for repo in repos for pull in cleanups(repo)], NO_CHANGES)
    assert stages(stopbox) == {"cleaned up": workspaces}
    assert [len(cleanups(repo)) for repo in repos] == [1] * REPOSITORIES
    assert not any(path.endswith("moved.tf") for repo in repos for path in repo.files())
