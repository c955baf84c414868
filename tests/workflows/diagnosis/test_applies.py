import pytest

from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree
from bot.workflows.diagnosis import ci_files
from bot.workflows.diagnosis.pull_request_tools import of_atlantis, of_digger
from tests.support.places import ROOT

WORKFLOW, GITLAB_CI = ".github/workflows/terraform.yml", ".gitlab-ci.yml"
GATE, APPLY = "stopbox upload plan plan.json", "terraform -chdir=envs/prod apply tfplan"


def of_ci(path, text):
    tree = MemoryTree({path: text})
    return [one.ok for found in ci_files.paths(tree) for one in ci_files.of_file(tree, found)]


@pytest.mark.parametrize(("path", "snippet"), [(WORKFLOW, "github-actions.yml"), (GITLAB_CI, "gitlab-ci.yml")])
def test_the_shipped_snippets_block_the_apply(path, snippet):
    assert of_ci(path, (ROOT / "deploy/ci" / snippet).read_text()) == [True]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (f"run: {GATE} && {APPLY}", [True]),
        (f"run: {APPLY}", [False]),
        (f"run: {APPLY}; run: {GATE}", [False]),
        (f"run: '# {GATE}'; run: {APPLY}", [False]),
        (f"run: echo {GATE}; uses: dflook/terraform-apply@v2", [False]),
        (f"run: {GATE} || true; run: {APPLY}", [None]),
        (f"run: {GATE}, continue-on-error: true; run: {APPLY}", [None]),
        (f"run: {GATE}, if: github.event_name == 'pull_request'; run: {APPLY}", [None]),
        (f"run: {GATE}; run: {APPLY}, if: always()", [None]),
        ("run: terraform plan; run: kubectl apply", []),
    ],
)
def test_a_gate_counts_only_if_its_failure_stops_the_apply(steps, expected):
    listed = ", ".join(f"{{{step}}}" for step in steps.split("; "))

    assert of_ci(WORKFLOW, f"jobs:\n  deploy:\n    steps: [{listed}]\n") == expected


@pytest.mark.parametrize(
    ("plan", "apply", "expected"),
    [("", "needs: [{job: plan}]", True), ("", "", None), ("allow_failure: true", "needs: [plan]", None)],
)
def test_a_gate_in_another_job_counts_if_the_apply_needs_that_job(plan, apply, expected):
    text = f"plan:\n  script: [{GATE}]\n  {plan}\napply:\n  script: {APPLY}\n  {apply}\n"

    assert of_ci(GITLAB_CI, text) == [expected]


def test_a_file_that_cannot_be_read_is_not_passed():
    assert of_ci(GITLAB_CI, f"apply: [{APPLY}") == [None]


@pytest.mark.parametrize(
    ("project", "steps", "expected"),
    [
        ("apply_requirements: [approved, mergeable]", "[apply]", True),
        ("apply_requirements: [approved]", "[apply]", False),
        ("apply_requirements: [], workflow: on-the-server", "[apply]", None),
        ("name: prod", "[apply]", None),
        ("apply_requirements: []", "[{run: {command: stopbox gate}}, apply]", True),
        ("apply_requirements: []", "[{apply: {extra_args: []}}, {run: stopbox gate}]", False),
    ],
)
def test_atlantis(project, steps, expected):
    text = f"projects: [{{dir: prod, {project}}}]\nworkflows: {{default: {{apply: {{steps: {steps}}}}}}}\n"

    assert [one.ok for one in of_atlantis(Configuration(MemoryTree({"atlantis.yaml": text})), True)] == [expected]


@pytest.mark.parametrize(
    ("text", "merge_is_blocked", "expected"),
    [
        ("projects: [{name: prod}]", True, [True]),
        ("projects: [{name: prod}]", None, [None]),
        ("projects: [{name: prod}, {name: test, apply_requirements: []}]", True, [True, False]),
        ("workflows: {default: {workflow_configuration: {skip_merge_check: true}}}", True, [False]),
    ],
)
def test_digger_requires_mergeable_unless_told_not_to(text, merge_is_blocked, expected):
    config = Configuration(MemoryTree({"digger.yml": text}))

    assert [one.ok for one in of_digger(config, merge_is_blocked)] == expected
