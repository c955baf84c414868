import html
import json

import pytest

from bot.posts.atlantis import CONTINUES
from bot.posts.model import PostedApply
from bot.posts.parts import join_parts
from bot.posts.reading import read_comment
from bot.terraform.plans.model import Change, Counts
from bot.workspaces.workspace import Target
from tests.support.plan_samples import APPLIED, DESTROY, OPENING, PLAN, TARGETING, destroyed, gap_kinds, summary
from tests.support.posters import quoted

SHA = "ab" * 20
DATABASE = "aws_db_instance.main"
TOTALS = summary(destroy=1).strip()


def tfcmt(output, title="Plan Result", result=TOTALS, note=""):
    command = "apply" if "Apply" in title else "plan"
    marker = json.dumps({"Command": command, "Program": "tfcmt", "SHA1": SHA, "Target": "prod"})
    fold = "Details" if command == "apply" else "Change Result"
    return (
        f"## {title} (prod)\n\n<pre><code>{html.escape(result)}</code></pre>\n\n* Delete\n  * {DATABASE}\n\n"
        f"<details><summary>{fold} (Click me)</summary>\n\n{note}\n\n```hcl\n{output}```\n\n</details>\n\n"
        f"<!-- github-comment: {marker} -->"
    )


def digger(*reports, command="plan"):
    folds = "".join(
        f"  <details><summary>{title}</summary>\n\n```terraform\n{body}```\n</details>\n" for title, body in reports
    )
    return f"<details ><summary>{command} for prod 2026-01-02 03:04:05 (UTC)</summary>\n{folds}</details>"


def terrateam(body, command="Plan", success=":thumbsup:"):
    return (
        f"## Terrateam {command} Output :thumbsup:\n\n**Dir**: envs\n\n**Workspace**: prod\n\n"
        f"**Success**: {success}\n\n**Step**: tf/plan\n\n{body}\n"
    )


def dflook(output, status=":memo: Plan generated", extra="", form="diff"):
    marker = json.dumps({"workspace": "prod", "plan_text_format": form})
    return (
        f"<!-- dflook/terraform-github-actions {marker} -->\nTerraform plan in __envs/my_app__\n{extra}\n"
        f"<details>\n<summary>{TOTALS}</summary>\n\n```diff\n{output}```\n</details>\n\n{status} in [CI #1](url)"
    )


def tf_via_pr(output, command="plan", result=TOTALS):
    return (
        f"```fish\ntofu {command} -chdir=envs -workspace=prod\n```\n<details><summary>Diff of 1 change.</summary>\n\n"
        f"```diff\n- {DATABASE} will be destroyed\n```\n</details>\n<details><summary>{result}</br>\n</summary>\n\n"
        f"```hcl\n{output}```\n</details>\n<!-- tofu-7-{'0' * 32}.tfplan -->"
    )


def snippet(output, outcome="success"):
    return (
        f"#### Terraform Plan 📖`{outcome}`\n\n<details><summary>Show Plan</summary>\n\n```\n\n{output}```\n\n"
        "</details>\n\n*Pusher: @author, Action: `pull_request`, Working Directory: `envs`, Workflow: `CI`*"
    )


def borchero(section, totals="0 to re-create, 1 to delete", address=DATABASE, body='- id = "FAKE-PASSWORD" -> null\n'):
    return (
        f"## prod\n\n**→ Resource Changes: 0 to create, 0 to update, {totals}, 0 ephemeral.**\n\n### ⚙️ {section}\n\n"
        f"<details><summary><code>{address}</code></summary>\n\n```diff\n{body}```\n</details>\n\n_Commit: `{SHA}`_"
    )


TFBUDDY = (
    ":seedling: <b>Additions:</b> 0\n:cyclone: <b>Changes:</b> 0\n:recycle: <b>Replacements:</b> 0\n"
    f":boom: <b>Destructions:</b> 1\n<ul>\n<li><code>{DATABASE}</code></li>\n</ul>\n<b>Plan: </b> 1 to destroy."
)
J2MD = f"### 0 to add, 0 to change, 1 to destroy, 0 to replace.\n- destroy\n    - {DATABASE}\n"

WHOLE = {
    "atlantis": (
        f"Ran Plan for dir: `envs` workspace: `prod`\n```diff\n{PLAN}```",
        Target("envs", "prod"),
        None,
        "keep",
    ),
    "tfcmt": (tfcmt(DESTROY + summary(destroy=1)), Target(label="prod"), SHA, "replace"),
    "digger": (digger(("Plan output", PLAN)), Target(label="prod"), None, "append"),
    "terrateam": (terrateam(f"```diff\n{PLAN}```"), Target("envs", "prod"), None, "keep"),
    "dflook": (dflook(PLAN), Target("envs/my_app", "prod"), None, "replace"),
    "tf-via-pr": (tf_via_pr(PLAN), Target("envs", "prod"), None, "replace"),
    "setup-terraform": (snippet(PLAN), Target("envs"), None, "replace"),
    "borchero": (borchero("Delete"), Target(label="prod"), SHA, "replace"),
    "tfbuddy": (TFBUDDY, Target(), None, "replace"),
    "terraform-j2md": (J2MD, Target(), None, "keep"),
    "terraform": (f"Here it is:\n\n```\n{PLAN}```\nLooks fine?", Target(), None, "keep"),
}


