"""Says what a file is when it is not a plan, and what to send instead."""

import re

from bot.basics.compression import unpacked
from bot.basics.decoding import encoding_of
from bot.basics.errors import InputError

MAX_BYTES = 512 << 20

_SEND = "send the output of `terraform show -json PLANFILE` or `terraform plan -no-color`"
_BINARIES = {
    b"PK\x03\x04": "a binary plan file or another zip archive",
    b"tfplan": "a binary plan file",
    b"\x1f\x8b": "compressed with gzip twice",
    b"\x28\xb5\x2f\xfd": "compressed with zstd, and Stopbox unpacks only gzip",
    b"\xfd7zXZ": "compressed with xz, and Stopbox unpacks only gzip",
    b"BZh9": "compressed with bzip2, and Stopbox unpacks only gzip",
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


def unpacked_text(data: bytes, name: str | None) -> bytes:
    """Refuses what is too large, or is no text."""
    data = unpacked(data, MAX_BYTES, name)
    if len(data) > MAX_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_BYTES >> 20} MB for a plan", file=name)
    if kind := binary_kind(data):
        raise InputError(f"this is {kind}; {_SEND}", file=name)
    return data


def binary_kind(data: bytes) -> str | None:
    """What `data` is, if it is no text."""
    if data.startswith((b"tfplan\n", b"tfplan\r")):
        return None
    if data[257:262] == b"ustar" and b"\0" in data[:100]:
        return "a tar archive"
    has_nuls = encoding_of(data)[1] == "utf-8" and data[:4096].rstrip(b"\0").count(b"\0") > 4
    named = (kind for magic, kind in _BINARIES.items() if data.startswith(magic))
    return next(named, "a binary file" if has_nuls else None)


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
