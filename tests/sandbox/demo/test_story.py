import pytest

from bot.sandbox.demo.page import Show, page_app
from bot.sandbox.demo.server import DemoError
from bot.sandbox.demo.story import Story
from tests.support.installation import installed


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_the_page_shows_the_story_as_it_unfolds(forge, tmp_path):
    with installed(forge, tmp_path) as stopbox:
        show = Show(Story(stopbox.sandbox.world, stopbox.settle), forge, "/dashboard")
        browser, pages = page_app(show).test_client(), {}
        for step in show.story.steps:
            show.said.append(step.play())
            pages[step.title] = browser.get("/").text

    assert '<span class="added">+moved {</span>' in pages["Translate"]
    assert "<h3>⛔ Do not apply: <code>envs/prod</code>" in pages["A bad plan"]
    assert "Merging is blocked" in pages["A bad plan"]
    assert "Ready to merge" in pages["A good plan"]
    assert "Only the time of posting" not in pages["A good plan"]
    assert 'id="pull-2"' not in pages["One apply"]
    assert pages["Merge the clean-up"].count("<b>Merged</b>") == 2


def test_the_story_fails_if_the_merge_is_not_refused(tmp_path):
    with installed("github", tmp_path) as stopbox:
        story = Story(stopbox.sandbox.world, stopbox.settle)
        story.repo.protections.clear()
        for step in story.steps[:3]:
            step.play()

        with pytest.raises(DemoError, match="should have been refused"):
            story.steps[3].play()
