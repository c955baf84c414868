"""Identity tokens of GitHub Actions and GitLab CI, so that an upload needs no stored secret."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import jwt
import msgspec
from msgspec import Meta, Struct

from bot.basics.errors import StopboxError
from bot.basics.refs import RepoRef
from bot.ci.signing_keys import SigningKeys
from bot.records.evidence import CiRun

_CLOCK_SKEW_SECONDS = 30
_PULL_REF = re.compile(r"refs/pull/(\d{1,9})/(?:merge|head)")

_Id = Annotated[int, Meta(ge=1, le=2**63 - 1)]
_Commit = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]
_Login = Annotated[str, Meta(max_length=255)]


class TokenRefusedError(StopboxError):
    """The token proves nothing, or nothing that may be acted on."""


class Issuer(Struct, frozen=True):
    """Who signs the tokens of one forge's CI."""

    url: str
    forge: str
    host: str


class Sender(Struct, frozen=True):
    """Who a token shows its holder to be."""

    repo: RepoRef
    author: str
    run: CiRun | None = None


class IdentityTokens:
    def __init__(self, issuers: Iterable[Issuer], audience: str) -> None:
        self._issuers = {issuer.url: (issuer, SigningKeys(issuer.url)) for issuer in issuers}
        self._audience = audience

    def verify(self, token: str) -> Sender:
        try:
            issuer, claims = self._verified_claims(token)
            return _SENDERS[issuer.forge](issuer, claims)
        except jwt.ExpiredSignatureError:
            raise TokenRefusedError("the identity token has expired") from None
        except jwt.InvalidAudienceError:
            raise TokenRefusedError(f"the identity token's audience must be {self._audience}") from None
        except jwt.PyJWTError:
            raise TokenRefusedError("the identity token is malformed, or its issuer did not sign it") from None
        except msgspec.ValidationError:
            raise TokenRefusedError("the identity token does not name a repository and a commit") from None

    def _verified_claims(self, token: str) -> tuple[Issuer, dict[str, Any]]:
        # The token's own word only chooses among the configured issuers. No address in it is ever called.
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        configured = self._issuers.get(str(unverified["payload"].get("iss")))
        if configured is None:
            raise TokenRefusedError("the identity token is from an issuer that this server is not set up for")
        issuer, keys = configured
        key = keys.get(str(unverified["header"].get("kid")))
        if key is None:
            raise jwt.InvalidSignatureError
        return issuer, jwt.decode(
            token,
            key.key,
            algorithms=["RS256"],
            audience=self._audience,
            issuer=issuer.url,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iss", "aud"]},
        )


def is_identity_token(token: str) -> bool:
    return token.startswith("eyJ") and token.count(".") == 2


def default_issuer(forge: str, web_url: str) -> str:
    """Where a forge's CI says that its tokens are from, unless an enterprise has changed that."""
    host = web_url.partition("://")[2]
    if forge == "gitlab":
        return web_url
    if host == "github.com":
        return "https://token.actions.githubusercontent.com"
    if host.endswith(".ghe.com"):
        return f"https://token.actions.{host}"
    return f"{web_url}/_services/token"


class _ActionsClaims(Struct):
    repository_id: _Id
    sha: _Commit
    ref: str
    event_name: str
    actor: _Login = "unknown"


class _GitLabClaims(Struct):
    project_id: _Id
    sha: _Commit
    pipeline_id: _Id
    job_project_id: _Id | None = None
    user_login: _Login = "unknown"


def _actions_sender(issuer: Issuer, payload: dict[str, Any]) -> Sender:
    claims = msgspec.convert(payload, _ActionsClaims, strict=False)
    if claims.event_name == "pull_request_target":
        raise TokenRefusedError("a pull_request_target run may be a fork's; upload from a pull_request run")
    pull = _PULL_REF.fullmatch(claims.ref)
    return Sender(
        RepoRef(issuer.forge, issuer.host, claims.repository_id),
        f"github-actions:{claims.actor}",
        CiRun(claims.sha, pull=int(pull[1]) if pull else None),
    )


def _gitlab_sender(issuer: Issuer, payload: dict[str, Any]) -> Sender:
    claims = msgspec.convert(payload, _GitLabClaims, strict=False)
    if claims.job_project_id not in (None, claims.project_id):
        raise TokenRefusedError("the identity token is from a fork's merge request")
    return Sender(
        RepoRef(issuer.forge, issuer.host, claims.project_id),
        f"gitlab-ci:{claims.user_login}",
        CiRun(claims.sha, pipeline=claims.pipeline_id),
    )


_SENDERS: dict[str, Callable[[Issuer, dict[str, Any]], Sender]] = {"github": _actions_sender, "gitlab": _gitlab_sender}
