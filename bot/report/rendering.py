"""Fills a Markdown template, and keeps the result within what a forge takes."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.report import markdown, wording
from bot.review.commands import USAGE

MARKER = "<!-- stopbox -->"
LONGEST_BODY = 60_000
"""GitHub refuses more than 65,536 characters."""

# How many rows a list may have, and whether the folded sections are there, from the fullest form to the barest.
_FORMS = ((100, True), (20, True), (5, True), (20, False), (1, False))


def render(template: str, **values: Any) -> str:
    for most, folds in _FORMS:
        body = _tidy(_environment().get_template(template).render(most=most, folds=folds, **values))
        if len(body.encode()) <= LONGEST_BODY:
            return body
    return "\n".join(line[:1000] for line in body.splitlines()[:4])


def _tidy(body: str) -> str:
    """An empty section leaves its blank lines behind."""
    return re.sub(r"\n{3,}", "\n\n", body).strip()


@cache
def _environment() -> Environment:
    # Autoescaping is for HTML. Here every value goes through one of the Markdown filters.
    environment = Environment(
        loader=PackageLoader("bot.report"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        text=markdown.text,
        code=markdown.code,
        prose=markdown.prose,
        cell=markdown.cell,
        fenced=markdown.fenced,
        summary=markdown.summary,
        link=markdown.link,
        names=wording.names,
    )
    environment.globals.update(MARKER=MARKER, USAGE=USAGE)
    return environment
