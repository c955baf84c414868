import pytest

from bot.sandbox.demo.bump_story import BumpStory
from bot.sandbox.demo.guide_story import GuideStory
from bot.sandbox.demo.page import Show, page_app
from bot.sandbox.demo.server import DemoError
from tests.support.installation import installed, installed_for_the_demo
from tests.support.places import ROOT


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_the_page_shows_the_stories_as_they_unfold(forge, tmp_path):
    with installed_for_the_demo(forge, tmp_path) as stopbox:
        show = Show([story(stopbox.sandbox, stopbox.settle) for story in (BumpStory, GuideStory)], forge, "/dashboard")
        browser, pages = page_app(show).test_client(), {}
        for step in show.steps:
            show.said.append(step.play())
            pages[step.title] = browser.get("/").text

    assert "Merging is blocked" in pages["A bot's bump"]
    assert '<span class="added">+    continuous = true</span>' in pages["Fix it"]
    assert "Ready to merge" in pages["An empty plan"]
    assert '<span class="added">+moved {</span>' in pages["Translate"]
    assert "<h3>⛔ Do not apply: <code>envs/prod</code>" in pages["A bad plan"]
    assert "Merging is blocked" in pages["A bad plan"]
    assert "Ready to merge" in pages["A good plan"]
    assert "Only the time of posting" not in pages["A good plan"]
    assert 'id="pull-2"' not in pages["One apply"]
    assert pages["Merge the clean-up"].count("<b>Merged</b>") == 2


def test_the_story_fails_if_the_merge_is_not_refused(tmp_path):
    with installed("github", tmp_path) as stopbox:
        story = GuideStory(stopbox.sandbox, stopbox.settle)
        story.repo.protections.clear()
        for step in story.steps[:3]:
            step.play()

        with pytest.raises(DemoError, match="should have been refused"):
            story.steps[3].play()


def test_the_readme_quotes_the_comment_as_it_reads(tmp_path):
    with installed_for_the_demo("github", tmp_path) as stopbox:
        story = BumpStory(stopbox.sandbox, stopbox.settle)
        story.steps[0].play()
        comment = stopbox.comment(story.pull)

    lines = (ROOT / "README.md").read_text().splitlines()
    quote = "\n".join(line[2:] for line in lines if line.startswith(">")).replace("<details open>", "<details>")
    assert "```diff" in quote
    assert f"{quote}\n" in comment