@pytest.mark.parametrize("poster", WHOLE)
def test_each_poster_gives_its_plan_workspace_and_commit(poster):
    body, target, commit, edits = WHOLE[poster]
    post = read_comment(body.replace("\n", "\r\n"))
    (posted,) = post.plans
    assert (post.poster, posted.target, posted.commit, post.edits) == (poster, target, commit, edits)
    assert (destroyed(posted.plan), posted.plan.counts, posted.plan.gaps) == ([DATABASE], Counts(0, 0, 1), ())
    assert posted.plan.shows_moves == (poster not in ("borchero", "tfbuddy", "terraform-j2md"))


@pytest.mark.parametrize("poster", WHOLE)
def test_spaces_at_the_ends_of_lines_make_no_difference(poster):
    body = WHOLE[poster][0]
    assert read_comment(body.replace("\n", "  \n")) == read_comment(body)


@pytest.mark.parametrize("poster", WHOLE)
def test_no_cut_comment_is_complete_without_its_destroy(poster):
    body = WHOLE[poster][0]
    for cut in range(0, len(body), 7):
        for piece in (body[:cut], body[cut:], body[:cut] + body[cut + 120 :]):
            post = read_comment(piece)
            assert not post or all(destroyed(posted.plan) or posted.plan.gaps for posted in post.plans), piece


@pytest.mark.parametrize("poster", WHOLE)
def test_a_string_that_holds_every_posters_frame_is_a_value(poster):
    frames = [body for body, *_ in WHOLE.values()] + [
        tf_via_pr(APPLIED, "apply", "Apply complete!"),
        "**The content is omitted as it is too long.** No output shown due to comment size. <!-- stopbox -->",
        CONTINUES,
    ]
    body = WHOLE[poster][0]
    assert read_comment(body.replace('"FAKE-PASSWORD"', json.dumps(frames, ensure_ascii=False))) == read_comment(body)


@pytest.mark.parametrize("poster", WHOLE)
def test_a_quoted_comment_is_read_but_is_not_its_posters(poster):
    body = WHOLE[poster][0]
    for marks in ("> ", "> > ", ">> "):
        post = read_comment(quoted(body, marks) + "\n\nIs this right?")
        assert (post.poster, post.plans, post.quoted) == ("terraform", read_comment(body).plans, post.plans)


@pytest.mark.parametrize("poster", sorted(WHOLE.keys() - {"borchero", "tfbuddy", "terraform-j2md"}))
def test_several_runs_in_one_frame_are_separate_plans(poster):
    other = OPENING + DESTROY.replace("main", "other") + summary(destroy=1)
    body = WHOLE[poster][0].replace(f"{summary(destroy=1)}```", f"{summary(destroy=1)}{other}```")
    plans = [posted.plan for posted in read_comment(body).plans]
    assert [(destroyed(plan), plan.gaps) for plan in plans] == [([DATABASE], ()), (["aws_db_instance.other"], ())]


@pytest.mark.parametrize("poster", ["atlantis", "borchero", "setup-terraform", "terraform-j2md"])
def test_a_frame_that_is_repeated_holds_a_plan_each_time(poster):
    body = WHOLE[poster][0]
    other = body.replace("main", "other").replace("envs", "more")
    assert read_comment(f"{body}\n{other}").plans == (*read_comment(body).plans, *read_comment(other).plans)


@pytest.mark.parametrize("poster", WHOLE)
def test_a_loss_above_a_frame_is_not_passed_over(poster):
    post = read_comment(f"{PLAN.replace('main', 'other')}\n{WHOLE[poster][0]}")
    assert {DATABASE, "aws_db_instance.other"} == {one for posted in post.plans for one in destroyed(posted.plan)}


def test_borcheros_comment_is_cut_short_in_the_summary_of_a_later_unit():
    (posted,) = read_comment(borchero("Delete").partition("_Commit")[0] + "**→ Resource Changes: 1 to").plans
    assert gap_kinds(posted.plan) == {"cut-short"}


@pytest.mark.parametrize(
    "body",
    [
        "",
        "atlantis plan -d envs/prod",
        f"I expect `{TOTALS}` here. No changes. Your infrastructure matches, they say.",
        TOTALS,
        f"Why this?\n```\n# {DATABASE} will be destroyed\n```",
        "Error: the build is red again",
        "## Plan Result\nWe agreed to ship on Monday.",
        '```hcl\n# main.tf has the rest\nresource "a" "b" {\n}\n```',
        f"<!-- stopbox -->\n### Expected plan\n```\n{PLAN}```",
        "\ud800",
    ],
)
def test_prose_and_stopboxs_own_comment_are_not_plans(body):
    assert read_comment(body) is None


