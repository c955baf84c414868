import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.basics.errors import InputError
from bot.terraform.address import quote
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.hcl.limits import MAX_BYTES
from bot.terraform.hcl.parsing import parse, parse_expression
from bot.terraform.hcl.syntax import Heredoc, Span, walk

SAMPLE = """# Café
module "a" {
  name = "é-${var.x}" // why
  tags = { a = 1, (var.k) = [f(1), 2] }
  text = <<-EOT
    hello
  EOT
}
"""


def test_spans_hold_exactly_what_was_written():
    document = parse(SAMPLE)
    (block,) = document.body.blocks
    assert (block.type, block.labels, block.line) == ("module", ("a",), 2)
    written = [document.source[each.span.start : each.span.end].decode() for each in block.body.attributes]
    assert written[0] == 'name = "é-${var.x}"'
    assert written[2] == "text = <<-EOT\n    hello\n  EOT"
    assert isinstance(block.body.get("text"), Heredoc)
    assert [part.text for part in walk(block.body.get("tags"))][1:] == [
        *("a", "1", "(var.k)", "var.k", "[f(1), 2]", "f(1)", "1", "2")
    ]


@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (b"", "utf-16-be"),
    ],
)
def test_a_windows_file_reads_the_same_and_saves_back_as_it_was(mark, codec):
    data = mark + SAMPLE.replace("\n", "\r\n").encode(codec)
    document = parse(data)
    (block,), (clean,) = document.body.blocks, parse(SAMPLE).body.blocks
    assert all(same_meaning(each.value, clean.body.get(each.name)) for each in block.body.attributes)
    assert [(comment.line, comment.text) for comment in document.comments] == [(1, "# Café"), (3, "// why")]
    assert document.newline == "\r\n"
    assert document.encode(document.source) == data


def test_a_file_in_a_code_page_reads_and_saves_back_as_it_was():
    data = SAMPLE.encode("cp1252")
    document = parse(data)
    assert [each.name for each in document.body.blocks[0].body.attributes] == ["name", "tags", "text"]
    assert document.encode(document.source) == data


def test_comments_can_be_found_by_place():
    document = parse(SAMPLE)
    assert [comment.text for comment in document.comments_in(document.body.blocks[0].span)] == ["// why"]
    assert document.comments_in(Span(0, 0)) == ()


@pytest.mark.parametrize(
    "awkward",
    [
        "1e3",
        "1e99999999",
        "a[ * ].b",
        "<<É\nx\nÉ",
        "{\n a = b\n (k) = 1\n}",
        "{\n a = b\n (k) = (c ?\n (d) : e)\n}",
        "a.0.b",
        "provider::aws::arn_parse(x)",
        '"${"}"}"',
        '"$$${a}$"',
        '{ "for" = 1 }',
        "[for in in a : in]",
        "{ if = 1, null = 2 }",
        "f(\n a, # why\n b,\n)",
        "( # why\n a)",
        "a /* why */ . b",
        "- - 1",
        "<<E\n E x\n${a}E\n%{ for x in y ~}\n${x}\n%{ endfor ~}\nE",
        '<<E\n"/* ${<<F\nx\nF\n}\nE',
        "naïve.ünï",
    ],
)
def test_unusual_valid_code_is_kept_as_written_and_hides_nothing_after_it(awkward):
    body = parse(f'x = {awkward}\nmodule "m" {{ source = "é" }}').body
    assert body.get("x").text == awkward
    assert body.blocks[0].body.get("source").value == "é"


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ('a = 1\nb = "FAKE-secret\n', 2, "invalid multi-line string"),
        ('a = 1\n\nmodule "FAKE-secret" {\n', 3, "unclosed configuration block"),
        ("FAKE-secret = 1\nFAKE-secret = 2\n", 2, "attribute redefined"),
        ('a = { b = "FAKE-secret" c = 2 }\n', 1, "missing attribute separator"),
        ('a = 1\nb = "FAKE-secret" @\n', 2, "invalid character"),
        ("a = 1\n<<<<<<< HEAD\n", 2, "definition required"),
        ("a = <<E\nFAKE-secret\n", 2, "unterminated template"),
        ("a = 1\n/* FAKE-secret", 2, "unterminated comment"),
        ("a = 1\n\0", 2, "NUL"),
    ],
)
def test_broken_code_is_reported_by_line_without_quoting_it(text, line, reason):
    with pytest.raises(InputError, match=reason) as raised:
        parse(text, "main.tf")
    assert (raised.value.file, raised.value.line) == ("main.tf", line)
    assert "FAKE" not in str(raised.value)


