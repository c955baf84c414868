"""A plain page that shows the pull requests as they unfold, with a button for the next step."""

import difflib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from flask import Flask, Response, render_template, request
from werkzeug.serving import WSGIRequestHandler, make_server

from bot.records.pull import CHECK_NAME
from bot.sandbox.demo.markdown import to_html, to_inline_html
from bot.sandbox.demo.story import Story, StoryStep
from bot.sandbox.pull_request import PullRequest

_ONLY_OUR_OWN_FILES = "default-src 'self'; img-src data:; frame-ancestors 'none'"


@dataclass
class Show:
    """How far the stories have got. The terminal and the page share it."""

    stories: Sequence[Story]
    forge: str
    dashboard_url: str
    said: list[str] = field(default_factory=list)
    """The outcome of each step that has been played."""
    paused: bool = False
    go_on: threading.Event = field(default_factory=threading.Event)

    @property
    def steps(self) -> list[StoryStep]:
        return [step for story in self.stories for step in story.steps]

    @property
    def story(self) -> Story:
        """That of the last step that was played."""
        step = self.steps[max(len(self.said) - 1, 0)]
        return next(story for story in self.stories if step in story.steps)


def page_app(show: Show) -> Flask:
    app = Flask(__name__, template_folder="page_files", static_folder="page_files", static_url_path="/files")
    app.jinja_env.filters.update(markdown=to_html, inline_markdown=to_inline_html)

    @app.get("/")
    def page() -> Response:
        repo = next((one.repo for one in show.stories if one.repo.path == request.args.get("repo")), show.story.repo)
        with repo.world.acting():
            body = render_template("page.html", show=show, repo=repo, check_name=CHECK_NAME, diff_lines=_diff_lines)
        return Response(body, headers={"Content-Security-Policy": _ONLY_OUR_OWN_FILES, "Cache-Control": "no-store"})

    @app.post("/next")
    def next_step() -> Response:
        show.go_on.set()
        return Response(status=204)

    return app


@contextmanager
def serve_page(show: Show) -> Iterator[str]:
    """Gives the page's address."""
    server = make_server("127.0.0.1", 0, page_app(show), threaded=True, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()


def _diff_lines(pull: PullRequest) -> Iterator[str]:
    before, after = pull.repo.files(pull.merge_base), pull.files()
    for path in sorted(before.keys() | after.keys()):
        old, new = (files.get(path, b"").decode().splitlines() for files in (before, after))
        yield from difflib.unified_diff(old, new, path, path, lineterm="")


class _Quiet(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """The terminal is the story's."""
