"""The demo as people run it: a process, with the real server under it."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support.servers import wait_until

pytestmark = pytest.mark.stack

IS_UNCOVERED = """(box) => {
  const { left, bottom } = box.getBoundingClientRect();
  return box.contains(document.elementFromPoint(left + 20, bottom - 5));
}"""


@contextmanager
def demo(folder, *options, stdin=subprocess.DEVNULL, **variables):
    """Afterwards, no process of its group and no file may be left."""
    with subprocess.Popen(
        [sys.executable, "-m", "bot", "demo", *options],
        env={**os.environ, "TMPDIR": str(folder), **variables},
        cwd=folder,
        stdin=stdin,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
            process.wait(60)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
            assert list(folder.iterdir()) == []
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(process, words):
    return next(line for line in process.stdout if words in line)


@pytest.mark.parametrize("options", [["--check"], ["--forge", "gitlab"]])
def test_it_plays_through_without_a_terminal_whatever_is_configured(tmp_path, github, options):
    elsewhere = {
        "STOPBOX_DATABASE_URL": "sqlite:///real.db",
        "STOPBOX_NOTIFY_URL": github.url,
        "http_proxy": github.url,
    }

    with demo(tmp_path, *options, **elsewhere, no_proxy="", NO_PROXY="") as process:
        output = process.stdout.read()

    assert process.returncode == 0
    assert output.index("The bump is merged") < output.index("The merge is refused")
    assert "The clean-up is merged" in output
    assert github.traffic.calls == []


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interruption_leaves_nothing_behind(tmp_path, send, number):
    with demo(tmp_path, "--check") as process:
        read_until(process, "2/15")
        send(process.pid, number)

    assert process.returncode == 1


def test_on_a_terminal_it_waits_for_enter_or_the_button(tmp_path):
    keyboard, terminal = pty.openpty()
    with demo(tmp_path, "--story", "guide", stdin=terminal) as process:
        page = read_until(process, "The pull request").split()[-1]
        dashboard = read_until(process, "The dashboard").split()[-1]

        def waits_at(step):
            wait_until(lambda: f'"false">Next: {step}<' in requests.get(page, timeout=30).text)

        waits_at("Swap the source")
        os.write(keyboard, b"\n")
        waits_at("Translate")
        requests.post(f"{page}next", timeout=30)
        waits_at("A bad plan")
        assert "aws-ecs-runtime" in requests.get(dashboard, timeout=30).text
        os.write(keyboard, b"\n" * 9)

    assert process.returncode == 0


@pytest.mark.parametrize(("forge", "width", "height"), [("github", 1200, 800), ("gitlab", 375, 667)])
def test_the_page_is_played_by_keyboard_with_no_scrolling_and_the_dashboard_links_to_it(
    chromium, tmp_path, forge, width, height
):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    _keyboard, terminal = pty.openpty()
    (tmp_path / "demo").mkdir()
    with demo(tmp_path / "demo", "--forge", forge, "--story", "guide", stdin=terminal) as process:
        page = chromium.new_page(viewport={"width": width, "height": height})
        page.goto(read_until(process, "The pull request").split()[-1])
        button, step = page.get_by_role("button"), page.get_by_role("status")
        expect(page.get_by_text("Stopbox is a bot that")).to_be_in_viewport()
        button.focus()
        for number in (1, 2, 3):
            expect(button).to_have_attribute("aria-disabled", "false")
            page.keyboard.press("Enter")
            expect(step).to_contain_text(f"{number}/")
            expect(button).to_be_focused()
            for part in (button, step, page.locator(".merge-box")):
                expect(part).to_be_in_viewport(ratio=1)
            assert page.locator(".merge-box").evaluate(IS_UNCOVERED)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=tmp_path / "page.png")

        page.goto(read_until(process, "The dashboard").split()[-1])
        page.locator("a[href*='/pull/'], a[href*='/merge_requests/']").first.click()
        expect(page.locator("#pull-1 h2")).to_be_in_viewport()
        page.close()
        process.terminate()
