"""Checked with a real Markdown parser: whatever a repository's text holds, it comes out as text."""

import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.report import markdown

PIECES = [*"`*_[]()<>|~#@!:/\\&-+=$ \n\r\t.1a", "```", "<b>", "</details>", "http://x.example", "\n/approve", "\u2028"]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def inline_parts(source):
    blocks = parser.parse(source)
    assert [block.type for block in blocks] == ["paragraph_open", "inline", "paragraph_close"]
    return blocks[1].children


@given(hostile)
def test_text_comes_out_as_it_went_in(value):
    parts = inline_parts(f"{markdown.text(value)} end")
    assert {part.type for part in parts} == {"text"}
    assert "".join(part.content for part in parts).replace("\u200b", "").split() == [*value.split(), "end"]


@given(hostile)
def test_a_sentence_with_any_name_in_it_holds_only_text_and_code_and_no_mention(value):
    parts = inline_parts(markdown.prose(f"The input `{value}` of {value} is lost."))
    assert {part.type for part in parts} <= {"text", "code_inline"}
    assert not any(re.search(r"[@#!]\w|://", part.content) for part in parts if part.type == "text")


@given(hostile)
def test_code_stays_in_its_table_cell(value):
    tokens = parser.parse(f"| a | b |\n|---|---|\n| {markdown.cell(markdown.code(value))} | last |\n")
    first, last = [token for token in tokens if token.type == "inline"][2:]
    assert [part.type for part in first.children] == ["code_inline"]
    assert last.content == "last"


@given(hostile)
def test_nothing_leaves_a_fence_or_runs_as_a_quick_action(value):
    fenced = markdown.fenced(value, "hcl")
    assert [token.type for token in parser.parse(f"{fenced}\n\nafter")][:2] == ["fence", "paragraph_open"]
    assert not any(line.startswith("/") for line in fenced.splitlines())


def test_only_a_plain_web_address_is_linked():
    assert markdown.link("run", "https://ci.example/runs/1?a=b#c") == "[run](https://ci.example/runs/1?a=b#c)"
    for url in ("javascript:alert(1)", "https://ci.example/) @everyone (", None):
        assert markdown.link("run", url) == "run"


def test_a_summary_holds_no_html():
    assert markdown.summary("<img src=x> `2` minutes") == "&lt;img src=x&gt; 2 minutes"
