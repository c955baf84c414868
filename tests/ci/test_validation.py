import json

import pytest

from bot.basics.errors import InputError
from bot.ci.validation import MAX_TEXT, read_upload

DESTROY = {"address": 'module.a["x y"].aws_s3_bucket.logs[0]', "actions": ["delete"]}
GOOD = {"version": 1, "kind": "plan", "commit": "a" * 40, "pull": 3, "plan": {"changes": [DESTROY]}}


def read(**changes):
    return read_upload(json.dumps({**GOOD, **changes}).encode())


def test_a_good_upload_is_read_whole():
    upload = read(target={"directory": ".", "name": "prod"}, url="https://ci.example.com/1?x=y")
    assert upload.plan.changes[0].destroys
    assert (upload.pull, upload.target.name) == (3, "prod")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"version": 2}, "version"),
        ({"commit": "abc1234"}, "full hash"),
        ({"commit": "a" * 40 + "\n"}, "full hash"),
        ({"pull": 0}, "number"),
        ({"pull": 2**40}, "number"),
        ({"author": "maintainer"}, "unknown field 'author'"),
        ({"poster": "atlantis-webhook"}, "unknown field 'poster'"),
        ({"plan": None}, "must have a plan"),
        ({"kind": "apply"}, "no other kind"),
        ({"plan": {"changes": [{"address": "a.b", "action": ["delete"]}]}}, r"changes\[0\] has the unknown field"),
        ({"plan": {"changes": [{"address": "a.b", "actions": ["destroy"]}]}}, "actions"),
        ({"plan": {"changes": [DESTROY, {"address": "not an address"}]}}, r"changes\[1\].address"),
        ({"plan": {"changes": [{"address": ""}]}}, "not the address of a resource"),
        ({"plan": {"changes": [{"address": "a.b", "previous_address": "a["}]}}, "previous_address"),
        ({"plan": {"unplanned": ["a b"]}}, r"unplanned\[0\]"),
        ({"plan": {"sources": {"a": "x" * (MAX_TEXT + 1)}}}, "at most"),
        ({"detail": "a\0b"}, "control characters"),
        ({"url": "javascript:alert(1)"}, "http or https"),
        ({"url": "https://user:secret@ci.example.com/"}, "without credentials"),
        ({"target": {"directory": "../other"}}, "plain path"),
        ({"target": {"directory": "/etc"}}, "plain path"),
        ({"target": {"directory": "envs/prod/"}}, "plain path"),
        ({"target": {"name": "prod\n/merge"}}, "one line"),
    ],
)
def test_a_bad_upload_is_refused_with_the_place(changes, reason):
    with pytest.raises(InputError, match=reason):
        read(**changes)


@pytest.mark.parametrize("body", [b"", b"\xff\xfe", b'{"kind": "\xff"}', b"[" * 100_000, b"[]"], ids=range(5))
def test_what_is_no_upload_at_all_is_refused(body):
    with pytest.raises(InputError):
        read_upload(body)
