"""Commit statuses, pipelines and external status checks."""

from bot.forges.model import Permission
from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.calls import Call, Table, not_found
from bot.sandbox.gitlab.ci import STATES, ExternalCheck, Job, Pipeline, branch_holding
from bot.sandbox.records import Status
from bot.sandbox.routing import HttpError, Reply

routes = Table()

_PROJECT = "/projects/{project}"
_LIMIT = 255
_POSTABLE = ("pending", "running", "success", "failed", "canceled", "skipped")
_REFUSED_TRANSITIONS = {
    ("pending", "pending"): "enqueue",
    ("running", "pending"): "enqueue",
    ("running", "running"): "run",
    ("running", "skipped"): "skip",
}
_ANSWERS = {"pending": "pending", "success": "passed", "failure": "failed"}


@routes.on("POST", f"{_PROJECT}/statuses/{{sha}}")
def post_status(call: Call) -> Reply:
    call.require(Permission.WRITE)
    ci, body, name = call.gitlab.ci, call.body, call.body.get("name", "default")
    if body["state"] not in _POSTABLE:
        raise HttpError(400, "state does not have a valid value")
    for field in ("ref", "description", "target_url"):
        if len(body.get(field, "")) > _LIMIT:
            raise HttpError(400, {field: [f"is too long (maximum is {_LIMIT} characters)"]})
    pipeline = _pipeline_for(call)
    present = ci.unfinished_job(pipeline, name, call.user)
    if present and (event := _REFUSED_TRANSITIONS.get((present.state, body["state"]))):
        raise HttpError(400, f"Cannot transition status via :{event} from :{present.state}")
    job = ci.set_job(pipeline, name, body["state"], call.user, body.get("description", ""), body.get("target_url"))
    return Reply(_job(pipeline, job), 201)


@routes.on("GET", f"{_PROJECT}/repository/commits/{{sha}}/statuses")
def statuses(call: Call) -> Reply:
    pipelines = reversed(call.gitlab.ci.of_commit(call.repo, call.commit(call.params["sha"])))
    hidden_too = call.query.get("all") == "true"
    return call.page(
        [_job(each, job) for each in pipelines for job in (each.jobs if hidden_too else each.shown.values())]
    )


@routes.on("GET", f"{_PROJECT}/pipelines")
def pipelines(call: Call) -> Reply:
    return call.page([shapes.pipeline(each) for each in call.gitlab.ci.of_commit(call.repo, call.query["sha"])])


@routes.on("GET", f"{_PROJECT}/pipelines/{{pipeline}}")
def pipeline(call: Call) -> Reply:
    for each in call.gitlab.ci.pipelines:
        if (each.repo, str(each.id)) == (call.repo, call.params["pipeline"]):
            return Reply(shapes.pipeline(each))
    raise HttpError(404, "404 Not found")


@routes.on("GET", f"{_PROJECT}/external_status_checks")
def external_checks(call: Call) -> Reply:
    return call.page([_check(check) for check in _checks(call)])


@routes.on("POST", f"{_PROJECT}/external_status_checks")
def add_external_check(call: Call) -> Reply:
    call.require(Permission.MAINTAIN)
    body = call.body
    if any(check.name == body["name"] for check in _checks(call)):
        raise HttpError(422, ["Name has already been taken"])
    check = ExternalCheck(call.gitlab.world.next_id(), body["name"], body["external_url"], body["shared_secret"])
    _checks(call).append(check)
    return Reply(_check(check), 201)


@routes.on("PUT", f"{_PROJECT}/external_status_checks/{{check}}")
def edit_external_check(call: Call) -> Reply:
    call.require(Permission.MAINTAIN)
    check = _check_by_id(call, int(call.params["check"]))
    check.url = call.body["external_url"]  # A new secret is passed over in silence.
    return Reply(_check(check))


@routes.on("GET", f"{_PROJECT}/merge_requests/{{iid}}/status_checks")
def status_checks(call: Call) -> Reply:
    answers = ((check, check.answers.get((call.pull.id, call.pull.head))) for check in _checks(call))
    return call.page(
        [_check(check) | {"status": _ANSWERS[answer.state if answer else "pending"]} for check, answer in answers]
    )


@routes.on("POST", f"{_PROJECT}/merge_requests/{{iid}}/status_check_responses")
def answer_status_check(call: Call) -> Reply:
    call.require(Permission.WRITE)
    world, pull, check = call.gitlab.world, call.pull, _check_by_id(call, call.body["external_status_check_id"])
    if call.body["status"] not in _ANSWERS.values():
        raise HttpError(400, "status does not have a valid value")
    if call.body["sha"] != pull.head:
        raise HttpError(409, f"SHA does not match HEAD of source branch: {pull.head}")
    state = STATES.get(call.body["status"], "pending")
    answer = Status(world.next_id(), pull.head, check.name, state, "", call.user, world.clock.stamp())
    check.answers[pull.id, pull.head] = answer
    return Reply({"id": answer.id, "external_status_check": _check(check)}, 201)


def _pipeline_for(call: Call) -> Pipeline:
    sha, ref, wanted = call.commit(call.params["sha"]), call.body.get("ref"), call.body.get("pipeline_id")
    for each in call.gitlab.ci.of_commit(call.repo, sha):
        if ref in (None, each.ref) and wanted in (None, each.id):
            _require_rights_on(call, each.ref)
            return each
    if wanted:
        raise not_found("Pipeline for pipeline_id, sha and ref")
    if not (ref := ref or branch_holding(call.repo, sha)):
        raise not_found("References for commit")
    _require_rights_on(call, ref)
    return call.gitlab.ci.create(call.repo, sha, ref, "external", call.user)


def _require_rights_on(call: Call, ref: str) -> None:
    """Only who may push or merge to a branch may change its pipelines."""
    if ref in call.gitlab.ci.settings[call.repo].maintainers_only:
        call.require(Permission.MAINTAIN)


def _job(pipeline: Pipeline, job: Job) -> shapes.Json:
    return {
        "id": job.status.id,
        "sha": pipeline.sha,
        "ref": pipeline.ref,
        "pipeline_id": pipeline.id,
        "name": job.status.name,
        "status": job.state,
        "description": job.status.title or None,
        "author": shapes.user(job.status.author),
        "created_at": shapes.time(job.created_at),
        "finished_at": shapes.time(job.status.at if job.state in STATES else None),
    }


def _checks(call: Call) -> list[ExternalCheck]:
    settings = call.gitlab.ci.settings[call.repo]
    if not settings.ultimate:
        raise HttpError(404, "404 Not Found")
    return settings.external_checks


def _check_by_id(call: Call, check_id: int) -> ExternalCheck:
    check = next((check for check in _checks(call) if check.id == check_id), None)
    if check is None:
        raise HttpError(404, "404 Not found")
    return check


def _check(check: ExternalCheck) -> shapes.Json:
    return {"id": check.id, "name": check.name, "external_url": check.url, "hmac": bool(check.secret)}
