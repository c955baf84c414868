"""Fills the dashboard's templates. Every value is escaped, and no page has an inline script or style."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bot.recipes.recipe import NO_RECIPE
from bot.records.progress import STAGES, Stage
from bot.report.wording import age, names
from bot.workflows.overview import NO_TEAM

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Segment(NamedTuple):
    """One stage's part of a progress bar, in per cent."""

    stage: Stage
    start: float
    width: float


class Renderer:
    def __init__(self, root: str) -> None:
        """`root` is the dashboard's path as a browser sees it."""
        self._root = root
        self._environment = Environment(
            loader=PackageLoader("handlers.dashboard"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters.update(prose=_prose, segments=_segments, counted=_counted, slug=_slug)
        self._environment.tests.update(web_url=_is_web_url)
        self._environment.globals.update(
            STAGES=STAGES, NO_RECIPE=NO_RECIPE, NO_TEAM=NO_TEAM, url=self._url, age=age, names=names
        )

    def page(self, name: str, **values: Any) -> str:
        return self._environment.get_template(f"{name}.html").render(**values)

    def _url(self, path: str = "", **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{self._root}{path}?{given}" if given else self._root + path


def _prose(sentence: str) -> Markup:
    """A sentence with code between backticks."""
    return Markup(re.sub(r"`+([^`]+)`+", r"<code>\1</code>", str(escape(sentence))))


def _segments(counts: Mapping[Stage, int]) -> Iterator[Segment]:
    total, start = sum(counts.values()), 0.0
    for stage in reversed(STAGES):
        if counts.get(stage):
            width = 100 * counts[stage] / total
            yield Segment(stage, round(start, 2), round(width, 2))
            start += width


def _counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _slug(stage: Stage) -> str:
    return stage.replace(" ", "-")


def _is_web_url(url: str | None) -> bool:
    """An address may come from an upload."""
    return bool(url and url.startswith(("https://", "http://")))
