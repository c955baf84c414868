"""The world as a GitHub Enterprise Server."""

import re
from typing import Literal

from bot.forges.github.credentials import AppAuth, Auth, TokenAuth
from bot.forges.github.forge import GitHubForge
from bot.forges.protocol import Forge
from bot.sandbox.face import CallKind
from bot.sandbox.github import accounts, checks, graphql, pulls, reading, writing
from bot.sandbox.github.call import Call, not_found
from bot.sandbox.github.hooks import Hooks
from bot.sandbox.github.payloads import Payloads
from bot.sandbox.github.quota import Quota, secondary_limit
from bot.sandbox.github.state import PERSONAL_TOKEN, App, Limits
from bot.sandbox.oauth import OAuth
from bot.sandbox.routing import Reply, Request
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

_REST, _GRAPHQL = "/api/v3", "/api/graphql"
_UNDER_REPO = re.compile(r"/(?:repos/(?P<path>[^/]+/[^/]+)|repositories/(?P<id>\d+))(?P<rest>.*)")
_SIGN_IN = re.compile(rf"{_REST}/(user|app/installations/\d+/access_tokens|repos/[^/]+/[^/]+/installation)")
_MANIFEST_FORM = re.compile(r"(/organizations/[^/]+)?/settings/apps/new")
_CONVERSION = re.compile(rf"{_REST}/app-manifests/([^/]+)/conversions")
_REPO_ROUTES = (pulls.routes, reading.routes, checks.routes, writing.routes)


class GitHubFace:
    def __init__(
        self, world: World, webhooks: Webhooks, url: str, *, auth: Literal["app", "token"] = "app", graphql: bool = True
    ) -> None:
        self.app = App(world)
        self.limits = Limits()
        self.api_url = url + _REST
        self._show = Payloads(url, self.app)
        self.hooks = Hooks(self.app, self._show, webhooks, to_app=auth == "app")
        self._world = world
        self._webhooks = webhooks
        self._as_app = auth == "app"
        self._answers_graphql = graphql
        self._quota = Quota(self.limits, world.clock)
        self._oauth = OAuth(world, self.app.user_tokens, "/login/oauth/authorize", "/login/oauth/access_token")
        world.listeners.append(self.hooks.on_change)

    def forge(self) -> Forge:
        auth: Auth = TokenAuth(lambda: PERSONAL_TOKEN)
        if self._as_app:
            auth = AppAuth(self.app.id, lambda: self.app.private_key)
        return GitHubForge(self.api_url, auth)

    def settings(self) -> dict[str, str]:
        settings = {"URL": self.api_url, "WEBHOOK_SECRET": self._webhooks.secret}
        if self._as_app:
            settings |= {"APP_ID": str(self.app.id), "PRIVATE_KEY": self.app.private_key}
        else:
            settings["TOKEN"] = PERSONAL_TOKEN
        return {f"STOPBOX_GITHUB_{name}": value for name, value in settings.items()} | {"STOPBOX_MODULE_HOSTS": ""}

    def kind_of(self, request: Request) -> CallKind:
        if _SIGN_IN.fullmatch(request.path):
            return "sign-in"
        if request.path == _GRAPHQL:
            return "write" if b"mutation " in request.body[:40] else "read"
        return "read" if request.method == "GET" else "write"

    def rate_limited(self, seconds: float) -> Reply:
        return secondary_limit(seconds)

    def handle(self, request: Request) -> Reply:
        if signing_in := self._oauth.handle(request):
            return signing_in
        if request.method == "POST" and _MANIFEST_FORM.fullmatch(request.path):
            return accounts.accept_manifest(self.app, request)
        if request.method == "POST" and (conversion := _CONVERSION.fullmatch(request.path)):
            return accounts.convert_manifest(self.app, self._show, conversion[1], self._webhooks.secret)
        is_graphql = self._answers_graphql and request.path == _GRAPHQL
        if not (is_graphql or request.path.startswith(f"{_REST}/")):
            raise not_found()
        caller = self.app.caller(request.headers.get("authorization", ""))
        call, kind = Call(request, caller, self.app, self.limits, self._show), self.kind_of(request)
        resource = "graphql" if is_graphql else "core"
        headers = {} if kind == "sign-in" else self._quota.spend(caller, resource, is_write=kind == "write")
        reply = graphql.answer(call) if is_graphql else self._rest(call, request.path.removeprefix(_REST))
        reply.headers |= headers
        return reply

    def _rest(self, call: Call, path: str) -> Reply:
        if found := accounts.routes.find(call.request.method, path):
            return found[0](call, **found[1])
        under = _UNDER_REPO.fullmatch(path)
        if under is None:
            raise not_found()
        repo = self._world.repo_by_id(int(under["id"])) if under["id"] else self._world.repos.get(under["path"])
        if repo is None:
            return self._redirect(call, under["path"], under["rest"])
        for routes in _REPO_ROUTES:
            if found := routes.find(call.request.method, under["rest"]):
                return found[0](call, call.sees(repo), **found[1])
        raise not_found()

    def _redirect(self, call: Call, old_path: str, rest: str) -> Reply:
        repo = call.sees(next((repo for repo in self._world.repos.values() if old_path in repo.former_paths), None))
        location = f"{self.api_url}/repositories/{repo.id}{rest}?{call.request.query_string}".removesuffix("?")
        return Reply({"message": "Moved"}, 301 if call.request.method == "GET" else 307, {"Location": location})
