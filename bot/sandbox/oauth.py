"""OAuth's authorization-code flow, which both forges have. The person picks who they are: there is no password."""

import base64
import hashlib
import secrets
from html import escape
from urllib.parse import parse_qsl, urlencode

from bot.sandbox.routing import HttpError, Reply, Request
from bot.sandbox.world import World

CLIENT_ID = "sandbox-client"
CLIENT_SECRET = "sandbox-client-secret"


class OAuth:
    def __init__(self, world: World, tokens: dict[str, str], authorize_path: str, token_path: str) -> None:
        """`tokens` gets the login of each token that is issued."""
        self._world = world
        self._tokens = tokens
        self._grants: dict[str, dict[str, str]] = {}
        self._endpoints = {("GET", authorize_path): self._authorize, ("POST", token_path): self._exchange}

    def handle(self, request: Request) -> Reply | None:
        """None if the request is for something else."""
        endpoint = self._endpoints.get((request.method, request.path))
        return endpoint(request) if endpoint else None

    def _authorize(self, request: Request) -> Reply:
        query = request.query
        if query.get("client_id") != CLIENT_ID or "redirect_uri" not in query:
            raise HttpError(400, "Unknown client")
        if query.get("login") not in self._world.users:
            return self._chooser(query)
        code = secrets.token_hex(20)
        self._grants[code] = query
        answer = urlencode({"code": code, "state": query.get("state", "")})
        return Reply(None, 302, {"Location": f"{query['redirect_uri']}?{answer}"})

    def _chooser(self, query: dict[str, str]) -> Reply:
        links = "".join(
            f'<li><a href="?{escape(urlencode(query | {"login": login}))}">{escape(login)}</a></li>'
            for login in self._world.users
        )
        page = (
            f'<!doctype html><link rel="icon" href="data:,"><title>Sandbox</title><h1>Sign in as</h1><ul>{links}</ul>'
        )
        return Reply(page.encode(), headers={"Content-Type": "text/html; charset=utf-8"})

    def _exchange(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return Reply({"error": "invalid_client"}, 401)
        grant = self._grants.pop(form.get("code", ""), None)
        proof = (form.get("redirect_uri"), _challenge(form.get("code_verifier", "")))
        if grant is None or proof != (grant["redirect_uri"], grant.get("code_challenge")):
            return Reply({"error": "invalid_grant"}, 400)
        token = f"sandbox-oauth-{secrets.token_hex(20)}"
        self._tokens[token] = grant["login"]
        return Reply({"access_token": token, "token_type": "bearer", "scope": grant.get("scope", "")})


def _challenge(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
