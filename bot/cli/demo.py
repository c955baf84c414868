"""`stopbox demo`."""

import select
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from urllib.parse import urlsplit

import click

from bot.cli.output import say
from bot.sandbox.demo.bump_story import BumpStory
from bot.sandbox.demo.guide_story import GuideStory
from bot.sandbox.demo.page import Show, serve_page
from bot.sandbox.demo.server import DemoError, start_server
from bot.sandbox.errors import RefusedError
from bot.sandbox.server import start_sandbox

_STORIES = (BumpStory, GuideStory)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command("demo")
@click.option("--forge", type=click.Choice(["github", "gitlab"]), default="github", show_default=True)
@click.option("--check", "unattended", is_flag=True, help="Play it without pausing, even on a terminal.")
@click.option("--story", "only", type=click.Choice([one.name for one in _STORIES]), help="Play only this story.")
def command(forge: str, unattended: bool, only: str | None) -> None:
    """Play two stories on a local sandbox, with the real server and recorded plans.

    The first is a bump with no recipe, and the second a whole migration with one. It needs no account and no
    network. It exits 0 only if every step goes as it should.
    """
    paced = not unattended and sys.stdin.isatty()
    say(f"Starting `stopbox serve` against a sandbox {forge}, on loopback.")
    try:
        with _leaving_tidily() as stack:
            sandbox = stack.enter_context(start_sandbox(forge))
            settings = sandbox.face.settings() | {"STOPBOX_MODULE_HOSTS": urlsplit(sandbox.url).netloc}
            server = stack.enter_context(start_server("bot.cli.demo_server", settings))
            sandbox.webhooks.send_to(f"{server.url}/webhooks/{forge}")
            stories = [one(sandbox, server.settle) for one in _STORIES if only in (None, one.name)]
            show = Show(stories, forge, dashboard_url=f"{server.url}/dashboard/")
            if paced:
                page_url = sandbox.shown_at = stack.enter_context(serve_page(show))
                say("", f"  The pull request  {page_url}", f"  The dashboard     {show.dashboard_url}")
            _play(show, paced=paced)
    except DemoError as error:
        raise click.ClickException(f"The demo failed. {error}") from None


def _play(show: Show, *, paced: bool) -> None:
    for story in show.stories:
        say("", story.title, "-" * len(story.title))
        for step in story.steps:
            if paced:
                _pause(show, "Press Enter, or the page's button, for the next step.")
            number = len(show.said) + 1
            say("", f"{number:2}/{len(show.steps)}  {step.title}. {step.telling}")
            try:
                show.said.append(step.play())
            except (DemoError, RefusedError) as error:
                raise DemoError(f"In step {number}: {error}") from None
            say(f"       {show.said[-1]}")
        say("", story.ending)
    say("Next, try `stopbox explain` on a pull request of your own.")
    if paced:
        _pause(show, "Press Enter to end the demo.")


def _pause(show: Show, prompt: str) -> None:
    say("", prompt)
    show.go_on.clear()
    show.paused = True
    while not show.go_on.is_set():
        if select.select([sys.stdin], [], [], 0.05)[0]:
            sys.stdin.readline()
            break
    else:
        say("")
    show.paused = False


@contextmanager
def _leaving_tidily() -> Iterator[ExitStack]:
    """A signal ends the story, and none can cut short the stopping of what is on the stack."""
    earlier = {number: signal.signal(number, _interrupt) for number in _STOP_SIGNALS}
    try:
        with ExitStack() as stack:
            try:
                yield stack
            finally:
                _ignore_signals()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
