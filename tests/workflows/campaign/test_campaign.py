import pytest

from tests.support.campaigning import BRANCH, RECIPE, campaign, run, stages, status
from tests.support.guide import code, create_repo, open_migration
from tests.support.installation import installed

PROD = ("envs/prod",)
OPENING = r"POST .*/(pulls|merge_requests)$"
OLD_PROVIDER = 'terraform {\n  required_providers {\n    aws = { version = "~> 5.0" }\n  }\n}\n'


def caller(stopbox, name, **options):
    return create_repo(stopbox.sandbox, PROD, path=f"acme/{name}", **options)


def test_without_open_it_finds_the_callers_in_few_calls_and_writes_nothing(stopbox):
    caller(stopbox, "web")
    stopbox.sandbox.world.create_repo("acme/done", {"main.tf": code("after", PROD)["envs/prod/main.tf"]})
    stopbox.sandbox.world.create_repo("acme/docs", {"README.md": "No Terraform\n"})
    assert campaign(stopbox) == {"web": "ready", "done": "no caller", "docs": "no caller"}
    assert stopbox.sandbox.traffic.writes == []
    assert len(stopbox.sandbox.traffic.calls) <= 2 + 6 + 3 + 2
    assert stages(stopbox) == {"not started": 1}


def test_it_opens_one_translated_pull_request_whose_stage_takes_the_place_of_not_started(stopbox):
    repo = caller(stopbox, "web")
    assert campaign(stopbox, "--open", "--draft", "--label", "migration") == {"web": "opened"}
    assert campaign(stopbox, "--open") == {"web": "open"}
    [pull] = repo.pulls.values()
    assert pull.files()["envs/prod/main.tf"].decode() == code("after")["envs/prod/main.tf"]
    assert pull.files()["envs/prod/moved.tf"].count(b"moved {") == 6
    assert (pull.draft, pull.labels) == (True, ["migration"])
    assert "Plan `envs/prod`" in pull.body
    assert (stopbox.check(pull), stages(stopbox)) == ("pending", {"open": 1})

    pull.close()
    assert campaign(stopbox, "--open") == {"web": "closed"}
    assert (len(repo.pulls), stages(stopbox)) == (1, {"blocked": 1})
    assert "to be reopened" in status(stopbox)["workspaces"][0]["waiting_for"]


def test_what_it_must_leave_alone_or_cannot_read_does_not_stop_the_rest(stopbox):
    caller(stopbox, "broken", more={"envs/prod/more.tf": "module {{{\n"})
    caller(stopbox, "off", settings="mode: off")
    caller(stopbox, "observed", settings="mode: observe")
    caller(stopbox, "pinned", more={"envs/prod/providers.tf": OLD_PROVIDER})
    open_migration(caller(stopbox, "theirs"), PROD)
    pushed = caller(stopbox, "pushed")
    theirs = pushed.push(BRANCH, {**code("after", PROD), "NOTES.md": "Mine\n"})
    tweaked = code("before", PROD)["envs/prod/main.tf"].replace("my-cluster", "other")
    caller(stopbox, "web").open_pull("tweak", {"envs/prod/main.tf": tweaked})
    assert campaign(stopbox, "--open") == {
        "broken": "failed",
        "observed": "switched off",
        "off": "switched off",
        "pinned": "needs upgrade",
        "pushed": "branch taken",
        "theirs": "person's pull request",
        "web": "opened",
    }
    assert pushed.branches[BRANCH] == theirs
    printed = run(stopbox, "campaign", RECIPE, "--org", "acme", "--repo", "pinned")
    assert printed.exit_code == 1
    assert "upgrade first (1)\n  acme/pinned  1 call, 1 workspace\n    - envs/prod/providers.tf:3" in printed.stdout


