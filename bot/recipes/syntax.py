"""How a recipe writes a dotted path into a call's inputs, and a placeholder such as `{key}` or `{field.port}`."""

import re

WILDCARD = "*"


APPEND = "+"


_STEP = re.compile(r"(?:\{[^{}]*\}|[^.{}])+")


def steps_of(path: str) -> list[str]:
    return _STEP.findall(path)


def is_path(path: str) -> bool:
    return bool(path) and ".".join(steps_of(path)) == path


PLACEHOLDER = re.compile(r"(?<![$%])\{([^{}\s\"]+)\}")


_REFERENCE = r"(?:parent\.)*(?:key|index|position|name|field(?:\.[\w-]+)+|value)"


_WELL_FORMED = re.compile(rf"{_REFERENCE}(?:\|{_REFERENCE})*(?:@[\w.-]+)?")


def bad_placeholder(template: str) -> str | None:
    return next((found[0] for found in PLACEHOLDER.finditer(template) if not _WELL_FORMED.fullmatch(found[1])), None)
