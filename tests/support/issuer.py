"""An OpenID Connect issuer on loopback, which signs tokens as GitHub Actions and GitLab CI do."""

import time
from contextlib import contextmanager
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, request
from jwt.algorithms import RSAAlgorithm

from tests.support.loopback import serving

AUDIENCE = "https://stopbox.example.com"
HEAD = "a" * 40
TEST_MERGE = "b" * 40
ACTIONS = {
    "repository_id": "7",
    "sha": TEST_MERGE,
    "ref": "refs/pull/12/merge",
    "event_name": "pull_request",
    "actor": "author",
}
GITLAB_CI = {"project_id": "7", "job_project_id": "7", "sha": HEAD, "pipeline_id": "900", "user_login": "author"}


@cache
def private_key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class FakeIssuer:
    def __init__(self):
        self.url = ""
        self.published = ["first"]
        self.down = False
        self.key_fetches = 0
        self.job_claims = ACTIONS
        self.app = Flask(__name__)
        self.app.get("/.well-known/openid-configuration")(self._discovery)
        self.app.get("/keys")(self._keys)
        self.app.get("/job-token")(self._job_token)

    def claims(self, claims, **changes):
        """A claim that is set to None is left out."""
        merged = {"iss": self.url, "aud": AUDIENCE, "exp": int(time.time()) + 300, **claims, **changes}
        return {name: value for name, value in merged.items() if value is not None}

    def token(self, claims, *, key="first", kid=None, **changes):
        return jwt.encode(self.claims(claims, **changes), private_key(key), "RS256", headers={"kid": kid or key})

    def _discovery(self):
        return ("", 503) if self.down else {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}

    def _keys(self):
        self.key_fetches += 1
        public = ((name, private_key(name).public_key()) for name in self.published)
        return {"keys": [{**RSAAlgorithm.to_jwk(key, as_dict=True), "kid": name} for name, key in public]}

    def _job_token(self):
        if request.headers["Authorization"] != "Bearer request-token" or "api-version" not in request.args:
            return "", 401
        return {"value": self.token(self.job_claims, aud=request.args["audience"])}


@contextmanager
def start_issuer():
    issuer = FakeIssuer()
    with serving(issuer.app) as issuer.url:
        yield issuer
