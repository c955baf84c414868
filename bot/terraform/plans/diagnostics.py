"""Terraform's errors, less everything in them that could be a value."""

import re

from bot.terraform.plans.model import Diagnostic
from bot.terraform.plans.run import ADDRESS, is_address

MAX_ERRORS = 50
TERRAGRUNT_FAILED = "Terragrunt reported an error"
OTHER_ERROR = "An error from a provider or another program"

APPLY_TITLES = ("Saved plan is stale", "Saved plan does not match", "Provider produced inconsistent")
# A provider can put anything in a title, so one is kept only as far as it matches a title of Terraform's own.
_TITLES = (
    *APPLY_TITLES,
    TERRAGRUNT_FAILED,
    "Ambiguous move statements",
    "Argument or block definition required",
    "Attribute redefined",
    "Backend configuration changed",
    "Backend initialization required",
    "Cannot import non-existent remote object",
    "Cross-package move statement",
    "Cycle",
    "Cyclic dependency in move statements",
    "Duplicate module call",
    "Error acquiring the state lock",
    "Error in function call",
    "Failed to download module",
    "Failed to install provider",
    "Failed to load plugin schemas",
    "Failed to query available provider packages",
    "Inconsistent dependency lock file",
    "Incorrect attribute value type",
    "Instance cannot be destroyed",
    "Invalid count argument",
    "Invalid expression",
    "Invalid for_each argument",
    "Invalid function argument",
    "Invalid index",
    "Invalid provider configuration",
    "Invalid reference",
    "Invalid value for input variable",
    "Invalid value for module argument",
    "Invalid value for variable",
    "Missing required argument",
    "Module not installed",
    "Module output value precondition failed",
    "Module source has changed",
    "Module version requirements have changed",
    "Moved object still exists",
    "Moved resource instances excluded by targeting",
    "No configuration files",
    "No valid credential sources found",
    "No value for required variable",
    "Output refers to sensitive values",
    "Provider configuration not present",
    "Reference to undeclared input variable",
    "Reference to undeclared local value",
    "Reference to undeclared module",
    "Reference to undeclared resource",
    "Required plugins are not installed",
    "Resource postcondition failed",
    "Resource precondition failed",
    "Resource type mismatch",
    "Unsupported argument",
    "Unsupported attribute",
    "Unsupported block type",
    "Unsupported OpenTofu Core version",
    "Unsupported Terraform Core version",
    "local-exec provisioner error",
    "remote-exec provisioner error",
)

_LONGEST_TEXT = 4000
_NAME = r"[A-Za-z_][\w-]{0,99}"
_FILE = r"[\w./\\@+:-][\w./\\@+: -]{0,299}?"
_WHOLE_FILE = re.compile(_FILE)
_BOX = re.compile(r"^ *[│|?] ?", re.MULTILINE)
_PLACE = re.compile(rf"^ *on ({_FILE}) line ([0-9]{{1,9}})[,:]", re.MULTILINE)
_WITH = re.compile(rf"^ *with ({ADDRESS}),", re.MULTILINE)
_NAMED = re.compile(rf'(?:(?:argument|attribute|variable)(?:\s+named)?|Blocks\s+of\s+type)\s+"({_NAME})"')
_ASSIGNED = re.compile(rf'^ *\d+: +(?:variable ")?({_NAME})(?:" *\{{| *=)', re.MULTILINE)
_MOVED = re.compile(rf"(?:declared\s+that|a\s+move\s+from)\s+({ADDRESS}|module\.{_NAME})(?=[\s,])")
_CALL = re.compile(rf'(?:, in|\d:) module "({_NAME})"')

_SUBJECTS = {
    "Ambiguous move statements": _MOVED,
    "Moved object still exists": _MOVED,
    "Invalid value for input variable": _ASSIGNED,
    "Invalid value for module argument": _ASSIGNED,
    "Invalid value for variable": _ASSIGNED,
    "Missing required argument": _NAMED,
    "No value for required variable": _NAMED,
    "Unsupported argument": _NAMED,
    "Unsupported attribute": _NAMED,
    "Unsupported block type": _NAMED,
}


def read_error(summary: str, text: str) -> Diagnostic:
    """From what follows `Error: ` on its line, and the lines below it."""
    text = _BOX.sub("", text[:_LONGEST_TEXT])
    place, resource = _PLACE.search(text), _WITH.search(text)
    file, line = (place[1], int(place[2])) if place else (None, None)
    return diagnostic(summary, text, file=file, line=line, address=resource[1] if resource else None)


def diagnostic(summary: str, text: str, *, file: str | None, line: int | None, address: str | None) -> Diagnostic:
    title = next((title for title in _TITLES if summary.startswith(title)), OTHER_ERROR)
    subject = _subject(title, text[:_LONGEST_TEXT]) or (address if address and is_address(address) else None)
    if file is None or not _WHOLE_FILE.fullmatch(file):
        return Diagnostic(title, subject=subject)
    return Diagnostic(title, file.replace("\\", "/"), line, subject)


def _subject(title: str, text: str) -> str | None:
    if title in _SUBJECTS:
        named = _SUBJECTS[title].search(text)
        return named[1] if named else None
    call = _CALL.search(text) if title.startswith("Module ") else None
    return f"module.{call[1]}" if call else None
