import html
import json
import re

import pytest

from tests.support.plan_samples import gap_kinds, lab_file, plan_of, post_of

TEXT = lab_file("lookalike-text").replace("aws_ecs_service.sensor[0]", 'aws_ecs_service.sensor["é"]')
BOXED = TEXT + "╷\n│ Warning: Resource targeting is in effect\n╵\n"


def prefixed(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in text.split("\n"))


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "powershell": lambda text: text.encode().decode("cp437").encode("utf-16"),
    "powershell in europe": lambda text: text.encode().decode("cp850").encode("utf-16"),
    "read as windows-1252": lambda text: text.encode().decode("cp1252", "replace"),
    "colour": lambda text: re.sub(r"(replaced|Plan:|#|~)", "\x1b[1m\\1\x1b[0m", text),
    "spoilt colour": lambda text: re.sub(r"(replaced|Plan:|#|~)", "\ufffd[1m\\1\ufffd[0m", text),
    "github actions": prefixed("2026-01-02T03:04:05.1234567Z "),
    "gh run view": prefixed("plan\tRun terraform\t2026-01-02T03:04:05.1234567Z "),
    "gitlab": prefixed("2026-01-02T03:04:05.123456Z 01O "),
    "gitlab section": lambda text: "\x1b[0Ksection_start:1:plan[collapsed=true]\r\x1b[0K" + text,
    "jenkins": prefixed("03:04:05  "),
    "jenkins pipeline": prefixed("[2026-01-02T03:04:05.123Z] "),
    "buildkite": prefixed("\x1b_bk;t=1700000000\x07"),
    "compose": prefixed("terraform-1  | "),
    "terragrunt": prefixed("03:04:05.123 STDOUT terraform1.9.8: "),
    "terragrunt in actions": prefixed("2026-01-02T03:04:05.1234567Z 03:04:05.123 STDOUT tofu: "),
    "terragrunt key-value": prefixed("time=2026-01-02T03:04:05Z level=stdout tf-path=tofu msg="),
    "terragrunt json": lambda text: "\n".join(
        json.dumps({"time": "t", "level": "stdout", "msg": line}, separators=(",", ":")) for line in text.split("\n")
    ),
    "terragrunt json in chunks": lambda text: "\n".join(
        json.dumps({"time": "t", "level": "stdout", "msg": f"\x1b[0m{text[at : at + 999]}"})
        for at in range(0, len(text), 999)
    ),
    "indented": prefixed("    "),
    "indented by a tab": prefixed("\t"),
    "not indented": lambda text: re.sub(r"(?m)^ +", "", text),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no-break spaces": lambda text: text.replace("  ", "\xa0 "),
    "html-escaped": html.escape,
    "in a pre": lambda text: f"<details><summary>Plan</summary><pre><code>{html.escape(text)}</code></pre></details>",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_plan_as_people_save_it_reads_like_a_clean_one(form):
    plan = plan_of(FORMS[form](BOXED))
    assert plan == plan_of(BOXED)
    assert gap_kinds(plan) == {"targeted"}


def test_a_plan_that_is_saved_in_a_code_page_loses_only_its_accents():
    plan, clean = plan_of(BOXED.encode("cp1252", "replace")), plan_of(BOXED)
    assert [(each.parsed.name, each.actions) for each in plan.changes] == [
        (each.parsed.name, each.actions) for each in clean.changes
    ]
    assert (plan.counts, gap_kinds(plan)) == (clean.counts, {"targeted"})


@pytest.mark.parametrize("form", ["crlf", "bom", "utf-16", "github actions", "terragrunt", "indented"])
@pytest.mark.parametrize("indent", [None, 2])
def test_so_does_a_json_plan(form, indent):
    change = {"address": "a.b", "change": {"actions": ["delete"]}}
    text = json.dumps({"format_version": "1.2", "planned_values": {}, "resource_changes": [change]}, indent=indent)
    assert plan_of(FORMS[form](text + "\n")) == plan_of(text)


def test_a_cut_inside_a_character_keeps_what_came_before():
    for data in (TEXT.encode(), TEXT.encode("utf-16")):
        cut = data.rindex("─".encode() if data[0] < 128 else "─".encode("utf-16-le")) + 1
        assert plan_of(data[:cut]) == plan_of(TEXT)


def test_interleaved_units_are_read_apart():
    units = {"./envs/prod": lab_file("log-group-dropped"), "envs/staging": lab_file("guide-example")}
    lines = [
        (number, f"03:04:05.123 STDOUT [{unit}] tofu: {line}")
        for unit, text in units.items()
        for number, line in enumerate(text.split("\n"))
    ]
    post = post_of("\n".join(line for _, line in sorted(lines)))
    assert {posted.target.directory: posted.plan for posted in post.plans} == {
        "envs/prod": plan_of(units["./envs/prod"]),
        "envs/staging": plan_of(units["envs/staging"]),
    }


def test_a_unit_that_failed_has_a_failed_plan():
    log = (
        "03:04:05.123 STDOUT [a] tofu: No changes. Your infrastructure matches the configuration.\n"
        "03:04:05.123 ERROR  [b] tofu invocation failed in ./b\n"
        "03:04:05.123 ERROR  error occurred:\n"
    )
    assert [(posted.target.directory, gap_kinds(posted.plan)) for posted in post_of(log).plans] == [
        ("a", set()),
        ("b", {"errored"}),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_large_plan_reads_as_a_small_one_does(line_end):
    large = ("npm install\n" * 100_000 + BOXED).replace("\n", line_end)
    assert plan_of(large) == plan_of(BOXED)