def test_filters_and_the_cap_choose_what_is_opened(stopbox):
    repos = {name: caller(stopbox, name, settings="team: web") for name in ("web-a", "web-b", "web-c")}
    caller(stopbox, "web-data", settings="team: data")
    caller(stopbox, "other", settings="team: web")
    options = ("--repo", "web-*", "--exclude", "acme/web-c", "--team", "web", "--max-open", "1")
    assert campaign(stopbox, *options) == {"web-a": "ready", "web-b": "capped", "web-data": "other team"}
    assert campaign(stopbox, *options, "--open")["web-a"] == "opened"
    assert campaign(stopbox, *options, "--open")["web-b"] == "capped"
    repos["web-a"].pulls[1].close()
    assert campaign(stopbox, *options, "--open")["web-b"] == "opened"


def test_after_an_interruption_it_goes_on_from_its_own_branch_and_the_new_base(stopbox):
    def interrupt(_seconds):
        raise KeyboardInterrupt

    repo = caller(stopbox, "web")
    stopbox.sandbox.traffic.fail(on=OPENING)
    assert campaign(stopbox, "--open", sleep=interrupt) == {"web": "ready"}
    assert (BRANCH in repo.branches, repo.pulls) == (True, {})
    tip = repo.push("main", {"README.md": "Newer\n"})
    assert campaign(stopbox, "--open") == {"web": "opened"}
    assert repo.pulls[1].merge_base == tip


def test_a_lost_reply_opens_no_second_pull_request(stopbox):
    repo = caller(stopbox, "web")
    stopbox.sandbox.traffic.fail("lost-reply", on=OPENING)
    assert campaign(stopbox, "--open") == {"web": "opened"}
    assert len(repo.pulls) == 1


def test_a_pull_request_whose_labels_are_refused_counts_towards_the_cap(tmp_path):
    with installed("github", tmp_path) as stopbox:
        for name in "ab":
            caller(stopbox, name)
        stopbox.sandbox.traffic.fail(on="/labels", status=403)
        assert campaign(stopbox, "--open", "--label", "x", "--max-open", "1") == {"a": "opened", "b": "capped"}


def test_the_body_says_what_needs_a_person_and_keeps_names_as_text(stopbox):
    main = code("before", PROD)["envs/prod/main.tf"].replace("create_scanner ", "made_up_input  ")
    repo = stopbox.sandbox.world.create_repo("acme/web", {"@admin <b>/main.tf": main})
    campaign(stopbox, "--open")
    body = repo.pulls[1].body
    assert "### Needs a person first\n\n- `@admin <b>/main.tf:1`: " in body
    assert "made_up_input" in body
    assert "@admin" not in "".join(body.split("`")[::2])


def test_the_pace_holds_across_runs(stopbox):
    first, second = caller(stopbox, "a"), caller(stopbox, "b")
    campaign(stopbox, "--open", "--per-hour", "1", "--max-open", "1")
    campaign(stopbox, "--open", "--per-hour", "1")
    assert (second.pulls[1].created_at - first.pulls[1].created_at).total_seconds() >= 3600


def test_it_leaves_half_of_the_rate_limit_to_checks(tmp_path):
    with installed("github", tmp_path) as stopbox:
        for name in "abc":
            caller(stopbox, name)
        stopbox.sandbox.face.limits.calls_per_hour = 30
        assert set(campaign(stopbox, "--open", sleep=lambda _: stopbox.clock.advance(hours=1)).values()) == {"opened"}
        replies = [call.reply for call in stopbox.sandbox.traffic.calls]
        assert min(int(reply.headers.get("X-RateLimit-Remaining", 30)) for reply in replies) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RECIPE[:-1], "--org", "acme"), f"Did you mean {RECIPE}?"),
        ((RECIPE, "--org", "acme", "--repo", "nothing"), "No repository there fits"),
        ((RECIPE, "--org", "acme", "--forge", "other"), "No such forge"),
    ],
)
def test_a_wrong_call_names_its_cause(stopbox, arguments, message):
    caller(stopbox, "web")
    result = run(stopbox, "campaign", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
