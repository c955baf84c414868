"""Installed outside the checkout, into an environment with nothing else in it, Stopbox plays its demo."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.ci_job import commit, git
from tests.support.places import ROOT

pytestmark = pytest.mark.stack


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.fixture
def repository(tmp_path):
    """What a commit of the working copy would hold."""
    copy = tmp_path / "repository"
    for path in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / path).is_file():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, copy / path)
    git(copy, "init")
    commit(copy, {})
    return copy


def as_wheel(repository):
    """Built from the source archive, so that is checked too."""
    uv("build", "--python", sys.executable, "--out-dir", repository.parent / "dist", repository)
    [wheel] = repository.parent.glob("dist/*.whl")
    return wheel


def as_git_url(repository):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize(("form", "forge"), [(as_wheel, "github"), (as_git_url, "gitlab")])
def test_the_demo_passes_outside_the_checkout(form, forge, repository, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, form(repository))
    shutil.rmtree(repository)

    command = [venv / "bin/stopbox", "demo", "--check", "--forge", forge]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": os.defpath}, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
