"""Says what a file is when it is not a plan, and what to send instead."""

import re

from bot.basics.decoding import encoding_of
from bot.basics.errors import InputError

MAX_BYTES = 512 << 20

_SEND = "send the output of `terraform show -json PLANFILE` or `terraform plan -no-color`"
_BINARIES = {
    b"PK\x03\x04": "a binary plan file or another zip archive",
    b"tfplan": "a binary plan file",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF": "a PDF file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_KINDS = (
    (r'"encrypted_data" *:', "an encrypted plan or state"),
    (r'"lineage" *:|"format_version" *:[^{]{0,200}"values" *:', "a state, not a plan"),
    (r'\A\s*\{\s*"format_version" *: *"[\d.]+"\s*\}\s*\Z', "an empty state, not a plan"),
    (r"\A\s*(?i:<!doctype html|<html)", "a web page, perhaps a sign-in page saved in place of the plan"),
    (r"\A\s*version https://git-lfs", "a Git LFS pointer, not the file that it stands for"),
    (r"has been successfully initialized", "the log of `init`, with no plan after it"),
    (r'\n(?:resource|module|variable|provider) "[^\n]*\{', "Terraform code or a state, not a plan"),
    (r"[\x01-\x06]", "a binary file"),
)


class DamagedPlanError(InputError):
    """The file was a plan once, but nothing in it can be trusted."""


def refuse_unless_text(data: bytes, name: str | None) -> None:
    if len(data) > MAX_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_BYTES >> 20} MB for a plan", file=name)
    kind = next((kind for magic, kind in _BINARIES.items() if data[: len(magic)] == magic), None)
    if kind is None and encoding_of(data)[1] == "utf-8" and data[:4096].rstrip(b"\0").count(b"\0") > 4:
        kind = "a binary file"
    if kind and not data.startswith((b"tfplan\n", b"tfplan\r")):
        raise InputError(f"this is {kind}; {_SEND}", file=name)


def no_plan(text: str, name: str | None) -> InputError:
    if not text.strip():
        return InputError(f"this is empty; check that the plan step ran, and {_SEND}", file=name)
    start = text[:65536]
    if kind := next((kind for pattern, kind in _KINDS if re.search(pattern, start)), None):
        return InputError(f"this is {kind}; {_SEND}", file=name)
    kind = "JSON, but not a plan" if re.match(r'\s*\[?\s*\{\s*"', start) else "text with no plan or apply result in it"
    return InputError(f"this is {kind}; {_SEND}", file=name)


def damaged(name: str | None) -> InputError:
    advice = "write it again with `terraform show -json PLANFILE > plan.json`"
    return DamagedPlanError(f"this JSON plan is damaged or cut short; {advice}", file=name)


def too_deep(name: str | None) -> InputError:
    return DamagedPlanError("this JSON is nested deeper than the limit of 200 levels", file=name)
