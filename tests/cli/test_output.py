import json
import re
import shutil

import pytest

from bot.cli.output import say, say_json
from tests.support.ci_job import stopbox
from tests.support.places import LAB

NAME = "a\n::error::b\r##vso[task.complete]\x1b[2J\x85c"
UNSAFE = re.compile(r"^\s*::|##vso\[|[\r\x1b\x85]|^: :error", re.MULTILINE)
EXAMPLE = LAB / "plans" / "guide-example"


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("a\nb\x1b\u2028\udcff", "a b   "),
        ("  ::error::a", "  : :error::a"),
        ("a ##[error] ##vso[task]", "a ## [error] ## vso[task]"),
        ("::/0\tgrößer ## a[0] arn:aws:s3:::b", "::/0\tgrößer ## a[0] arn:aws:s3:::b"),
    ],
)
def test_a_line_stays_one_line_and_is_no_command(capsys, line, printed):
    say(line)
    assert capsys.readouterr().out == f"{printed}\n"


def test_json_keeps_its_values(capsys):
    say_json({NAME: [NAME, "caf\udce9"]}, indent=2)
    printed = capsys.readouterr().out
    assert (json.loads(printed), UNSAFE.search(printed)) == ({NAME: [NAME, "caf\udce9"]}, None)


@pytest.mark.parametrize(
    "arguments",
    [
        ("migrate", "before", "--state-mv"),
        ("migrate", "before", "--write"),
        ("migrate", "before", "--json"),
        ("verify", "--before", "before", "--after", "after", "plan.txt"),
        ("read", NAME),
        ("migrate", ".", NAME),
        ("recipe", "show", NAME),
    ],
    ids=lambda arguments: " ".join(arguments).replace(NAME, "NAME"),
)
def test_no_command_prints_a_name_raw(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for side in ("before", "after"):
        shutil.copytree(EXAMPLE / side, tmp_path / side / NAME)
    shutil.copy(EXAMPLE / "plan.txt", tmp_path)
    output = stopbox(*arguments).output
    assert ("::error::b" in output, UNSAFE.search(output)) == (True, None)