@pytest.mark.parametrize(
    ("body", "kind", "destroys"),
    [
        (tfcmt(summary(destroy=1), note="**The content is omitted as it is too long.**"), "cut-short", 1),
        (tfcmt(DESTROY + summary(destroy=1) + TARGETING), "targeted", 1),
        (tfcmt("", title=":x: Plan Failed", result="Error: no").replace("* Delete", ""), "errored", 0),
        (digger(("Error during init.", "exit status 1\n")), "errored", 0),
        (terrateam("No output shown due to comment size."), "cut-short", 0),
        (terrateam(f"```diff\n{PLAN}```", success=":heavy_multiplication_x:"), "errored", 1),
        (dflook(PLAN, form="diff-trunc"), "cut-short", 1),
        (dflook(PLAN, extra="Targeting resources: `a.b`"), "targeted", 1),
        (dflook("", status=":x: Failed to generate plan"), "errored", 0),
        (tf_via_pr(OPENING + "…\n"), "cut-short", 1),
        (tf_via_pr(PLAN, command="plan -target=a.b"), "targeted", 1),
        (snippet(PLAN, outcome="failure"), "errored", 1),
        (borchero("Delete", totals="1 to re-create, 1 to delete"), "cut-short", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_posters_sign_of_a_cut_a_failure_or_a_target_is_a_gap(body, kind, destroys):
    (posted,) = read_comment(body).plans
    assert (gap_kinds(posted.plan), len(destroyed(posted.plan))) == ({kind}, destroys)


@pytest.mark.parametrize(
    ("body", "result"),
    [
        (tfcmt(APPLIED, ":white_check_mark: Apply Succeeded", ""), PostedApply(True, Target(label="prod"), SHA)),
        (tfcmt("", ":x: Apply Failed", ""), PostedApply(False, Target(label="prod"), SHA)),
        (digger(("Apply output", APPLIED), command="apply"), PostedApply(True, Target(label="prod"))),
        (digger(("Error during init.", ""), command="apply"), PostedApply(False, Target(label="prod"))),
        (terrateam(f"```\n{APPLIED}```", "Apply"), PostedApply(True, Target("envs", "prod"))),
        (terrateam("", "Apply", ":heavy_multiplication_x:"), PostedApply(False, Target("envs", "prod"))),
        (dflook(PLAN, ":white_check_mark: Plan applied"), PostedApply(True, Target("envs/my_app", "prod"))),
        (dflook(PLAN, ":x: Error applying plan"), PostedApply(False, Target("envs/my_app", "prod"))),
        (
            dflook(PLAN, ":white_check_mark: Plan applied", "Planning to destroy all resources"),
            PostedApply(True, Target("envs/my_app", "prod"), full=False),
        ),
        (tf_via_pr(APPLIED, "apply", "Apply complete!"), PostedApply(True, Target("envs", "prod"))),
        (
            tf_via_pr(APPLIED, "apply -destroy", "Apply complete!"),
            PostedApply(True, Target("envs", "prod"), full=False),
        ),
        (tf_via_pr("", "apply", "Error: no"), PostedApply(False, Target("envs", "prod"))),
    ],
    ids=lambda value: str(value)[:20],
)
def test_apply_results(body, result):
    assert read_comment(body).applies == (result,)


@pytest.mark.parametrize(
    "body", [dflook(PLAN, ":spider_web: Plan is outdated"), terrateam(f"**Already applied.**\n```\n{PLAN}```")]
)
def test_a_plan_that_its_poster_calls_outdated_is_superseded(body):
    assert read_comment(body).superseded


def test_tfcmt_with_drift_below_the_plan_or_with_only_outputs_is_complete():
    drift = (
        "<details><summary>:information_source: Objects have changed outside of Terraform</summary>\n\n```hcl\n"
        "Note: Objects have changed outside of Terraform\n\n  # a.b has changed\n```\n</details>\n<!-- github"
    )
    drifted = WHOLE["tfcmt"][0].replace("<!-- github", drift)
    outputs = tfcmt("Changes to Outputs:\n  + a = 1\n", result="Only Outputs will be changed.")
    assert [read_comment(body).plans[0].plan.gaps for body in (drifted, outputs)] == [(), ()]


def test_digger_appends_each_run():
    body = digger(("Plan output", PLAN), ("Plan summary", "")) + "\n→ No changes in terraform output for prod"
    assert [destroyed(posted.plan) for posted in read_comment(body).plans] == [[DATABASE], []]


def test_borchero_names_what_forces_a_replacement_but_not_its_order():
    body = borchero("Re-Create", "1 to re-create", "a.b[&quot;k&quot;]", "! size = 1 -> 2 # forces replacement\n")
    assert read_comment(body).plans[0].plan.changes == (
        Change('a.b["k"]', ("delete", "create"), attributes=("size",), forced_by=("size",), order_known=False),
    )


def test_borcheros_parts_are_whole_only_together():
    first, _, second = borchero("Delete").partition("### ")
    parts = [first + "*(continued in next comment)*", f"## prod (Part 2)\n\n### {second}"]
    assert [read_comment(part).plans[0].plan.complete for part in parts] == [False, False]
    ((_, text),) = join_parts(parts)
    assert read_comment(text) == read_comment(borchero("Delete"))
