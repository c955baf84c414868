"""An upload is checked field by field before anything is stored."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from bot.basics.decoding import encoding_of
from bot.basics.errors import InputError
from bot.records.evidence import Upload
from bot.terraform.address import parse_address
from bot.terraform.plans.model import Plan
from bot.terraform.plans.refusals import binary_kind
from bot.terraform.sources import without_credentials
from bot.workspaces.workspace import Target

MAX_UPLOAD_BYTES = 16 * 1024 * 1024
MAX_TEXT = 2000
MAX_NAME = 255
_USE_THE_COMMAND = "give the output of `terraform show -json` to `stopbox upload plan`"
_MAX_PULL = 2**31 - 1

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_URL = re.compile(r"https?://[^\s<>\"`@/]+(/[^\s<>\"`]*)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def read_upload(body: bytes) -> Upload:
    sent = _json_of(body)
    if isinstance(sent, dict) and "format_version" in sent:
        raise InputError(f"the body is Terraform's own JSON, which holds values; {_USE_THE_COMMAND}")
    try:
        upload = msgspec.convert(sent, Upload)
    except msgspec.ValidationError as error:
        raise InputError(f"this is not an upload of version 1: {str(error)[:200]}") from None
    _check_fields(sent, upload, "$")
    check_upload(upload)
    if upload.plan is None:
        return upload
    # An older client, or somebody's own, may leave more in a source than identifies the module.
    sources = {labels: without_credentials(source) for labels, source in upload.plan.sources.items()}
    return msgspec.structs.replace(upload, plan=msgspec.structs.replace(upload.plan, sources=sources))


def _json_of(body: bytes) -> Any:
    if kind := binary_kind(body):
        raise InputError(f"the body is not JSON: it is {kind}; {_USE_THE_COMMAND}")
    mark, codec = encoding_of(body)
    try:
        return msgspec.json.decode(body[len(mark) :].decode(codec))
    except UnicodeDecodeError as error:
        raise InputError(f"the body is not JSON: byte {error.start + len(mark)} is not valid {codec}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"the body is not JSON: {str(error)[:200] if body.strip() else 'it is empty'}") from None
    except RecursionError:
        raise InputError("the body is not JSON that can be read: it is nested too deeply") from None


def check_upload(upload: Upload) -> None:
    check_commit(upload.commit)
    if upload.pull is not None:
        check_pull(upload.pull)
    if upload.url is not None and not _URL.fullmatch(upload.url):
        raise InputError("the url must be an http or https address, without credentials")
    if (upload.kind == "plan") != (upload.plan is not None):
        raise InputError("an upload of kind plan must have a plan, and no other kind may")
    _check_target(upload.target)
    if upload.plan is not None:
        _check_addresses(upload.plan)


def check_commit(commit: str) -> None:
    if not _COMMIT.fullmatch(commit):
        raise InputError("the commit must be a full hash, in lower case")


def check_pull(number: int) -> None:
    if not 1 <= number <= _MAX_PULL:
        raise InputError(f"the pull request's number must be from 1 to {_MAX_PULL}")


def _check_fields(sent: Any, read: object, place: str) -> None:
    """Unknown fields are refused and not dropped: a misspelt `actions` would turn a destroy into nothing."""
    if isinstance(read, str):
        if len(read) > MAX_TEXT or _CONTROL.search(read):
            raise InputError(f"{place} must be at most {MAX_TEXT} characters, with no control characters")
    elif isinstance(read, Struct):
        for name, value in sent.items():
            if name not in read.__struct_fields__:
                raise InputError(f"{place} has the unknown field {name[:60]!r}; is the client newer than the server?")
            _check_fields(value, getattr(read, name), f"{place}.{name}")
    elif isinstance(read, tuple):
        for index, item in enumerate(read):
            _check_fields(sent[index], item, f"{place}[{index}]")
    elif isinstance(read, dict):
        for key, item in read.items():
            _check_fields(key, key, f"a key of {place}")
            _check_fields(sent[key], item, f"a value of {place}")


def _check_target(target: Target) -> None:
    names = (target.name, target.project, target.label)
    if any(name is not None and not (0 < len(name) <= MAX_NAME and name.isprintable()) for name in names):
        raise InputError(f"a workspace's name, project and label must each be one line of 1 to {MAX_NAME} characters")
    if target.directory is not None and not _is_inside_repository(target.directory):
        raise InputError("the directory must be a plain path from the top of the repository, such as envs/prod or .")


def _is_inside_repository(directory: str) -> bool:
    plain = directory.isprintable() and len(directory) <= MAX_TEXT and directory == posixpath.normpath(directory)
    return plain and directory.split("/")[0] not in ("", "..")


def _check_addresses(plan: Plan) -> None:
    for place, address in _addresses(plan):
        try:
            is_resource = bool(parse_address(address).type)
        except InputError:
            is_resource = False
        if not is_resource:
            raise InputError(f"$.plan.{place} is not the address of a resource")


def _addresses(plan: Plan) -> Iterator[tuple[str, str]]:
    for index, change in enumerate(plan.changes):
        yield f"changes[{index}].address", change.address
        if change.previous_address is not None:
            yield f"changes[{index}].previous_address", change.previous_address
    for name, addresses in (("drift", plan.drift), ("unchanged", plan.unchanged), ("unplanned", plan.unplanned)):
        for index, address in enumerate(addresses):
            yield f"{name}[{index}]", address
