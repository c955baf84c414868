"""Running a command as a CI job would, with none of the variables of the CI that runs these tests."""

import os
import subprocess

from click.testing import CliRunner

from bot.cli.main import main

_CI_PREFIXES = ("GITHUB_", "GITLAB_", "CI_", "ACTIONS_", "STOPBOX_", "TF_", "AWS_")


def stopbox(*arguments, env=None, stdin=None):
    cleared = {name: None for name in os.environ if name.startswith(_CI_PREFIXES) and name != "STOPBOX_MODULE_HOSTS"}
    variables = {**cleared, "AWS_EC2_METADATA_DISABLED": "true", **(env or {})}
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, input=stdin, catch_exceptions=False)


def git(folder, *arguments):
    identity = ("-c", "user.name=author", "-c", "user.email=author@example.com", "-c", "commit.gpgsign=false")
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(folder, files):
    """Returns the commit's hash. None deletes a file."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).unlink() if text is None else (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")
