import subprocess

import pytest
from hypothesis import Phase, given, settings

from tests.support.generated_calls import old_calls
from tests.support.migrating import differences, migrated
from tests.support.places import tool


@settings(max_examples=30, phases=[Phase.generate])
@given(old_calls())
def test_translation_loses_nothing_and_a_second_run_changes_nothing(call):
    text, marks = call
    outcome = migrated(text)
    assert [outcome.text.count(mark) for mark in marks] == [1] * len(marks)
    assert outcome.problems == []
    assert differences(text, outcome.files) == set()


@pytest.mark.stack
def test_terraform_fmt_leaves_the_rewritten_files_alone(tmp_path):
    written = []

    @settings(max_examples=200)
    @given(old_calls())
    def write(call):
        for name, text in migrated(call[0]).files.items():
            written.append(tmp_path / f"{len(written)}-{name}")
            written[-1].write_text(text)

    write()
    done = subprocess.run([tool("terraform"), "fmt", "-check", "-diff", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout[:4000]) == (0, ""), done.stderr
    assert len(written) > 200
