"""Files that a tool writes. An edit to one would be lost on its next run."""

import re
from collections.abc import Iterator

from bot.basics.wording import listed
from bot.terraform.configuration import Configuration
from bot.terraform.paths import ancestors, directory_of, name_of

_HEADER = re.compile(r"(?:\s*+(?:(?:#|//)[^\n]*+|/\*.*?\*/))*+", re.DOTALL)
_SAYS_SO = re.compile(
    r"@generated|(?:auto-?|automatically )generated (?:file|code|by)|generated (?:automatically|by terragrunt)"
    r"|(?:file|code) (?:is|was|has been) (?:auto-?|automatically )generated"
    r"|\A(?=.*generated)(?=.*(?:do not|don't|never) (?:edit|modify|change))",
    re.IGNORECASE | re.DOTALL,
)
_NAME = re.compile(r"[\w./-]+\.\w+")
_LONGEST_HEADER = 2_000
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".tpl", ".tmpl", ".tftpl", ".gotmpl", ".erb", ".in", ".jsonnet")


def why_generated(config: Configuration, path: str) -> str:
    """A clause that names the file's source. Empty for a file whose first comments do not say that it is generated."""
    header = _HEADER.match(config.files.text(path)[:_LONGEST_HEADER])
    if not header or not _SAYS_SO.search(header[0]):
        return ""
    if sources := list(dict.fromkeys(_sources(config, path, header[0]))):
        return f"`{path}` is generated from {listed(sources, 3)}, which is the place to change"
    return f"`{path}` is generated, and the change belongs in what it is made from"


def _sources(config: Configuration, path: str, header: str) -> Iterator[str]:
    """Templates of its name, what its header names, and the nearest `generate` blocks for its name."""
    files, name = config.tree.files, name_of(path)
    yield from (path + suffix for suffix in _TEMPLATE_SUFFIXES if path + suffix in files)
    for written in _NAME.findall(header):
        near = (f"{folder}/{written.lstrip('/')}".removeprefix("./") for folder in ancestors(path))
        yield from [one for one in near if one in files and one != path][:1]
    generates = re.compile(rf'(?:generate_(?:hcl|file)|\bpath\s*=)\s*"(?:[^"\n]*/)?{re.escape(name)}"')
    blocks = (one for one in files if one.endswith((".hcl", ".tm")) and generates.search(config.files.text(one)))
    found = sorted(blocks)
    above = [one for folder in ancestors(path) for one in found if directory_of(one) == folder]
    yield from above[:1] or found
