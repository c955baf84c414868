"""Endpoints for commit statuses, check runs, and the rules that require them."""

from bot.sandbox.github.call import Call, Endpoints, invalid, not_found
from bot.sandbox.github.payloads import Json, each
from bot.sandbox.records import State, Status
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Routes

_DESCRIPTION_LIMIT = 140
_STATUSES_PER_CONTEXT = 1000
_SUMMARY_LIMIT = 65_535
_STATES: dict[str, State] = {"pending": "pending", "success": "success", "failure": "failure", "error": "failure"}
_PASSING = ("success", "neutral", "skipped")

routes: Endpoints = Routes()


@routes.on("GET", "/commits/{ref}/statuses")
def list_statuses(call: Call, repo: Repository, ref: str) -> Reply:
    call.needs(repo, "statuses")
    statuses = [status for status in repo.statuses.get(repo.resolve(ref) or "", []) if not status.is_run]
    return call.page(statuses[::-1], lambda status: call.show.status(repo, status))


@routes.on("POST", "/statuses/{commit}")
def post_status(call: Call, repo: Repository, commit: str) -> Reply:
    call.needs(repo, "statuses", "write")
    name, description = call.body.get("context", "default"), call.body.get("description") or ""
    if commit not in repo.git.commits or call.required("state") not in _STATES:
        raise invalid("No commit found for SHA, or state is not included in the list")
    if len(description) > _DESCRIPTION_LIMIT or max(description, default="") > "\uffff":
        raise invalid("description is too long (maximum is 140 characters), or has 4-byte Unicode")
    if sum(status.name == name for status in repo.statuses.get(commit, [])) >= _STATUSES_PER_CONTEXT:
        raise invalid("This SHA and context has reached the maximum number of statuses.")
    state = _STATES[call.body["state"]]
    status = repo.post_status(commit, name, state, description, by=call.login, url=call.body.get("target_url"))
    return Reply(call.show.status(repo, status), 201)


@routes.on("POST", "/check-runs")
def create_run(call: Call, repo: Repository) -> Reply:
    if not call.caller.is_app:
        raise HttpError(403, "You must authenticate via a GitHub App.")
    call.needs(repo, "checks", "write")
    commit, output = call.required("head_sha"), _output(call)
    if commit not in repo.git.commits:
        raise invalid("No commit found for SHA")
    run = Status(
        id=repo.world.next_id(),
        commit=commit,
        name=call.required("name"),
        state=_run_state(call.body),
        title=output["title"],
        author=call.caller.user,
        at=repo.world.clock.stamp(),
        url=call.body.get("details_url"),
        summary=output["summary"],
        is_run=True,
        external_id=call.body.get("external_id", ""),
    )
    repo.statuses.setdefault(commit, []).append(run)
    return Reply(call.show.run(repo, run), 201)


@routes.on("PATCH", "/check-runs/{run_id}")
def update_run(call: Call, repo: Repository, run_id: str) -> Reply:
    call.needs(repo, "checks", "write")
    runs = (status for statuses in repo.statuses.values() for status in statuses if status.is_run)
    run = next((run for run in runs if str(run.id) == run_id and run.author == call.caller.user), None)
    if run is None:
        raise not_found()
    output, state = _output(call), _run_state(call.body)
    run.title, run.summary, run.url = output["title"], output["summary"], call.body.get("details_url", run.url)
    if state != "pending":  # A finished run does not start again.
        run.state, run.at = state, repo.world.clock.stamp()
    return Reply(call.show.run(repo, run))


@routes.on("GET", "/rules/branches/{branch*}")
def list_rules(call: Call, repo: Repository, branch: str) -> Reply:
    protection = repo.protections.get(branch)
    if protection is None or not protection.ruleset:
        return Reply([])
    source = {"integration_id": call.app.id} if protection.pinned else {}
    checks = [{"context": name, **source} for name in protection.required]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
    return Reply([{"type": "required_status_checks", "parameters": parameters}])


@routes.on("GET", "/branches/{branch*}")
def get_branch(call: Call, repo: Repository, branch: str) -> Reply:
    call.needs(repo, "contents")
    if branch not in repo.branches:
        raise not_found("Branch not found")
    protection, url = repo.protections.get(branch), call.show.url(repo, f"/branches/{branch}")
    names = list(protection.required) if protection and not protection.ruleset else []
    app_id = call.app.id if protection and protection.pinned else None
    required = {
        "enforcement_level": "non_admins" if names else "off",
        "contexts": names,
        "checks": [{"context": name, "app_id": app_id} for name in names],
    }
    return Reply(
        {
            "name": branch,
            "commit": call.show.commit(repo, repo.git.commits[repo.branches[branch]]),
            "protected": protection is not None,
            "protection": {"enabled": bool(names), "required_status_checks": required},
            "protection_url": f"{url}/protection",
            "_links": each("html self", url),
        }
    )


def _output(call: Call) -> Json:
    output: Json = call.body.get("output", {"title": "", "summary": ""})
    if not {"title", "summary"} <= output.keys() or len(output["summary"].encode()) > _SUMMARY_LIMIT:
        raise invalid("output needs a title, and a summary of at most 65535 bytes")
    return output


def _run_state(body: Json) -> State:
    if "conclusion" in body:
        return "success" if body["conclusion"] in _PASSING else "failure"
    if body.get("status") == "completed":
        raise invalid("conclusion is missing")
    return "pending"
