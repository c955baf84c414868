"""Users, projects, members and hooks."""

from collections.abc import Iterable
from typing import Any

from bot.forges.model import Permission
from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.calls import Call, Table, not_found
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply

routes = Table()

_LEVELS = {Permission.READ: 20, Permission.WRITE: 30, Permission.MAINTAIN: 40, Permission.ADMIN: 50}
_HOOK_SECRETS = ("token", "signing_token")


@routes.on("GET", "/user")
def own_user(call: Call) -> Reply:
    return Reply(shapes.user(call.user))


@routes.on("GET", "/personal_access_tokens/self")
def own_token(call: Call) -> Reply:
    return Reply({"scopes": ["api"], "expires_at": None, "user_id": call.user.id})


@routes.on("GET", "/users")
def users(call: Call) -> Reply:
    user = call.gitlab.world.users.get(call.query["username"])
    return call.page([shapes.user(user)] if user else [])


@routes.on("GET", "/projects")
def own_projects(call: Call) -> Reply:
    least = int(call.query.get("min_access_level", 10))
    repos = call.gitlab.world.repos.values()
    return _projects(call, (repo for repo in repos if _LEVELS.get(repo.permission(call.user.login), 0) >= least))


@routes.on("GET", "/groups/{group}/projects")
def group_projects(call: Call) -> Reply:
    repos, nested = _group(call), call.query.get("include_subgroups") == "true"
    return _projects(call, (repo for repo in repos if nested or repo.owner == call.params["group"]))


@routes.on("GET", "/users/{login}/projects")
def user_projects(call: Call) -> Reply:
    world = call.gitlab.world
    if call.params["login"] not in world.users:
        raise not_found("User")
    return _projects(call, (repo for repo in world.repos.values() if repo.owner == call.params["login"]))


@routes.on("GET", "/projects/{project}")
def project(call: Call) -> Reply:
    settings = call.gitlab.ci.settings[call.repo]
    fields = {
        "archived": call.repo.archived,
        "ci_config_path": settings.ci_config_path,
        "only_allow_merge_if_pipeline_succeeds": call.gitlab.ci.must_succeed(call.repo),
        "allow_merge_on_skipped_pipeline": settings.skipped_counts_as_success,
    }
    if settings.ultimate:
        fields["only_allow_merge_if_all_status_checks_passed"] = settings.status_checks_must_succeed
    return Reply(shapes.project(call.gitlab, call.repo) | fields)


@routes.on("GET", "/projects/{project}/members/all")
def members(call: Call) -> Reply:
    users = (user for user in call.gitlab.world.users.values() if call.query.get("user_ids[]") in (None, str(user.id)))
    roles = ((user, call.repo.permission(user.login)) for user in users)
    return call.page([shapes.user(user) | {"access_level": _LEVELS[role]} for user, role in roles if role])


@routes.on("GET", "/projects/{project}/members/all/{user}")
def member(call: Call) -> Reply:
    user = next((user for user in call.gitlab.world.users.values() if str(user.id) == call.params["user"]), None)
    if user is None or not call.repo.permission(user.login):
        raise HttpError(404, "404 Not found")
    return Reply(shapes.user(user) | {"access_level": _LEVELS[call.repo.permission(user.login)]})


@routes.on("GET", "/groups/{group}/members")
def group_members(call: Call) -> Reply:
    members = call.gitlab.world.teams.get(call.params["group"].lower())
    if members is None:
        raise not_found("Group")
    return call.page([shapes.user(user) | {"access_level": _LEVELS[Permission.WRITE]} for user in members])


@routes.on("GET", "/projects/{project}/hooks")
@routes.on("GET", "/groups/{group}/hooks")
def hooks(call: Call) -> Reply:
    return call.page([_hook(call, hook) for hook in _hooks(call)])


@routes.on("POST", "/projects/{project}/hooks")
@routes.on("POST", "/groups/{group}/hooks")
def add_hook(call: Call) -> Reply:
    hook = {"id": call.gitlab.world.next_id(), "alert_status": "executable", **_hook_fields(call)}
    _hooks(call).append(hook)
    return Reply(_hook(call, hook), 201)


@routes.on("PUT", "/projects/{project}/hooks/{hook}")
@routes.on("PUT", "/groups/{group}/hooks/{hook}")
def edit_hook(call: Call) -> Reply:
    hook = next((hook for hook in _hooks(call) if str(hook["id"]) == call.params["hook"]), None)
    if hook is None:
        raise not_found("Hook")
    hook.update(_hook_fields(call))
    return Reply(_hook(call, hook))


def _projects(call: Call, repos: Iterable[Repository]) -> Reply:
    readable = (repo for repo in repos if call.gitlab.can_read(call.user.login, repo))
    kept = (repo for repo in readable if not (repo.archived and call.query.get("archived") == "false"))
    return call.page([shapes.project(call.gitlab, repo) for repo in kept])


def _group(call: Call) -> list[Repository]:
    world, group = call.gitlab.world, call.params["group"]
    repos = [repo for repo in world.repos.values() if repo.path.startswith(f"{group}/")]
    if not repos or group in world.users:
        raise not_found("Group")
    return repos


def _hooks(call: Call) -> list[dict[str, Any]]:
    if "project" in call.params:
        call.require(Permission.MAINTAIN)
        return call.gitlab.hooks[call.repo.path]
    if any(repo.permission(call.user.login) < Permission.ADMIN for repo in _group(call)):
        raise HttpError(403, "403 Forbidden")
    return call.gitlab.hooks[call.params["group"]]


def _hook_fields(call: Call) -> dict[str, Any]:
    """GitLab passes over a field that it does not know."""
    return {name: value for name, value in call.body.items() if call.gitlab.signs_hooks or name != "signing_token"}


def _hook(call: Call, hook: dict[str, Any]) -> dict[str, Any]:
    shown = {name: value for name, value in hook.items() if name not in _HOOK_SECRETS}
    return shown | ({"signing_token_present": bool(hook.get("signing_token"))} if call.gitlab.signs_hooks else {})
