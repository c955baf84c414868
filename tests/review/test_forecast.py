"""What a forecast does to the decision and to its words. STOPBOX_TEST_REWRITE=1 writes the golden comments anew."""

import os
import re
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import pytest
from msgspec.structs import replace

from bot.changes.detect import detect
from bot.forecast.model import AttributeChange, Cause, Forecast, Problem, Row, UnreadModule
from bot.policy.model import Policy
from bot.posts.reading import read_file
from bot.recipes.loading import built_in, parse_recipe
from bot.records.evidence import Evidence
from bot.records.overrides import Override
from bot.report.comment import render_review
from bot.report.explanation import explanation_data, explanation_lines
from bot.report.headline import Review, headline_of
from bot.review.decision import decide
from bot.review.facts import Facts, PullRequestCode
from bot.review.forecasts import with_forecasts, with_sharing
from bot.rollout.applied import ApplyStatus
from bot.terraform.packages import Package, Unread
from bot.terraform.plans.model import Plan
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Target
from tests.support.code import BACKEND, configuration
from tests.support.forecasts import (
    DROPS_A_KEY,
    LIMITS,
    MOVES,
    NEW_DEFAULT,
    RENAMES,
    REPLACES,
    SAME,
    SETTINGS,
    STORE,
    db,
    files_of,
)
from tests.support.places import ROOT
from tests.support.team import plan

NOW = datetime(2026, 1, 1, tzinfo=UTC)
DECLARED = {"atlantis.yaml": "version: 3\nprojects: [{dir: app}]\n"}
EMPTY = Plan()


@cache
def fetch(request):
    pinned = request.version or request.source.version
    version = pinned.removeprefix("~> ").removeprefix("v")
    guide = "https://example.com/UPGRADE.md" if version == "2.0.0" else None
    return Package(configuration(files_of(version)), ".", version, pinned.startswith("~>"), guide)


def gathered(before, after, *, policy=None, fetch=fetch, recipes=()):
    policy, book = policy or Policy(), built_in().with_recipes(recipes)
    old, new = configuration(before), configuration({**before, **after})
    code = PullRequestCode(old, new, old, frozenset(after), book, detect(old, new, book))
    find = partial(find_workspaces, new, policy=policy)
    facts = Facts(policy=policy, code=code, changed_workspaces=find(code.changed_directories(policy)), head="a" * 40)
    return with_forecasts(with_sharing(facts, find, fetch), fetch)


def bump(to, *, roots=("app",), more=None, **options):
    before, after = ({f"{root}/main.tf": db(version, LIMITS) for root in roots} for version in ("1.0.0", to))
    return gathered({**before, **(more or {})}, after, **options)


def planned(facts, *changes, plan_=None, directory="app"):
    read = plan_ or read_file(plan(*changes).encode(), "plan").plans[0].plan
    target = Target(directory, "default")
    evidence = Evidence("1", "plan", NOW, "ci", "upload", target, commit=facts.head, binding="stated", plan=read)
    return replace(facts, evidence=[evidence])


def review(facts):
    return Review(decision=decide(facts), head=facts.head, detection=facts.code.detection)


def actions(facts):
    return [finding.action for outcome in decide(facts).outcomes for finding in outcome.findings]


@pytest.mark.parametrize(
    ("to", "more", "state", "comments", "title"),
    [
        (SAME, {}, "success", False, "This bump changes nothing for this caller. No plan was verified"),
        (f"~> {SAME}", {}, "success", False, "changes nothing for this caller, assuming `1.0.1`"),
        ("3.0.0", DECLARED, "pending", False, "Waiting for a plan of `app`. This bump changes nothing"),
        (MOVES, {}, "success", False, "No plan was verified"),
        (NEW_DEFAULT, {}, "success", True, "No plan was verified"),
        (REPLACES, {}, "pending", True, f"Waiting for a plan of `app`: this would replace `{STORE}`"),
        (DROPS_A_KEY, {}, "failure", True, "A problem in the code of `app`"),
        (RENAMES, {}, "failure", True, "A problem in the code of `app`"),
    ],
)
def test_the_check_and_the_comment_before_any_plan(to, more, state, comments, title):
    seen = review(bump(to, more=more))
    assert (seen.decision.state, seen.worth_a_comment) == (state, comments)
    assert title in headline_of(seen).title


@pytest.mark.parametrize("setting", ["quiet", "off"])
def test_a_quiet_policy_fetches_nothing(setting):
    assert decide(bump(DROPS_A_KEY, policy=Policy(no_recipe=setting), fetch=pytest.fail)).state == "success"


def test_a_plan_clears_only_a_missing_block_and_only_if_it_is_whole_and_loses_nothing():
    assert actions(planned(bump(DROPS_A_KEY), ("~", SETTINGS))) == ["key-dropped"]
    renamed = bump(RENAMES)
    assert actions(planned(renamed, plan_=EMPTY)) == []
    assert "moved-block-missing" in actions(planned(renamed, ("-", STORE), ("+", "module.db.terraform_data.this")))
    assert actions(planned(renamed, plan_=Plan(unchanged=(STORE,)))) == ["no-trace", "moved-block-missing"]