@pytest.mark.parametrize(
    "opening", ["[", "(", '"${', "{a=", "!", "a ? b : ", "<<E\n${", "1 + ", "-/**/", "a.", "a ?\nb : "]
)
def test_endless_nesting_is_refused(opening):
    with pytest.raises(InputError, match="nested more than"):
        parse(f"a = ({opening * 5000}1)")


def test_brackets_in_strings_and_comments_are_not_nesting():
    noise = "([{" * 100
    assert len(parse(f'a = "{noise}" # {noise}\n/* {noise} */\nb = <<E\n{noise}"\nE\nc = 1').body.attributes) == 3


def test_long_flat_code_is_not_nesting():
    text = "".join(f"a{index} = x ? -1 : y[0]\n" for index in range(700)) + f"b = [{'-1, ' * 2100}]"
    assert len(parse(text).body.attributes) == 701


def test_old_mac_line_ends_are_named():
    with pytest.raises(InputError, match="CR alone"):
        parse("a = 1\rb = 2\r")


def test_a_huge_file_is_refused():
    with pytest.raises(InputError, match="larger than the limit"):
        parse(b"#" * (MAX_BYTES + 1))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{ a = 1, b = [2] }", '{\n "b" : [ 2, ] # two\n a = 1.0\n}'),
        ('"${var.a}"', "(var.a)"),
        ('var.a["b"].0', "var.a.b[0]"),
        ('"a\\n"', "<<-E\n  a\n  E"),
        ("a+(b*c)", "a + b * c"),
        ("[for a in x.y : a.id]", "[for b in x.y : b.id]"),
        ("c ? a : a", "a"),
    ],
)
def test_layout_does_not_change_meaning(one, other):
    assert same_meaning(parse_expression(one), parse_expression(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1", "true"),
        ("1", '"1"'),
        ('"a "', '"a"'),
        ('"${a} ${b}"', '"${a}${b}"'),
        ("[1, 2]", "[2, 1]"),
        ("{ a = 1 }", "{ (a) = 1 }"),
        ("a[b]", "a.b"),
        ("a[*].b", 'a["*"].b'),
        ("(a + b) * c", "a + b * c"),
        ("f(a...)", "f(a)"),
        ("toset(x)", "x"),
        ("try(x.y.z, null)", "x.y.z"),
        ("try(x.y.z, null)", 'try(x.y.z, "")'),
        ("c ? [for v in [{ a = 1 }, {}] : try(v.a, 2)] : []", "[]"),
        ("can(x.y)", "can(x.z)"),
        ("[for v in x : v]", "x"),
        ("x[*]", "x"),
        ("[for v in x : v]", "{ for k, v in x : k => v }"),
        ("[for v in x : v]", '[for v in x : element(x, "0")]'),
        ("[for a in x : [for b in x : a]]", "[for a in x : [for b in x : b]]"),
        ('[1 / 0, "a b"]', '[1 / 0, "ab"]'),
    ],
)
def test_different_expressions_differ(one, other):
    assert not same_meaning(parse_expression(one), parse_expression(other))


@given(st.text(st.sampled_from('a é"\\${}%~\n\t#'), max_size=12))
def test_any_quoted_text_reads_back(text):
    assert parse_expression(quote(text)).value == text


@given(st.integers(0, len(SAMPLE)), st.integers(0, 3), st.text(st.sampled_from('a1 "\\${}%~\n#[(.*?:=<-'), max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_line(at, removed, inserted):
    text = SAMPLE[:at] + inserted + SAMPLE[at + removed :]
    try:
        outcome = parse(text).source == text.encode()
    except InputError as error:
        outcome = 1 <= error.line <= text.count("\n") + 1
    assert outcome
