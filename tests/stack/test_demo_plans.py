"""The plans of the demo's bump are what real Terraform prints. STOPBOX_TEST_REWRITE=1 records them anew."""

import os
import re

import pytest

from bot.sandbox.demo.bump_story import NEW, OLD, PROD, BumpStory
from tests.support.ci_job import commit, git
from tests.support.installation import installed_for_the_demo
from tests.support.places import ROOT
from tests.support.terraform import MockAws, Runner

pytestmark = pytest.mark.stack

RECORDINGS = ROOT / "bot/sandbox/demo/recordings/bump"


def tagged(folder, tag, files):
    folder.mkdir(exist_ok=True)
    git(folder, "init")
    git(folder, "tag", tag, commit(folder, files))


def test_terraform_prints_them_for_the_bump_and_for_what_stopbox_commits(tmp_path):
    module, shop = tmp_path / "module", tmp_path / "shop"
    for version in (OLD, NEW):
        tagged(module, f"v{version}", {"main.tf": BumpStory.recorded(f"module-{version}.tf")})

    with MockAws() as aws, installed_for_the_demo("github", tmp_path) as stopbox:
        story = BumpStory(stopbox.sandbox, stopbox.settle)

        def copy(tag, files):
            here = {path: data.decode().replace(story.module_url, module.as_uri()) for path, data in files.items()}
            tagged(shop, tag, here)

        copy("base", story.repo.files())
        runner = Runner(tmp_path, shop, aws, {})
        runner.create(PROD)
        for name, steps in (("bump", story.steps[:1]), ("fix", story.steps[1:3])):
            for step in steps:
                step.play()
            copy(name, story.pull.files())
            printed = re.sub(r"(?s)\n─+\n+Saved the plan.*", "", runner.plan(PROD, name))
            if os.environ.get("STOPBOX_TEST_REWRITE"):
                (RECORDINGS / f"plan-of-the-{name}.txt").write_text(printed)
            assert printed == BumpStory.recorded(f"plan-of-the-{name}.txt")
        assert "No changes." in printed
