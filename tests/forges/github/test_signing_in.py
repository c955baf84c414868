"""The App's tokens, and what `stopbox doctor` says about rights and rules."""

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.github.credentials import AppAuth, TokenAuth
from bot.forges.github.forge import GitHubForge
from bot.forges.model import Permission
from bot.sandbox.github import accounts

with_token = pytest.mark.parametrize("on_github", [{"auth": "token"}], indirect=True, ids=["token"])
BLOCKS, PINNED = "A failed check blocks the merge", "Only Stopbox can set the check"


def forge_with(on, auth):
    return GitHubForge(on.sandbox.face.api_url, auth)


def verdicts(diagnoses):
    return {diagnosis.subject: diagnosis.ok for diagnosis in diagnoses}


def test_an_outside_signer_is_asked_once(on_github):
    app, asked = on_github.sandbox.face.app, []
    key = serialization.load_pem_private_key(app.private_key.encode(), None)

    def sign(message):
        asked.append(message)
        return key.sign(message, padding.PKCS1v15(), hashes.SHA256())

    forge = forge_with(on_github, AppAuth(app.id, sign=sign))
    assert forge.open(forge.find("acme/infra")).tip("main") == on_github.repo.resolve()
    assert len(asked) == 1


@pytest.mark.parametrize("line_end", ["\r\n", "\\n"])
def test_takes_a_key_as_people_paste_it(on_github, line_end):
    app = on_github.sandbox.face.app
    forge = forge_with(on_github, AppAuth(app.id, lambda: app.private_key.replace("\n", line_end)))
    assert forge.find("acme/infra").ref.id == on_github.repo.id


def test_a_broken_key_is_named(on_github):
    with pytest.raises(InputError, match="not an RSA private key"):
        forge_with(on_github, AppAuth(7, lambda: "not a key")).find("acme/infra")


def test_a_token_is_renewed_before_it_expires(on_github, monkeypatch):
    monkeypatch.setattr(accounts, "TOKEN_LIFE", 30)
    on_github.remote.branches()
    on_github.remote.branches()
    assert (len(on_github.sandbox.face.app.tokens), len(on_github.traffic.calls)) == (2, 2)


def test_a_revoked_token_is_replaced(on_github):
    on_github.remote.branches()
    on_github.sandbox.face.app.tokens.clear()
    assert on_github.remote.tip("main") == on_github.repo.resolve()


def test_finds_the_app_again_after_it_was_reinstalled(on_github):
    remote = on_github.forge.open(replace(on_github.remote.repo, installation=1))
    assert remote.tip("main") == on_github.repo.resolve()


def test_says_when_the_app_is_not_installed(on_github):
    on_github.sandbox.face.app.uninstalled.add("acme")
    with pytest.raises(NotFoundError, match="not installed on acme/infra"):
        on_github.remote.branches()
    with pytest.raises(NotFoundError, match="not installed on acme"):
        list(on_github.forge.repos("acme"))
    assert verdicts(on_github.remote.diagnose()) == {"Repository access": False}


def test_an_app_lists_every_installation(on_github):
    on_github.sandbox.world.create_repo("other/infra", {"a": "a"})
    found = list(on_github.forge.repos())
    assert [repo.path for repo in found] == ["acme/infra", "other/infra"]
    assert len({repo.installation for repo in found}) == 2


@with_token
def test_a_token_is_installed_nowhere(on_github):
    assert list(on_github.forge.repos()) == []


@with_token
def test_a_rotated_token_is_used_at_once(on_github):
    token = ["expired"]
    forge = forge_with(on_github, TokenAuth(lambda: token[0]))
    assert verdicts(forge.diagnose()) == {"GitHub credentials": False}
    token[0] = on_github.sandbox.face.settings()["STOPBOX_GITHUB_TOKEN"]
    assert verdicts(forge.diagnose()) == {"GitHub credentials": True}


def test_names_the_permissions_and_events_that_are_missing(on_github):
    on, app = on_github, on_github.sandbox.face.app
    assert all(verdicts(on.forge.diagnose()).values())
    app.permissions |= {"pull_requests": "read", "issues": "write"}
    app.events.remove("push")
    for diagnoses in (on.forge.diagnose()[1:], on.remote.diagnose()[:2]):
        assert [(item.ok, item.detail) for item in diagnoses] == [
            (False, "Missing pull_requests: write."),
            (False, "Missing push."),
        ]
    on.repo.open_pull("topic", {"a": "a"})
    with pytest.raises(ForgeError, match="stopbox doctor"):
        on.remote.post_comment(1, "Hello")


@pytest.mark.parametrize("ruleset", [False, True])
@pytest.mark.parametrize(
    ("protection", "expected"),
    [({"required": ("lint",)}, (False, None)), ({}, (True, False)), ({"pinned": True}, (True, True))],
)
def test_tells_whether_the_check_is_required_and_pinned(on_github, ruleset, protection, expected):
    on_github.repo.protect(**protection, ruleset=ruleset)
    found = verdicts(on_github.remote.diagnose())
    assert (found[BLOCKS], found.get(PINNED)) == expected


def test_rules_that_cannot_be_read_are_not_called_absent(on_github):
    on_github.traffic.fail("error", "/rules/")
    assert verdicts(on_github.remote.diagnose())[BLOCKS] is None


@with_token
def test_a_token_needs_write_access_and_cannot_meet_a_pinned_rule(on_github):
    on_github.repo.protect(pinned=True)
    on_github.repo.grant("stopbox", Permission.READ)
    assert verdicts(on_github.remote.diagnose()) == {"Repository access": False, BLOCKS: True, PINNED: False}
