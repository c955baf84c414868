import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.posts.atlantis import CONTINUES
from bot.posts.merging import one_for_each_name
from bot.posts.model import RefusedApply
from bot.posts.parts import join_parts
from bot.posts.reading import read_comment
from bot.workspaces.workspace import Target
from tests.support.plan_samples import (
    APPLIED,
    NO_CHANGES,
    PLAN,
    TARGETING,
    destroyed,
    gap_kinds,
    plan_of,
    summary,
    with_value,
)

PROD, STAGING = "project: `prod` dir: `./envs/prod/` workspace: `default`", "dir: `envs` workspace: `staging`"
FOLD = "<details><summary>Show Output</summary>\n\n```diff\n"


def folded(output, below=""):
    return f"{FOLD}{output}```\n</details>\n\n* To **apply** this plan:\n  ```shell\n  atlantis apply\n  ```\n{below}"


def comment(command, *sections):
    shown = "".join(
        f"### {number}. {project}\n{section}\n---\n"
        for number, (project, section) in enumerate(zip((PROD, STAGING), sections, strict=False), 1)
    )
    return f"Ran {command} for 2 projects:\n\n1. {PROD}\n1. {STAGING}\n---\n\n{shown}"


def split(text, *cuts):
    pieces = [text[start:end] for start, end in zip((0, *cuts), (*cuts, len(text)), strict=True)]
    seam = f"\n```\n</details>\n<br>\n\n{CONTINUES}\0Continued plan output from previous comment.\n{FOLD}"
    return seam.join(pieces).split("\0")


def hidden(body):
    return (
        f"<!--- +-Superseded Command-+ --->\n<details><summary>Superseded Atlantis plan</summary>\n{body}\n</details>\n"
    )


BOTH = comment("Plan", folded(with_value("one\ntwo"), summary(1, 0, 1)), folded(NO_CHANGES))


def test_each_project_has_its_own_plan():
    post = read_comment(BOTH)
    assert [posted.target for posted in post.plans] == [
        Target("envs/prod", "default", "prod"),
        Target("envs", "staging"),
    ]
    assert [posted.plan for posted in post.plans] == [plan_of(with_value("x")), plan_of(NO_CHANGES)]
    assert (post.poster, post.edits, post.superseded) == ("atlantis", "keep", False)


@pytest.mark.parametrize(
    ("sections", "kinds"),
    [
        (["**Plan Failed**: This project is currently locked"], {"errored"}),
        ([f"**Plan Error**\n```\nexit status 1\n{PLAN}```"], {"errored"}),
        ([folded("output of a custom step\n")], {"cut-short"}),
        ([FOLD + PLAN], {"cut-short"}),
        ([folded(PLAN, summary(destroy=3))], {"cut-short"}),
        ([], {"cut-short"}),
    ],
)
def test_a_project_that_failed_or_is_not_all_there_has_a_gap(sections, kinds):
    first, second = read_comment(comment("Plan", folded(PLAN), *sections)).plans
    assert (gap_kinds(first.plan), gap_kinds(second.plan)) == (set(), kinds)


def test_a_failure_before_any_project_is_a_failed_plan():
    (posted,) = read_comment("**Plan Error**\n```\nparsing atlantis.yaml\n```").plans
    assert (posted.target, gap_kinds(posted.plan)) == (Target(), {"errored"})


def test_a_later_plan_in_a_section_cannot_hide_an_earlier_one():
    post = read_comment(f"Ran Plan for {STAGING}\n\n{folded(PLAN + PLAN + NO_CHANGES)}")
    assert [posted.plan for posted in post.plans] == [plan_of(PLAN), plan_of(NO_CHANGES)]
    (posted,) = one_for_each_name(post)
    assert (destroyed(posted.plan), posted.plan.complete) == (["aws_db_instance.main"], True)


def test_terragrunt_units_are_below_the_projects_directory():
    output = f"12:00:00.000 STDOUT [db] tofu: {NO_CHANGES}"
    assert read_comment(f"Ran Plan for {STAGING}\n\n{folded(output)}").plans[0].target == Target("envs/db", "staging")


@pytest.mark.parametrize(
    ("section", "result"),
    [
        (folded(APPLIED), (True, True)),
        (folded("output of a custom step\n"), (True, True)),
        (folded(TARGETING + APPLIED), (True, False)),
        (folded("a.b: Creating...\n"), (False, True)),
        ("**Apply Failed**: Pull request must be mergeable", (False, True)),
        (f"**Apply Error**\n```\n{APPLIED}```", (False, True)),
    ],
)
def test_apply_results(section, result):
    (posted,) = read_comment(f"Ran Apply for {STAGING}\n\n{section}").applies
    assert (posted.ok, posted.full) == result


@pytest.mark.parametrize("command", ["Policy Check", "Import", "State `rm`", "Approve Policies"])
def test_other_commands_are_not_plans(command):
    assert read_comment(comment(command, folded(PLAN))) is None


@settings(max_examples=50)
@given(st.sets(st.integers(BOTH.index("Terraform used"), BOTH.index("Plan: ")), min_size=1, max_size=3))
def test_parts_cut_at_any_byte_join_again(cuts):
    parts = split(BOTH, *sorted(cuts))
    assert join_parts(["hello", *parts, "bye"]) == [
        ((0,), "hello"),
        (tuple(range(1, len(parts) + 1)), BOTH),
        ((len(parts) + 1,), "bye"),
    ]


