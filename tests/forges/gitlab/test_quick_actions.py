import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.forges.gitlab.quick_actions import defused

HOSTILE = "/close\n```\n/merge\n```\n\r/approve\r\n~~~\n\0/label ~x\n~~~\n/target_branch other"
TEXT = st.lists(st.sampled_from(["/", "close", "\n", "\r", " ", "\t", "```", "\0", "a"])).map("".join)


def test_nothing_that_stopbox_sends_can_run(project):
    job = project.job()
    comment = job.post_comment(1, HOSTILE)
    job.edit_comment(1, comment.id, HOSTILE)
    commit = job.start_branch("stopbox/clean-up", project.repo.resolve(), {"main.tf": None}, HOSTILE)
    pull = job.open_pull("stopbox/clean-up", "main", HOSTILE, HOSTILE)

    assert project.face.gitlab.quick_actions == []
    for text in (job.comments(1)[0].body, pull.body, pull.title, project.repo.git.commits[commit].message):
        assert "target_branch other" in text
        assert not any(line.startswith("/") for line in text.splitlines())


@given(TEXT)
def test_no_line_starts_with_a_slash_even_once_trimmed(text):
    assert not any(line.startswith("/") for line in defused(text).strip().splitlines())
    assert defused(defused(text)) == defused(text)


@pytest.mark.parametrize(
    "body", ["Comment `/stopbox fix`.", "```hcl\n  // kept\n  /* too */\n```", "a  \n\n\tb / c", "<!-- a -->\n </b>"]
)
def test_a_body_with_no_such_line_comes_back_as_it_was_sent(project, body):
    project.job().post_comment(1, f"{body}\r\n \n")
    assert [comment.body for comment in project.job().comments(1)] == [body]