def test_an_accepted_problem_stays_accepted_when_its_line_and_value_change():
    [finding] = decide(bump(DROPS_A_KEY)).outcomes[0].findings
    accept = Override("1", "accept", "dev", NOW, "meant", "app", (finding.identity,))
    before, after = ({"app/main.tf": "\n\n" + db(one, LIMITS.replace("20", "9"))} for one in ("1.0.0", DROPS_A_KEY))
    assert decide(replace(gathered(before, after), overrides=[accept])).state == "success"


@pytest.mark.parametrize(
    ("to", "found"), [(NEW_DEFAULT, ["no-trace"]), (f"~> {NEW_DEFAULT}", []), (MOVES, []), (SAME, [])]
)
def test_an_empty_plan_is_refused_only_against_a_sure_change(to, found):
    assert actions(planned(bump(to), plan_=EMPTY)) == found


def test_an_empty_plan_passes_where_the_change_has_been_applied():
    facts = bump(NEW_DEFAULT)
    assert "/stopbox applied" in headline_of(review(planned(facts, plan_=EMPTY))).next_step
    assert actions(replace(planned(facts, plan_=EMPTY), apply_statuses={"app": ApplyStatus(migrated=True)})) == []
    assert actions(planned(facts, plan_=Plan(sources={"db": "acme/db/aws"}, versions={"db": NEW_DEFAULT}))) == []


def test_a_plan_overrules_a_loss_and_a_title_does_not_deny_a_plan():
    assert decide(planned(bump(REPLACES), ("~", STORE))).state == "success"
    assert "changes nothing" not in headline_of(review(planned(bump(SAME), ("~", STORE)))).title


def test_a_finding_names_the_cause_that_the_forecast_has():
    forecast = Forecast((Row("module.db.aws_vpc.this[*]", "replace", False, causes=(Cause("cidr", True, '"a"'),)),))
    facts = planned(replace(bump(SAME), forecasts={"app": forecast}), ("-/+", 'module.db.aws_vpc.this["x"]'))
    [finding] = decide(facts).outcomes[0].findings
    assert finding.cause == 'It comes from the new default of `cidr`. To keep the old value, set `cidr = "a"`.'


def test_a_module_that_cannot_be_read_is_named_and_holds_nothing():
    seen = review(bump(DROPS_A_KEY, fetch=lambda _: Unread("access is refused")))
    assert (seen.decision.state, seen.worth_a_comment) == ("success", False)
    assert headline_of(seen).title.startswith("No plan was verified. The module `")
    assert "was not read: access is refused" in headline_of(seen).title


@pytest.mark.parametrize(
    ("call", "before", "stays"),
    [("db.module.x", (), True), ("db.module.x", ("module.db.module.x",), False), ("other", (), False)],
)
def test_a_shown_problem_outlives_only_a_fetch_that_it_rested_on(call, before, stays):
    shown = replace(decide(bump(DROPS_A_KEY)).outcomes[0].foreseen, unread=before)
    forecast = Forecast(unread=(UnreadModule(f"module.{call}", "x", Unread("access is refused")),))
    facts = replace(bump(SAME), forecasts={"app": forecast}, foreseen={"app": shown})
    assert actions(facts) == ["key-dropped"] * stays


@pytest.mark.parametrize(("kind", "found"), [("aws_ecs_task_definition", []), ("aws_lb", ["default-causes-loss"])])
def test_a_changed_default_is_no_problem_if_what_it_replaces_is_harmless(kind, found):
    row = Row(f"module.db.{kind}.this", "replace", True, causes=(Cause("cpu", is_default=True),))
    problem = Problem("default-causes-loss", "module.db", "cpu", "It is replaced.", "app/main.tf", 1)
    assert actions(replace(bump("2.0.0"), forecasts={"app": Forecast((row,), (problem,))})) == found


def test_a_refactor_with_no_block_is_said_once():
    resource = 'resource "aws_sqs_queue" "LABEL" {\n  name = "jobs"\n}\n' + BACKEND
    facts = gathered(*({"app/main.tf": resource.replace("LABEL", label)} for label in ("old", "new")))
    assert facts.forecasts["app"].has_loss
    assert (actions(facts), actions(planned(facts, plan_=EMPTY))) == (["missing-move"], [])


@pytest.mark.parametrize(
    ("problem", "stays"),
    [
        (("value-lost", "limits"), False),
        (("default-causes-loss", "suffix"), False),
        (("default-causes-loss", "engine"), True),
        (("moved-block-missing", STORE), False),
        (("input-required", "zone"), True),
    ],
)
def test_a_written_recipe_wins_where_it_speaks(problem, stays):
    facts = _with_a_recipe()
    rows = (
        Row(STORE, "replace", True, causes=(Cause("suffix", True),)),
        Row(SETTINGS, "replace", True, causes=(Cause("engine", True),)),
    )
    forecast = Forecast(rows, (Problem(problem[0], "module.db", problem[1], "It is so.", "app/main.tf", 1),))
    assert actions(replace(facts, forecasts={"app": forecast})) == [problem[0]] * stays


