"""The sandbox as one GitLab instance."""

from collections.abc import Mapping

from bot.forges.gitlab.forge import GitLabForge
from bot.records.pull import CHECK_NAME
from bot.sandbox.face import CallKind
from bot.sandbox.gitlab import git_routes, graphql, merge_request_routes, project_routes, status_routes
from bot.sandbox.gitlab.calls import Call, Handler
from bot.sandbox.gitlab.ci import Ci, ExternalCheck, Pipeline
from bot.sandbox.gitlab.events import Events
from bot.sandbox.gitlab.state import Diffs, Instance
from bot.sandbox.oauth import OAuth
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Request
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

_TABLES = (project_routes.routes, git_routes.routes, merge_request_routes.routes, status_routes.routes)
_CALLS_A_MINUTE = 2000


class GitLabFace:
    def __init__(
        self,
        world: World,
        webhooks: Webhooks,
        url: str,
        *,
        sub_path: str = "",
        signs_hooks: bool = True,
        graphql: bool = True,
    ) -> None:
        self._webhooks = webhooks
        self._sub_path = sub_path
        self._answers_graphql = graphql
        self.quota = _CALLS_A_MINUTE
        """What the rate headers say is left. Running out refuses nothing: `Traffic.fail` does that."""
        self.ci = world.rules = Ci(world, self._pipeline_changed)
        self.diffs = Diffs(world)
        self.gitlab = Instance(url + sub_path, world, self.ci, self.diffs, signs_hooks)
        self.events = Events(self.gitlab, webhooks)
        self._oauth = OAuth(world, self.gitlab.tokens, f"{sub_path}/oauth/authorize", f"{sub_path}/oauth/token")
        world.listeners += [self.gitlab.follow, self.events.follow]

    @property
    def api_url(self) -> str:
        return f"{self.gitlab.url}/api/v4"

    def token_for(self, login: str) -> str:
        token = f"sandbox-token-of-{login}"
        self.gitlab.tokens[token] = login
        return token

    def require_external_check(self, repo: Repository, name: str = CHECK_NAME) -> ExternalCheck:
        """Put the project on Ultimate, with a status check that must succeed."""
        settings = self.ci.settings[repo]
        settings.ultimate = settings.status_checks_must_succeed = True
        settings.external_checks.append(ExternalCheck(repo.world.next_id(), name, "", self._webhooks.secret))
        return settings.external_checks[-1]

    def forge(self) -> GitLabForge:
        token = self.token_for("stopbox")
        return GitLabForge(self.api_url, lambda: token)

    def settings(self) -> dict[str, str]:
        return {
            "STOPBOX_GITLAB_URL": self.api_url,
            "STOPBOX_GITLAB_TOKEN": self.token_for("stopbox"),
            "STOPBOX_GITLAB_WEBHOOK_SECRET": self._webhooks.secret,
            "STOPBOX_MODULE_HOSTS": "",
        }

    def kind_of(self, request: Request) -> CallKind:
        if request.path.endswith("/api/v4/user"):
            return "sign-in"
        return "read" if request.method == "GET" or request.path.endswith("/api/graphql") else "write"

    def rate_limited(self, seconds: float) -> Reply:
        return Reply(b"Retry later\n", 429, {"Retry-After": str(int(seconds)), **_rate_headers(0)})

    def handle(self, request: Request) -> Reply:
        if signing_in := self._oauth.handle(request):
            return signing_in
        handler, params = self._route(request)
        user = self.gitlab.world.user(self._login(request.headers))
        reply = handler(Call(self.gitlab, request, user, params))
        self.quota = self.quota - 1 or _CALLS_A_MINUTE
        reply.headers |= _rate_headers(self.quota)
        return reply

    def _route(self, request: Request) -> tuple[Handler, dict[str, str]]:
        if self._answers_graphql and (request.method, request.path) == ("POST", f"{self._sub_path}/api/graphql"):
            return graphql.answer, {}
        before, _, path = request.path.partition("/api/v4")
        for table in _TABLES if before == self._sub_path else ():
            if found := table.find(request.method, path):
                return found
        raise HttpError(404, "404 Not Found")

    def _login(self, headers: Mapping[str, str]) -> str:
        token = headers.get("private-token") or headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.gitlab.tokens:
            raise HttpError(401, "401 Unauthorized")
        return self.gitlab.tokens[token]

    def _pipeline_changed(self, pipeline: Pipeline) -> None:
        self.events.pipeline_changed(pipeline)


def _rate_headers(left: int) -> dict[str, str]:
    return {"RateLimit-Limit": str(_CALLS_A_MINUTE), "RateLimit-Remaining": str(left)}
