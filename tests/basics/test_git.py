import os

import pytest

from bot.basics import git
from bot.ci.checkout import fetch_commit
from bot.terraform.tree import merge_base


@pytest.fixture
def hanging_git(tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nexec sleep 20\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(git, "TIMEOUT_SECONDS", 0.05)


def test_a_git_that_hangs_is_stopped_and_no_other_base_is_tried(hanging_git, tmp_path):
    with pytest.raises(git.GitTimeoutError, match=r"`git merge-base` did not finish in 0\.05 seconds"):
        merge_base(tmp_path, environment={})


def test_a_fetch_that_hangs_has_failed(hanging_git, tmp_path):
    assert fetch_commit(tmp_path, "a" * 40) is False


def test_a_missing_git_gives_no_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert git.run_git(tmp_path, "version") is None
