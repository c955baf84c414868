"""Signing a person in through a forge. Their token is used once, to learn what they can read, and is not kept."""

from collections.abc import Callable
from dataclasses import dataclass

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.basics.refs import RepoRef
from bot.basics.secret import Secret
from bot.forges.errors import ForgeError

TIMEOUT = 15


class SignedInUser(Struct, frozen=True):
    login: str
    repos: frozenset[RepoRef]


@dataclass(frozen=True)
class Provider:
    """One forge's side of OAuth."""

    forge: str
    title: str
    authorize_url: str
    token_url: str
    scope: str
    reader_of: Callable[[str], SignedInUser]


@dataclass(frozen=True)
class SignIn:
    provider: Provider
    client_id: str
    client_secret: Secret

    def url(self, callback: str, state: str, verifier: str) -> str:
        """Where to send the person."""
        with self._client(callback) as client:
            url, _ = client.create_authorization_url(self.provider.authorize_url, state=state, code_verifier=verifier)
        return str(url)

    def finish(self, callback: str, code: str, verifier: str) -> SignedInUser:
        title = self.provider.title
        try:
            with self._client(callback, self.client_secret()) as client:
                answer = client.fetch_token(self.provider.token_url, code=code, code_verifier=verifier)
            token = answer["access_token"]
        except requests.RequestException as error:
            raise UnavailableError(f"{title} did not answer the sign-in ({type(error).__name__})") from None
        except (AuthlibBaseError, KeyError, TypeError, ValueError):
            raise ForgeError(f"{title} refused the sign-in. If it does so again, check the client secret.") from None
        return self.provider.reader_of(token)

    def _client(self, callback: str, secret: str | None = None) -> OAuth2Session:
        return OAuth2Session(
            self.client_id,
            secret,
            token_endpoint_auth_method="client_secret_post",
            scope=self.provider.scope,
            redirect_uri=callback,
            code_challenge_method="S256",
            default_timeout=TIMEOUT,
        )
