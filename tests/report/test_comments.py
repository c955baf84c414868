"""The files in golden/ show exactly what people read. STOPBOX_TEST_REWRITE=1 writes them anew, for review."""

import os
import re
from pathlib import Path

import pytest

from bot.records.findings import Finding
from bot.report.comment import render_review
from bot.report.headline import Review
from bot.review.current_plan import CurrentPlan
from bot.review.decision import Decision
from bot.review.outcome import Outcome
from bot.workspaces.workspace import Workspace
from tests.support.guide import create_repo, post_apply, post_plan, source_swapped
from tests.support.installation import installed

GOLDEN = Path(__file__).parent / "golden"
_VARYING = {r"http://127[^)]+": "URL", r"`[0-9a-f]{7}`": "`COMMIT`", r"\d{4}-\d\d-\d\d( \d\d:\d\d)?": "DATE"}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    with installed("github", tmp_path_factory.mktemp("story")) as stopbox:
        repo = create_repo(stopbox.sandbox)
        pull = repo.open_pull("migrate", source_swapped())
        seen = {"source-swapped": stopbox.comment(pull)}
        pull.comment("/stopbox fix")
        stopbox.settle()
        post_plan(pull, "envs/staging")
        post_plan(pull, "envs/prod", "log-group-dropped")
        seen["stop"] = stopbox.comment(pull)
        post_plan(pull, "envs/prod")
        stopbox.settle()
        pull.merge()
        post_apply(pull, "envs/staging")
        seen["rollout"] = stopbox.comment(pull)
        post_apply(pull, "envs/prod")
        seen["clean-up"] = stopbox.cleanups(repo)[0].body
    return seen


@pytest.mark.parametrize("name", ["source-swapped", "stop", "rollout", "clean-up"])
def test_people_read_what_the_golden_file_shows(texts, name):
    text = texts[name].replace("\u200b", "") + "\n"
    for pattern, placeholder in _VARYING.items():
        text = re.sub(pattern, placeholder, text)
    if os.environ.get("STOPBOX_TEST_REWRITE"):
        (GOLDEN / f"{name}.md").write_text(text)
    assert text == (GOLDEN / f"{name}.md").read_text()


def test_a_huge_decision_still_fits_a_comment_with_its_verdict_first():
    outcomes = tuple(
        Outcome(
            Workspace(f"envs/{'long' * 50}{number}"),
            frozenset({"migration"}),
            CurrentPlan(),
            tuple(Finding("stop", f"`a.b{number}_{one}` {'x' * 900}", f"a.b{number}_{one}") for one in range(20)),
        )
        for number in range(300)
    )
    body = render_review(Review(decision=Decision(outcomes), head="a" * 40))
    assert len(body) < 65_536
    assert body.splitlines()[1].startswith("### ⛔ Do not apply")
    assert body.count("<details") == body.count("</details>")
