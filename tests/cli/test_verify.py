import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from tests.support.judging import CALL, LOG_GROUP, call, lab_files
from tests.support.migrating import widget
from tests.support.places import LAB, SHARED
from tests.support.plan_samples import atlantis_parts

PLANS = LAB / "plans"
VERDICTS = {name: entry["verdict"] for name, entry in json.loads((PLANS / "index.json").read_text()).items()}
GOOD = PLANS / "guide-example/plan.txt"
DESTRUCTIVE = PLANS / "log-group-dropped/plan.txt"


def verify(*arguments, **options):
    return CliRunner().invoke(main, ["verify", *map(str, arguments)], catch_exceptions=False, **options)


def report(*arguments, **options):
    result = verify(*arguments, "--json", **options)
    assert result.exit_code != 2, result.output
    answer = json.loads(result.stdout)
    assert result.exit_code == (0 if answer["verdict"] == "pass" else 1)
    assert "FAKE-" not in result.output
    return answer


def sides(scenario="guide-example"):
    return "--before", PLANS / scenario / "before", "--after", PLANS / scenario / "after"


def by_workspace(answer):
    return {plan["workspace"]: plan["verdict"] for plan in answer["plans"]}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def in_roots(side, *roots, scenario="guide-example"):
    return {f"{root}/{path}": text for root in roots for path, text in lab_files(scenario, side).items()}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Commits `before` to main, and leaves `after` on a branch."""
    for name in ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "BASE_BRANCH_NAME", "CI_DEFAULT_BRANCH"):
        monkeypatch.delenv(name, raising=False)

    def git(*arguments):
        identity = ("-c", "user.name=author", "-c", "user.email=author@example.com", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    def make(before, after, *, base="main", run_in="."):
        write(tmp_path, before)
        git("init", "-b", base)
        git("add", ".")
        git("commit", "-m", "Before")
        git("switch", "-c", "migrate")
        write(tmp_path, after)
        monkeypatch.chdir(tmp_path / run_in)

    return make


@pytest.mark.parametrize("scenario", VERDICTS)
def test_each_lab_scenario_gets_its_verdict_from_text(scenario):
    assert report(PLANS / scenario / "plan.txt", *sides(scenario))["verdict"] == VERDICTS[scenario]


@pytest.mark.corpus
@pytest.mark.parametrize("scenario", VERDICTS)
def test_every_format_of_a_lab_scenario_gets_the_same_findings(scenario):
    def findings(file):
        answer = report(file, *sides(scenario))
        assert answer["verdict"] == VERDICTS[scenario], file
        return {(each["kind"], each["address"]) for each in answer["findings"]}

    folder = SHARED / "lab/plans" / scenario
    from_text = findings(folder / "plan.txt")
    for file in folder.glob("plan.*"):
        if "terragrunt-all" not in file.name:
            assert findings(file) == from_text, file


@pytest.mark.corpus
@pytest.mark.parametrize("scenario", ["guide-example", "failed-apply"])
@pytest.mark.parametrize("file", ["replan.txt", "replan.json"])
def test_the_plan_after_a_whole_or_half_apply_passes(scenario, file):
    assert report(SHARED / "lab/plans" / scenario / file, *sides(scenario))["verdict"] == "pass"


@pytest.mark.corpus
def test_each_unit_of_a_terragrunt_log_gets_its_own_verdict():
    answer = report(SHARED / "lab/plans/guide-example/plan.terragrunt-all.txt", *sides())

    assert by_workspace(answer) == {"prod": "pass", "staging": "unexpected"}


def test_text_gives_the_finding_its_cause_once_and_the_verdict_last():
    lines = verify(DESTRUCTIVE, *sides("log-group-dropped")).output.splitlines()

    assert lines[3].startswith(f"  stop        `{LOG_GROUP}` is replaced because `name` changes.")
    assert sum("lacks `logging.cloudwatch_log_group`" in line for line in lines) == 1
    assert lines[-1] == "Verdict: stop. Do not apply."


def test_json_gives_the_whole_address_and_the_cause():
    finding = report("-", *sides("log-group-dropped"), input=DESTRUCTIVE.read_bytes())["findings"][0]

    assert (finding["kind"], finding["address"]) == ("stop", f"{CALL}.{LOG_GROUP}")
    assert "logging.cloudwatch_log_group" in finding["message"]


def test_the_worst_of_several_plans_is_the_verdict():
    assert report(GOOD, DESTRUCTIVE, *sides())["verdict"] == "stop"


@pytest.mark.parametrize(("plan", "verdict"), [("moved-forgotten", "unexpected"), ("destroy", "stop")])
def test_deleting_the_blocks_before_the_apply_does_not_pass(plan, verdict):
    assert report(PLANS / plan / "plan.txt", *sides("cleanup"))["verdict"] == verdict


@pytest.mark.parametrize(
    ("code", "plan", "verdict"),
    [
        ("after", "log-group-dropped", "stop"),
        ("after", "guide-example", "pass"),
        ("after", "internal-lb-afterwards", "pass"),
        ("before", "old-branch-after-apply", "unexpected"),
        ("before", "old-module-no-changes", "pass"),
        ("before", "init-not-run", "incomplete"),
    ],
)
def test_a_change_with_no_migration_is_judged_if_its_plan_carries_or_undoes_one(tmp_path, code, plan, verdict):
    shutil.copytree(PLANS / "guide-example" / code, tmp_path / "code")

    answer = report(PLANS / plan / "plan.txt", "--before", tmp_path / "code", "--after", tmp_path / "code")

    assert answer["verdict"] == verdict


@pytest.mark.stack
def test_the_old_code_comes_from_the_merge_base(repository):
    repository(lab_files("guide-example", "before"), lab_files("guide-example", "after"))

    assert report(GOOD)["verdict"] == "pass"
    assert report(PLANS / "old-module-no-changes/plan.txt")["verdict"] == "incomplete"


@pytest.mark.stack
def test_with_no_merge_base_it_says_what_to_do(repository):
    repository(lab_files("guide-example", "before"), lab_files("guide-example", "after"), base="trunk")

    result = verify(GOOD)

    assert result.exit_code == 2
    assert "--before" in result.stderr
    assert report(GOOD, "--base", "trunk")["verdict"] == "pass"


def wrapped(side):
    return {**in_roots(side, "modules/agent"), "envs/prod/main.tf": call("agent", "../../modules/agent")}


def wrapped_plan():
    return DESTRUCTIVE.read_text().replace(CALL, f"module.agent.{CALL}")


@pytest.mark.stack
def test_a_wrapper_above_the_root_module_is_seen(repository):
    repository(wrapped("before"), wrapped("after"), run_in="envs/prod")

    assert by_workspace(report("-", input=wrapped_plan())) == {"envs/prod": "stop"}


def test_a_wrapper_is_seen_in_two_checkouts_and_missed_aloud_in_less(tmp_path):
    write(tmp_path / "old", wrapped("before"))
    write(tmp_path / "new", wrapped("after"))
    shutil.copytree(tmp_path / "old/envs/prod", tmp_path / "copy")
    after = ("--after", tmp_path / "new/envs/prod")

    assert report("-", "--before", tmp_path / "old/envs/prod", *after, input=wrapped_plan())["verdict"] == "stop"
    assert (
        "lies above the folders given"
        in verify("-", "--before", tmp_path / "copy", *after, input=wrapped_plan()).stderr
    )


@pytest.mark.stack
class TestWithTwoRootModules:
    @pytest.fixture(autouse=True)
    def _migrated(self, repository):
        repository(in_roots("before", "envs/prod", "envs/dev"), in_roots("after", "envs/prod", "envs/dev"))

    def test_a_bare_plan_must_say_which_it_is_for(self):
        result = verify(GOOD)

        assert result.exit_code == 2
        assert "envs/dev, envs/prod" in result.stderr
        assert verify(GOOD, "--workspace", "envs/prdo").exit_code == 2

    def test_a_plan_is_named_by_an_argument_an_option_or_its_folder(self):
        shutil.copy(GOOD, "envs/dev/plan.txt")

        assert by_workspace(report(f"envs/prod={DESTRUCTIVE}", "envs/dev/plan.txt")) == {
            "envs/prod": "stop",
            "envs/dev": "pass",
        }
        assert by_workspace(report(GOOD, "--workspace", "./envs/prod/")) == {"envs/prod": "pass"}

    def test_a_comment_names_its_own(self):
        projects = "".join(
            f"### {number}. dir: `envs/{name}` workspace: `default`\n```diff\n{plan.read_text()}\n```\n\n---\n"
            for number, name, plan in ((1, "dev", GOOD), (2, "prod", DESTRUCTIVE))
        )
        listing = "1. dir: `envs/dev` workspace: `default`\n1. dir: `envs/prod` workspace: `default`\n"

        answer = report("-", input=f"Ran Plan for 2 projects:\n\n{listing}\n{projects}")

        assert by_workspace(answer) == {"envs/dev": "pass", "envs/prod": "stop"}

    def test_a_workspace_with_no_plan_is_listed_and_can_be_required(self):
        assert report(f"envs/dev={GOOD}")["unplanned"] == ["envs/prod"]
        assert by_workspace(report(f"envs/dev={GOOD}", "--every-workspace")) == {
            "envs/dev": "pass",
            "envs/prod": "incomplete",
        }


@pytest.mark.parametrize(("side", "verdict"), [(0, "pass"), (1, "unexpected")])
@pytest.mark.stack
def test_settings_count_only_from_before_the_change(repository, side, verdict):
    files = [lab_files("deposed", "before"), lab_files("deposed", "after")]
    files[side][".stopbox.yml"] = "ignore: [terraform_data.release]\n"
    repository(*files)

    assert report(PLANS / "deposed/plan.txt")["verdict"] == verdict


OWN_RECIPE = """
id: own
old: {archive: aws-ecs-sensor}
new: {archive: aws-ecs-runtime, version: 1.5.1}
plan: {stop_box: [aws_ecs_service]}
"""


@pytest.mark.parametrize(("side", "verdict"), [(0, "stop"), (1, "pass")])
@pytest.mark.stack
def test_a_repositorys_recipes_count_only_from_before_the_change(repository, side, verdict):
    files = [lab_files("guide-example", "before"), lab_files("guide-example", "after")]
    files[side][".stopbox/recipes/own.yml"] = OWN_RECIPE
    repository(*files)

    assert report(GOOD)["verdict"] == verdict


def test_a_recipe_can_be_given_as_a_file_a_folder_or_an_id(tmp_path):
    write(tmp_path, {"own.yml": OWN_RECIPE})

    assert report(GOOD, *sides(), "--recipe", tmp_path / "own.yml")["verdict"] == "stop"
    assert report(GOOD, *sides(), "--recipe", tmp_path)["verdict"] == "stop"
    assert report(GOOD, *sides(), "--recipe", tmp_path, "--recipe", "upwind-ecs-sensor-to-runtime")["verdict"] == "pass"
    assert "Did you mean" in verify(GOOD, *sides(), "--recipe", "upwind-ecs-sensor").stderr


@pytest.mark.stack
def test_a_var_file_settles_a_value_that_the_exception_needs(repository):
    def with_variable(side):
        files = lab_files("registry-credentials-false", side)
        files["main.tf"] = files["main.tf"].replace("= false", "= var.auth") + 'variable "auth" {}\n'
        return files | {"dev.tfvars": "auth = false", "prod.tfvars": "auth = true"}

    repository(with_variable("before"), with_variable("after"))
    plan = PLANS / "registry-credentials-false/plan.txt"

    assert report(plan)["verdict"] == "stop"
    assert report(plan, "--var-file", "dev.tfvars")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("file", "words"), [(PLANS / "missing.txt", "cannot be read"), (PLANS / "guide-example/state-list.txt", "plan")]
)
def test_a_file_with_no_plan_is_a_wrong_call(file, words):
    result = verify(file, *sides())

    assert result.exit_code == 2
    assert words in result.stderr


def test_it_loads_none_of_the_servers_libraries_nor_the_reader_of_text():
    heavy = "{'sqlalchemy', 'github', 'flask', 'requests', 'rich', 'jinja2', 'bot.terraform.plans.text'}"
    script = f"import sys, bot.api, bot.cli.forecast, bot.cli.verify; print(sorted({heavy} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(("kept", "verdict"), [((0, 1, 2), "pass"), ((0, 2), "incomplete"), ((0, 1), "incomplete")])
def test_the_parts_of_a_split_comment_are_joined(tmp_path, kept, verdict):
    parts = atlantis_parts(GOOD.read_text(), 3)
    write(tmp_path, {f"{number}.md": parts[number] for number in kept})

    assert report(*sorted(tmp_path.iterdir()), *sides())["verdict"] == verdict
    assert report("-", *sides(), input="\n".join(parts[number] for number in kept))["verdict"] == verdict


@pytest.mark.parametrize(("action", "verdict"), [("no-op", "incomplete"), ("delete", "stop")])
def test_cut_json_is_incomplete_unless_it_shows_a_stop(action, verdict):
    entry = {"address": f"{CALL}.{LOG_GROUP}", "change": {"actions": [action]}}
    text = json.dumps({"format_version": "1.2", "resource_changes": [entry]})

    assert report("-", *sides(), input=text[:-3])["verdict"] == verdict


def test_a_plan_does_not_pass_against_code_that_lacks_its_migration():
    old = PLANS / "log-group-dropped/before"

    assert report(DESTRUCTIVE, "--before", old, "--after", old)["verdict"] == "stop"
    assert report(GOOD, "--before", old, "--after", old)["verdict"] == "incomplete"


@pytest.mark.parametrize(("symbol", "phrase"), [("~", "updated in-place"), ("-", "destroyed")])
def test_an_everyday_change_to_the_old_module_passes(symbol, phrase):
    old = PLANS / "guide-example/before"
    plan = (
        "Terraform will perform the following actions:\n\n"
        f"  # {CALL}.aws_lambda_function.registry_credentials_loader[0] will be {phrase}\n\n"
        f"Plan: 0 to add, {int(symbol == '~')} to change, {int(symbol == '-')} to destroy.\n"
    )

    assert report("-", "--before", old, "--after", old, input=plan)["verdict"] == "pass"


@pytest.mark.parametrize("plan", [DESTRUCTIVE, PLANS / "destroy/plan.txt"])
@pytest.mark.parametrize("version", ["1.0.0", "2.0.0"])
@pytest.mark.stack
def test_a_plan_does_not_pass_against_another_root_module(repository, plan, version):
    before = in_roots("before", "prod") | {"network/main.tf": widget()}
    repository(before, in_roots("after", "prod") | {"network/main.tf": widget(version=version)}, run_in="network")

    assert ("incomplete", CALL) in [(finding["kind"], finding["address"]) for finding in report(plan)["findings"]]


def test_a_folder_with_no_code_is_a_wrong_call(tmp_path):
    result = verify(DESTRUCTIVE, "--before", PLANS / "guide-example/before", "--after", tmp_path)

    assert (result.exit_code, "holds no Terraform" in result.stderr) == (2, True)


def test_a_repository_that_git_cannot_open_is_not_called_missing(tmp_path):
    write(tmp_path, {".git": "gitdir: gone", **lab_files("guide-example", "after")})

    assert "git cannot open the repository" in verify(GOOD, "--after", tmp_path).stderr


@pytest.mark.stack
def test_a_generated_var_file_does_not_hide_lost_inputs(repository):
    name = "silent-inputs-dropped"
    repository(lab_files(name, "before"), lab_files(name, "after") | {"generated.tfvars": ""})

    assert report(PLANS / name / "plan.txt", "--var-file", "generated.tfvars")["verdict"] == "unexpected"


@pytest.mark.parametrize(("values", "verdict"), [('cluster = "mine"', "pass"), ("auth = false", "stop")])
@pytest.mark.stack
def test_what_an_ignored_var_file_sets_was_unknown_before_the_change(repository, values, verdict):
    def with_variables(side):
        files = lab_files("registry-credentials-false", side)
        main = files["main.tf"].replace("= false", "= var.auth").replace('"my-cluster"', "var.cluster")
        variables = 'variable "auth" { default = false }\nvariable "cluster" { default = "shared" }\n'
        return files | {"main.tf": main + variables, ".gitignore": "*.tfvars"}

    repository(with_variables("before"), with_variables("after") | {"terraform.tfvars": values})

    assert report(PLANS / "registry-credentials-false/plan.txt")["verdict"] == verdict


def test_a_plan_that_a_log_shows_twice_can_be_given_a_workspace():
    assert report("-", "--workspace", ".", *sides(), input=GOOD.read_text() * 2)["verdict"] == "pass"


@pytest.fixture
def two_roots(repository, tmp_path_factory):
    """Gives a copy of the old code. Only `staging` translates to the guide's call."""
    before = in_roots("before", "prod", scenario="customised") | in_roots("before", "staging")
    repository(before, in_roots("after", "prod", "staging"))
    write(copy := tmp_path_factory.mktemp("old"), before)
    return copy


@pytest.mark.stack
def test_the_old_code_can_be_a_whole_checkout_when_the_new_is_one_root_module(two_roots):
    assert by_workspace(report(GOOD, "--before", two_roots, "--after", "staging")) == {"staging": "pass"}


@pytest.mark.stack
def test_a_workspace_is_known_by_its_absolute_path_or_by_a_plan_below_it(two_roots, tmp_path):
    write(tmp_path, {"staging/out/plan.txt": GOOD.read_text()})

    assert by_workspace(report(f"{tmp_path / 'staging'}={GOOD}")) == {"staging": "pass"}
    assert by_workspace(report("staging/out/plan.txt")) == {"staging": "pass"}


def test_a_plan_that_carries_a_migration_says_when_the_old_call_was_not_seen(tmp_path):
    new = PLANS / "guide-example/after"

    assert "carries a migration that the change does not" in verify(GOOD, "--before", new, "--after", new).stdout
    assert "check --before" in verify(GOOD, "--before", tmp_path, "--after", new).stderr
