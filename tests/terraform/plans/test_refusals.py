import gzip
import lzma

import pytest

from bot.basics.errors import InputError
from bot.terraform.plans import refusals
from tests.support.plan_samples import PLAN, post_of

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "this is empty"),
        (b"\xef\xbb\xbf \r\n", "this is empty"),
        (b"PK\x03\x04\x14\0\x08\0tfplan", "a binary plan file"),
        (gzip.compress(PLAN.encode())[:-9], "gzip, but is damaged or cut short"),
        (gzip.compress(b"PK\x03\x04"), "a binary plan file"),
        (lzma.compress(PLAN.encode()), "xz"),
        (bytes(range(8)) * 50, "a binary file"),
        ('{"version": 4, "serial": 1, "lineage": "x", "resources": []}', "a state, not a plan"),
        ('{"format_version":"1.0","terraform_version":"1.9.0","values":{"root_module":{}}}', "a state, not a plan"),
        ('{"format_version":"1.0"}\n', "an empty state"),
        ('{"encrypted_data": "FAKE"}', "encrypted"),
        ('{"message": "FAKE-Not Found"}', "JSON, but not a plan"),
        ("<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ('resource "a" "b" {\n}\n', "Terraform code"),
        ("Terraform has been successfully initialized!\n", "the log of `init`"),
        ("npm test\nError: FAKE-SECRET\n", "no plan or apply result"),
        ('{"planned_values":' + DEEP + "}", "nested deeper"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_is_no_plan_is_named_for_what_it_is(content, words):
    with pytest.raises(InputError, match=f"^plan: .*{words}") as refusal:
        post_of(content)
    assert "FAKE" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_in_gzip_is_read(encoding):
    assert post_of(gzip.compress(PLAN.encode(encoding))) == post_of(PLAN)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_past_the_limit_is_refused(monkeypatch, pack):
    monkeypatch.setattr(refusals, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        post_of(pack(PLAN.encode() + b" " * (1 << 20)))
