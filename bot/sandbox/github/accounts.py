"""Endpoints about the App, its installations, and a token's account."""

import json
import secrets
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlencode

from bot.sandbox.github.call import NOT_ACCESSIBLE, Call, Endpoints, not_found
from bot.sandbox.github.payloads import Payloads, each, time
from bot.sandbox.github.state import TOKEN_LIFE, App
from bot.sandbox.oauth import CLIENT_ID, CLIENT_SECRET
from bot.sandbox.routing import HttpError, Reply, Request, Routes

routes: Endpoints = Routes()


@routes.on("GET", "/user")
def get_user(call: Call) -> Reply:
    if call.caller.is_app:
        raise HttpError(403, NOT_ACCESSIBLE)
    profile = {
        **each("bio blog company email hireable location name", None),
        **each("followers following public_gists public_repos", 0),
        **each("created_at updated_at", time(call.app.world.clock.now())),
    }
    return Reply(call.show.user(call.caller.user) | profile)


@routes.on("GET", "/user/repos")
def list_own_repos(call: Call) -> Reply:
    return call.page([repo for repo in call.app.world.repos.values() if repo.permission(call.login)], call.show.repo)


@routes.on("GET", "/orgs/{owner}/repos")
def list_repos(call: Call, owner: str) -> Reply:
    repos = [repo for repo in call.app.world.repos.values() if repo.owner == owner]
    if not repos:
        raise not_found()
    return call.page([repo for repo in repos if repo.permission(call.login)], call.show.repo)


@routes.on("GET", "/orgs/{owner}/teams/{team}/members")
def list_team_members(call: Call, owner: str, team: str) -> Reply:
    members = call.app.world.teams.get(f"{owner}/{team}".lower())
    if members is None:
        raise not_found()
    if call.caller.is_app and (call.caller.installed_on != owner.lower() or "members" not in call.app.permissions):
        raise HttpError(403, NOT_ACCESSIBLE)
    return call.page(members, call.show.user)


@routes.on("GET", "/app")
def get_app(call: Call) -> Reply:
    _needs_jwt(call)
    return Reply(call.show.app())


@routes.on("GET", "/app/installations")
def list_installations(call: Call) -> Reply:
    _needs_jwt(call)
    return call.page(list(call.app.installations().items()), lambda item: call.show.installation(*item))


@routes.on("GET", "/repos/{owner}/{name}/installation")
def get_installation(call: Call, owner: str, name: str) -> Reply:
    _needs_jwt(call)
    installation, path = call.app.installations().get(owner), f"{owner}/{name}"
    if not installation or not any(path in (repo.path, *repo.former_paths) for repo in call.app.world.repos.values()):
        raise not_found()
    return Reply(call.show.installation(owner, installation))


@routes.on("POST", "/app/installations/{installation}/access_tokens")
def create_token(call: Call, installation: str) -> Reply:
    _needs_jwt(call)
    for owner, number in call.app.installations().items():
        if str(number) == installation:
            expiry = datetime.now(UTC) + timedelta(seconds=TOKEN_LIFE)
            return Reply({"token": call.app.issue_token(owner), "expires_at": time(expiry)}, 201)
    raise not_found()


@routes.on("GET", "/installation/repositories")
def list_installed_repos(call: Call) -> Reply:
    if call.caller.installed_on is None:
        raise HttpError(403, "You must authenticate with an installation access token")
    repos = [repo for repo in call.app.world.repos.values() if repo.owner == call.caller.installed_on]
    reply = call.page(repos, call.show.repo)
    reply.body = {"total_count": len(repos), "repositories": reply.body}
    return reply


def accept_manifest(app: App, request: Request) -> Reply:
    """The page on which a person would press "Create GitHub App"."""
    manifest = json.loads(parse_qs(request.body.decode())["manifest"][0])
    code = secrets.token_hex(20)
    app.manifests[code] = manifest
    query = urlencode({"code": code, "state": request.query.get("state", "")})
    return Reply(None, 302, {"Location": f"{manifest['redirect_url']}?{query}"})


def convert_manifest(app: App, show: Payloads, code: str, webhook_secret: str) -> Reply:
    manifest = app.manifests.pop(code, None)
    if manifest is None:
        raise not_found()
    app.permissions, app.events = manifest["default_permissions"], manifest["default_events"]
    made = {
        "pem": app.private_key,
        "webhook_secret": webhook_secret,
        "client_id": CLIENT_ID,
        "client_secret": CLIENT_SECRET,
    }
    return Reply(show.app() | made, 201)


def _needs_jwt(call: Call) -> None:
    if not call.caller.is_app or call.caller.installed_on:
        raise HttpError(401, "A JSON web token could not be decoded")
