import json
import re
from contextlib import closing

import pytest

from bot.basics.refs import Job
from bot.store.database import Store
from bot.worker.periodic import SWEEP_TIMER
from tests.support.ci_job import stopbox
from tests.support.guide import create_repo
from tests.support.vault import token_settings

MERGEABLE = {"atlantis.yaml": "projects:\n- {dir: envs/prod, apply_requirements: [mergeable]}\n"}
APPLY = "A stop blocks the apply"


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(sandbox, *arguments, **settings):
        env = {**sandbox.face.settings(), **{f"STOPBOX_{name}": value for name, value in settings.items()}}
        result = stopbox("doctor", "--json", *arguments, env=env)
        found = json.loads(result.stdout)["diagnoses"]
        assert result.exit_code == any(one["ok"] is False for one in found)
        assert all(one["mend"] for one in found if one["ok"] is False)
        return found

    return run


def subjects(found, ok):
    return [one["subject"] for one in found if one["ok"] is ok]


def test_a_sound_installation_passes_and_nothing_is_written(sandbox, doctor, tmp_path):
    repo = create_repo(sandbox, more=MERGEABLE)
    repo.protect(pinned=True)

    found = doctor(sandbox, repo.path)

    assert subjects(found, False) == []
    assert {"Settings", ".stopbox.yml", "Recipes", "Mode", APPLY} <= set(subjects(found, True))
    assert "Database" in subjects(found, None)
    assert (sandbox.traffic.writes, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize("fault", ["unprotected", "mode"])
def test_mergeable_protects_no_apply_unless_the_merge_is_blocked(sandbox, doctor, fault):
    repo = create_repo(sandbox, more=MERGEABLE, settings="mode: comment" if fault == "mode" else None)
    if fault == "unprotected":
        repo.protections.clear()

    assert APPLY in subjects(doctor(sandbox, repo.path), False)


def test_gitlab_is_judged_by_the_way_of_blocking_that_the_policy_names(gitlab, doctor):
    repo = create_repo(gitlab, settings="block_with: external-check")

    assert "A stop blocks the merge" in subjects(doctor(gitlab, repo.path), False)


def test_no_failure_hides_another(github, doctor):
    repo = create_repo(github, settings="mod: enforce", more={".stopbox/recipes/own.yml": "id: [", **MERGEABLE})
    repo.protections.clear()

    found = doctor(
        github,
        repo.path,
        DATABASE_URL="mysql://user:hunter2@db/x",
        POLICY_FILE="absent.yml",
        GITLAB_TOKEN_FILE="absent",
    )

    failed = ["Settings", "Settings", "Database", ".stopbox.yml", "Recipes", "A failed check blocks the merge", APPLY]
    assert subjects(found, False) == failed
    assert "GitHub credentials" in subjects(found, True)
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(("status", "ok"), [(403, False), (502, None)])
def test_a_refusal_fails_but_an_outage_cannot_be_told(github, doctor, status, ok):
    repo = create_repo(github)
    github.traffic.fail(on="/repos/acme/infra$", status=status, times=99)

    assert "Repository" in subjects(doctor(github, repo.path), ok)


def test_a_misspelt_setting_and_a_missing_webhook_secret_are_told(github, doctor):
    found = doctor(github, GITHUB_WEBHOOK_SECRET="", SWEEP_SECOND="60")

    assert [one["detail"].split(":")[0] for one in found if one["ok"] is False] == [
        "Set STOPBOX_GITHUB_WEBHOOK_SECRET",
        "STOPBOX_SWEEP_SECOND is not a setting.",
    ]


def test_the_queue_fails_without_a_worker_or_with_a_late_job(github, doctor, database_url):
    assert "Database" not in subjects(doctor(github, DATABASE_URL=database_url), True)
    with closing(Store.open(database_url)) as store:
        assert subjects(doctor(github, DATABASE_URL=database_url), False) == ["Queue"]
        store.timers.take(SWEEP_TIMER, 900)
        assert {"Database", "Queue"} <= set(subjects(doctor(github, DATABASE_URL=database_url), True))
        store.jobs.enqueue(Job("repo", github.repo(create_repo(github)).ref), delay=-600)
        assert subjects(doctor(github, DATABASE_URL=database_url), False) == ["Queue"]


def test_hcp_terraform_needs_the_run_task(github, doctor):
    cloud = 'terraform {\n  cloud {\n    workspaces {\n      name = "prod"\n    }\n  }\n}\n'
    repo = create_repo(github, more={"envs/prod/cloud.tf": cloud})

    assert APPLY in subjects(doctor(github, repo.path), False)
    assert APPLY in subjects(doctor(github, repo.path, HCP_HMAC_KEY="key", HCP_URL=github.url), None)


def test_the_text_says_what_it_cannot_tell_and_how_to_mend_it(github, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    output = stopbox("doctor", create_repo(github).path, env=github.face.settings()).stdout

    assert f"cannot tell  {APPLY}: No file here shows what applies this code.\n             → Wherever" in output


def test_an_organisation_gets_a_line_for_each_repository_and_an_unreadable_one_stops_nothing(
    sandbox, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for path in ("acme/a", "acme/b", "acme/c", "other/d"):
        create_repo(sandbox, more=MERGEABLE, path=path, settings="mode: comment" if path == "acme/c" else None).protect(
            pinned=True
        )
    sandbox.traffic.fail(
        on=f"/repos/acme/a/|/projects/{sandbox.repo(sandbox.world.repos[min(sandbox.world.repos)]).ref.id}/",
        status=403,
        times=99,
    )

    result = stopbox("doctor", "acme", env=sandbox.face.settings())

    lines = dict(
        reversed(found) for found in re.findall(r"^(ok|FAILED|cannot tell) +(\w+/\w): ", result.stdout, re.MULTILINE)
    )
    assert (list(lines), lines["acme/a"], lines["acme/c"], result.exit_code) == (
        ["acme/a", "acme/b", "acme/c"],
        "FAILED",
        "FAILED",
        1,
    )
    assert lines["acme/b"] != "FAILED"
    assert "acme/c: Mode: " in result.stdout


def test_a_glob_chooses_repositories_and_one_that_fits_none_fails(github, doctor):
    for path in ("acme/infra-a", "acme/shop"):
        create_repo(github, more=MERGEABLE, path=path).protect(pinned=True)

    result = stopbox("doctor", "--json", "*/Infra-*", env=github.face.settings())

    [found] = json.loads(result.stdout)["repositories"]
    assert (found["repository"], result.exit_code) == ("acme/infra-a", 0)
    assert APPLY in subjects(found["diagnoses"], True)
    assert subjects(doctor(github, "nobody/*"), False) == ["Repository"]


@pytest.mark.stack
def test_vault_and_redis_are_tried(github, doctor, vault, redis):
    login = {name.removeprefix("STOPBOX_"): value for name, value in token_settings(vault).items()}
    vault.put("stopbox", hook="secret")
    reference = {"GITHUB_WEBHOOK_SECRET": "", "GITHUB_WEBHOOK_SECRET_VAULT": "secret/stopbox#hook"}
    assert {"Vault", "Redis"} <= set(subjects(doctor(github, **login, **reference, QUEUE_URL=redis.url), True))

    vault.seal()
    redis.stop()
    found = doctor(github, **login, **reference, QUEUE_URL=redis.url)

    assert subjects(found, False) == ["Settings", "Vault", "Redis"]
    assert "GitHub credentials" in subjects(found, True)
