"""A comment as HTML, much as a forge shows it. Of raw HTML, only the bare tags of a fold get through."""

import html
import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

_KEPT_TAG = re.compile(r"(</?(?:details|summary|sub)>)")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_PLACE_ON_THE_FORGE = re.compile(r"/(?:pull|merge_requests)/(?P<pull>\d+)(?:#[a-z_-]+(?P<comment>\d+))?$")


def to_html(markdown: str) -> Markup:
    return Markup(_PARSER.render(markdown))


def to_inline_html(markdown: str) -> Markup:
    return Markup(_PARSER.renderInline(markdown))


def _raw_html(_renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    parts = _KEPT_TAG.split(_HTML_COMMENT.sub("", tokens[index].content))
    return "".join(part if at % 2 else html.escape(html.unescape(part)) for at, part in enumerate(parts))


def _link(_renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """The sandbox has no pages of its own, so its links lead to their place on this one. Others lead nowhere."""
    place = _PLACE_ON_THE_FORGE.search(str(tokens[index].attrs["href"]))
    if place is None:
        return "<a>"
    return f'<a href="#comment-{place["comment"]}">' if place["comment"] else f'<a href="#pull-{place["pull"]}">'


_PARSER = MarkdownIt("commonmark", {"breaks": True}).enable("table").disable("image")
_PARSER.add_render_rule("html_block", _raw_html)
_PARSER.add_render_rule("html_inline", _raw_html)
_PARSER.add_render_rule("link_open", _link)