@cache
def _with_a_recipe():
    text = """
version: 1
id: db-1-to-2
title: Version 2
old: {registry: acme/db/aws, versions: "< 2.0"}
new: {version: 2.0.0}
inputs:
  - drop: [limits]
plan:
  expected:
    - {address: terraform_data.store, action: replace, why: Its name gets a suffix.}
"""
    before, after = {"app/main.tf": db("1.0.0", LIMITS)}, {"app/main.tf": db("2.0.0")}
    return gathered(before, after, recipes=(parse_recipe(text, "recipe.yml"),))


def _unit(version, source="db"):
    include = 'include "common" {\n  path = "../common.hcl"\n}\n'
    return f'{include}terraform {{\n  source = "tfr:///acme/{source}/aws?version={version}"\n}}\n'


@pytest.mark.parametrize(("edit", "found"), [(("burst", "peak"), ["dev", "prod"]), (("\n}", "\n\n}"), ["dev"])])
def test_a_unit_that_shares_an_edited_input_is_changed_too(edit, found):
    common = f'inputs = {{\n  name = "orders"\n  {LIMITS}\n}}\n'
    units = {"dev": _unit("1.0.0"), "prod": _unit("1.0.0"), "other": _unit("1.0.0", "cache")}
    before = {"common.hcl": common, **{f"{name}/terragrunt.hcl": text for name, text in units.items()}}
    decision = decide(gathered(before, {"common.hcl": common.replace(*edit), "dev/terragrunt.hcl": _unit(DROPS_A_KEY)}))
    assert list(decision.by_id) == found
    assert [one.workspace.id for one in decision.outcomes if one.findings] == found[-1:]


@pytest.mark.parametrize("shared", ["common.tfvars", "modules/settings/main.tf"])
def test_so_is_a_root_that_shares_a_variable_file_or_a_local_module(shared):
    if shared.endswith(".tfvars"):
        text, reading, value = "days = 7\n", 'variable "days" {}\n', "var.days"
    else:
        text, value = 'output "days" { value = 7 }\n', "module.settings.days"
        reading = 'module "settings" { source = "../modules/settings" }\n'
    old, new = (BACKEND + reading + db(version, f"retention = {value}") for version in ("1.0.0", SAME))
    before = {shared: text, "dev/main.tf": old, "prod/main.tf": old}
    decision = decide(gathered(before, {shared: text.replace("7", "9"), "dev/main.tf": new}))
    assert decision.by_id["prod"].roles == {"shared input"}
    assert [row.address for row in decision.by_id["prod"].forecast.rows] == [SETTINGS]


def test_forty_workspaces_get_each_row_and_each_problem_once():
    comment = render_review(review(bump("2.0.0", roots=[f"envs/{number}" for number in range(40)])))
    assert (comment.count(f"| `{STORE}` |"), comment.count("and 39 other places")) == (1, 1)


def test_explain_shows_each_row_beside_the_plan():
    seen = review(planned(bump(REPLACES), ("~", STORE)))
    assert f"  forecast    ⚠️ replace `{STORE}` (the plan: update)" in explanation_lines(seen)
    assert explanation_data(seen)["workspaces"][0]["forecast"] == [
        {"address": STORE, "action": "replace", "sure": True}
    ]


def test_text_from_a_module_stays_text():
    hostile = "a` | <b>@all</b> [x](https://example.com)\n/merge"
    row = Row(STORE, "update", True, None, (AttributeChange(hostile, hostile, "b"),), (Cause(hostile),))
    forecast = Forecast(
        (row,), (Problem("key-dropped", "module.db", "k", hostile, hostile, 1),), not_evaluated=(hostile,)
    )
    lines = render_review(review(replace(bump(SAME), forecasts={"app": forecast}))).splitlines()
    outside_code = [re.sub(r"\\.|(`+).*?(?<!`)\1(?!`)", "", line) for line in lines]
    assert not any(markup in part for part in outside_code for markup in ("<b>", "@all", "](https"))
    assert not any(line.startswith("/") for line in lines)
    assert [line.replace("\\|", "").count("|") for line in lines if STORE in line] == [4]


@pytest.mark.parametrize("name", ["forecast", "forecast-beside-a-plan"])
def test_people_read_what_the_golden_file_shows(name):
    facts = bump("2.0.0") if name == "forecast" else planned(bump(REPLACES), ("-/+", STORE))
    text = render_review(review(replace(facts, since_push=timedelta(hours=1)))).replace("\u200b", "") + "\n"
    golden = ROOT / "tests/report/golden" / f"{name}.md"
    if os.environ.get("STOPBOX_TEST_REWRITE"):
        golden.write_text(text)
    assert text == golden.read_text()


def test_the_title_says_why_an_update_that_may_force_a_replacement_holds_the_check():
    row = Row(STORE, "update", False, attributes=(AttributeChange("ami", "a", "b", forces=True),))
    seen = review(replace(bump(SAME), forecasts={"app": Forecast((row,))}))
    assert (seen.decision.state, f"may replace `{STORE}`" in headline_of(seen).title) == ("pending", True)