def test_a_part_alone_is_cut_short_and_keeps_its_destroy():
    first, second = (read_comment(part).plans[0] for part in split(BOTH, BOTH.index("  # aws_db_instance")))
    assert (first.target.project, gap_kinds(first.plan)) == ("prod", {"cut-short"})
    assert (second.target, gap_kinds(second.plan)) == (Target(), {"cut-short"})
    assert destroyed(second.plan) == ["aws_db_instance.main"]


def test_a_lost_middle_part_shows():
    first, _, last = split(BOTH, BOTH.index("  # aws_db_instance"), BOTH.index("Plan: "))
    ((_, text),) = join_parts([first, last])
    assert not read_comment(text).plans[0].plan.complete


def test_parts_of_two_runs_at_once_are_not_guessed_at():
    first, second = split(BOTH, 400)
    posts = join_parts([first, first, second, second, first, second])
    assert [indexes for indexes, _ in posts] == [(0,), (1,), (2,), (3,), (4, 5)]


def test_a_comment_hidden_on_gitlab_is_superseded_even_in_parts():
    ((_, text),) = join_parts([hidden(part) for part in split(BOTH, 400)])
    for post in (read_comment(text), read_comment(hidden(BOTH))):
        assert (post.superseded, post.plans) == (True, read_comment(BOTH).plans)


@pytest.mark.parametrize(
    ("section", "refused"),
    [
        ("**Apply Failed**: Pull request must be mergeable", True),
        ("**Apply Error**\n```\nrunning 'sh -c' 'stopbox gate --timeout 60' in '/a': exit status 1\n```", True),
        (
            "**Apply Error**\n```\nrunning 'sh -c' 'stopbox gate && terraform apply' in '/a':\na.b: Creating...\n```",
            False,
        ),
        ("**Apply Error**\n```\nrunning 'sh -c' 'terraform apply' in '/a': signal: killed\n```", False),
    ],
)
def test_an_apply_that_never_reached_terraform_is_a_refusal(section, refused):
    (posted,) = read_comment(f"Ran Apply for {STAGING}\n\n{section}").applies
    assert (posted.ok, isinstance(posted, RefusedApply)) == (False, refused)


SPANISH = {
    "Ran Plan for 2 projects": "Se ejecutó Planificar para 2 proyectos",
    "Ran Apply for 2 projects": "Se ejecutó Aplicar para 2 proyectos",
    "Ran Import for 2 projects": "Se ejecutó Importar para 2 proyectos",
    "Ran Plan for": "Se ejecutó Planificar para",
    "project:": "proyecto:",
    "dir:": "directorio:",
    "workspace:": "espacio de trabajo:",
    "Show Output": "Mostrar salida",
    "Plan Error": "Error en Planificar",
    "Apply Failed": "Aplicar falló",
}


@pytest.mark.parametrize(
    "english",
    [
        BOTH,
        f"Ran Plan for {PROD}\n\n{folded(PLAN)}",
        comment("Plan", f"**Plan Error**\n```\n{PLAN}```"),
        comment("Apply", folded(APPLIED), "**Apply Failed**: no"),
        comment("Import", folded(PLAN)),
    ],
    ids=["two", "one", "error", "apply", "import"],
)
def test_spanish_reads_as_english_does(english):
    spanish = english
    for words, translated in SPANISH.items():
        spanish = spanish.replace(words, translated)
    assert read_comment(spanish) == read_comment(english)


def test_a_command_with_a_title_of_its_own_is_told_by_its_output():
    assert read_comment(BOTH.replace("Ran Plan", "Ran Prévoir")) == read_comment(BOTH)


def commands(flags):
    return f"* Anwenden:\n  ```shell\n  atlantis apply {flags}\n  ```\n* Erneut: `atlantis plan {flags}`\n"


@pytest.mark.parametrize("title", ["Pläne", f"Ran Plan for 2 projects:\n\n1. {PROD}\n1. {STAGING}"])
def test_in_another_template_the_commands_below_each_plan_name_its_project(title):
    sections = f"```\n{PLAN}```\n{commands('-p prod')}```\n{NO_CHANGES}```\n{commands('-d envs -w staging')}"
    assert [(posted.target, posted.plan) for posted in read_comment(f"{title}\n{sections}").plans] == [
        (Target(project="prod"), plan_of(PLAN)),
        (Target("envs", "staging"), plan_of(NO_CHANGES)),
    ]


@pytest.mark.parametrize(
    "heading",
    [
        "### 1. Verzeichnis: `envs` Arbeitsbereich: `default`\n",
        "#### **Dir**: `envs`, **Workspace**: `default`\n",
        "[Entsperren](https://atlantis.example.com/lock?id=1)\n",
        "To apply everything:\n```\natlantis apply\n```\n",
        commands("-d envs"),
    ],
)
@pytest.mark.parametrize("outputs", [[NO_CHANGES], [PLAN, NO_CHANGES]])
def test_a_template_that_does_not_tie_each_plan_to_a_project_is_never_complete(heading, outputs):
    plans = read_comment("".join(f"{heading}```\n{output}```\n" for output in outputs)).plans
    assert [(posted.target, gap_kinds(posted.plan)) for posted in plans] == [(Target(), {"unreadable"})] * len(outputs)
    assert [destroyed(posted.plan) for posted in plans] == [destroyed(plan_of(output)) for output in outputs]


def test_a_person_who_mentions_atlantis_is_not_atlantis():
    assert read_comment(f"I ran `atlantis plan -d envs` twice:\n```\n{PLAN}```").poster == "terraform"
