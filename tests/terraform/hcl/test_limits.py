import pygohcl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.basics.errors import InputError
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.hcl.limits import outline_within_limits
from bot.terraform.hcl.parsing import parse, parse_expression

PIECES = [
    "a",
    "$",
    "%",
    "${a}",
    "$${",
    "%%{",
    "${",
    "}",
    "%{if a}",
    "%{endif}",
    "\\",
    "\\n",
    '"',
    "\n",
    "\r\n",
    "E",
    " ",
]


def is_valid(source):
    try:
        pygohcl.loadb(b"twice = 0\ntwice = 0\n" + source + b"\n")
    except pygohcl.HCLParseError as error:
        return str(error).count("tmp.hcl:") == 2  # The planted error names both of its lines.


@settings(max_examples=400)
@given(
    st.sampled_from(['x = "@"\n', "x = <<E\n@\nE\n", "x = <<-E\n@\n E\n"]),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
def test_the_outline_is_valid_exactly_when_the_file_is(frame, pieces):
    source = frame.replace("@", "".join(pieces)).encode()
    assert is_valid(outline_within_limits(source, None).text) == is_valid(source)


def test_hashicorps_parser_gets_no_string_in_many_pieces():
    text = "$a%b$${" * 1000
    outline = outline_within_limits(f'x = "{text}"\ny = <<E\n{(text + chr(10)) * 20}E\n'.encode(), None).text
    assert (outline.count(b"$"), outline.count(b"%")) == (1, 0)
    assert is_valid(outline)
    assert parse_expression(f'"{text}"').value == "$a%b${" * 1000


def test_an_error_after_a_long_heredoc_has_its_own_line():
    with pytest.raises(InputError) as refusal:
        parse("x = <<E\n" + "text ${a}\nmore\n" * 50 + "E\ny = = 1\nz = 2\n")
    assert refusal.value.line == 103


def test_a_huge_number_is_refused():
    with pytest.raises(InputError, match="more than 1,000 digits"):
        parse(f"x = {'1' * 1001}\n")


@pytest.mark.parametrize("blank", [" ", "\n", "\r\n"])
def test_long_runs_of_white_space_change_nothing(blank):
    text = 'a = 1 # why\n@b = [@"${@c@}",@d[@0@],@<<E\ntext\nE\n@]\n@e {\n@}\n@'
    short, long = (parse(text.replace("@", run)) for run in (" ", blank * 100))
    assert same_meaning(short.body.get("b"), long.body.get("b"))
    assert [comment.text for comment in long.comments] == ["# why"]
    assert long.body.blocks[0].line == text.partition("e {")[0].replace("@", blank * 100).count("\n") + 1
