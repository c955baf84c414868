import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.posts.reading import read_comment
from tests.support.plan_samples import (
    APPLIED,
    DESTROY,
    NO_CHANGES,
    OPENING,
    PLAN,
    destroyed,
    plan_of,
    post_of,
    summary,
    with_value,
)

LOOKALIKES = [
    *PLAN.replace("aws_db_instance", "fake").split("\n"),
    *(NO_CHANGES + APPLIED).split("\n"),
    "EOT",
    "EOT -> null",
    "x = <<-EOT",
    "cat <<EOT",
    "```",
    "</details>",
    "<pre><code>",
    "Error: Unsupported argument",
    "### 2. dir: `prod` workspace: `default`",
    "**Plan Failed**: no",
    "<!-- stopbox -->",
    "12:00:00.000 STDOUT [prod] tofu: " + summary().strip(),
    '{"format_version":"1.2","planned_values":{}}',
    "x\r        EOT\r    }\r" + summary().strip(),
    "x\u2028\x0c\x85" + summary().strip(),
    "resource &#34;a&#34;&#10;" + summary().strip(),
]
values = st.lists(st.sampled_from(LOOKALIKES), min_size=1, max_size=8).map("\n".join)


def atlantis(plan):
    moved_markers = re.sub(r"(?m)^( +)([-+~])(?= )", r"\2\1", plan)
    return f"Ran Plan for dir: `app` workspace: `default`\n\n```diff\n{moved_markers}```\n"


def terragrunt(plan):
    return "".join(f"12:00:00.000 STDOUT [app] tofu: {line}\n" for line in plan.split("\n") if line)


@settings(max_examples=150)
@given(values, st.sampled_from([str, atlantis, terragrunt]))
def test_whatever_a_value_holds_it_is_a_value(value, frame):
    assert post_of(frame(with_value(value))) == post_of(frame(with_value("harmless")))


@pytest.mark.parametrize("value", [NO_CHANGES, "EOT\n}\n" + summary(add=1), OPENING + summary()])
def test_a_cut_inside_a_value_never_gives_a_complete_plan(value):
    text = with_value(value)
    start, end = text.index("<<-EOT") + len("<<-EOT"), text.rindex("        EOT")
    for cut in range(start, end):
        for piece in (text[:cut], text[cut:]):
            post = read_comment(piece)
            assert post is None or not any(posted.plan.complete for posted in post.plans), piece


def test_a_value_that_lost_its_end_hides_no_destroy():
    plan = plan_of(with_value("one\ntwo").replace("        EOT\n    }\n", ""))
    assert (destroyed(plan), plan.complete) == (["aws_db_instance.main"], False)


def test_a_header_in_a_value_that_lost_its_start_is_no_destroy():
    text = with_value("first\n" + DESTROY.replace("aws_db_instance", "fake"))
    assert destroyed(plan_of(text[text.index("first") :])) == ["aws_db_instance.main"]


def test_a_paste_with_no_indentation_cannot_be_ended_early_by_a_value():
    flat = re.sub(r"(?m)^ +", "", with_value("EOT\n}\n" + summary(add=1)))
    assert not any(posted.plan.complete for posted in post_of(flat).plans)


def test_an_output_of_an_apply_is_a_value_although_it_is_not_indented():
    post = post_of(f"{APPLIED}\nOutputs:\n\nnote = <<EOT\n{PLAN}Error: no\nEOT\n")
    assert (post.plans, [result.ok for result in post.applies]) == ((), [True])


def test_a_value_among_the_outputs_that_atlantis_has_shifted():
    outputs = f"\nChanges to Outputs:\n+ note = <<-EOT\n        EOT\n        {NO_CHANGES}    EOT\n"
    assert plan_of(PLAN + outputs) == plan_of(PLAN)


def test_a_shell_script_in_the_log_does_no_harm():
    assert plan_of("  cat <<EOT > backend.tf\n  x\n  EOT\n" + PLAN).complete
