"""Merge requests and their notes."""

from datetime import datetime

from bot.forges.model import Permission
from bot.sandbox.errors import RefusedError
from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.calls import Call, Table, not_found
from bot.sandbox.routing import HttpError, Reply

routes = Table()

_ALL = "/projects/{project}/merge_requests"
_ONE = f"{_ALL}/{{iid}}"
_MAX_DIFFS_PER_PAGE = 30
_MAX_NOTE = 1_000_000
_MAX_TITLE = 255


@routes.on("GET", _ALL)
def merge_requests(call: Call) -> Reply:
    pulls = list(reversed(call.repo.pulls.values()))
    if after := call.query.get("updated_after"):
        pulls = [pull for pull in pulls if pull.updated_at >= datetime.fromisoformat(after)]
    if branch := call.query.get("source_branch"):
        pulls = [pull for pull in pulls if pull.head_branch == branch]
    listed = [shapes.merge_request(call.gitlab, pull) for pull in pulls]
    return call.page([each for each in listed if call.query.get("state", "all") in ("all", each["state"])])


@routes.on("GET", _ONE)
def merge_request(call: Call) -> Reply:
    found = shapes.whole_merge_request(call.gitlab, call.pull)
    if call.query.get("include_rebase_in_progress"):
        found |= {"rebase_in_progress": False, "merge_error": call.gitlab.rebase_errors.get(call.pull)}
    return Reply(found)


@routes.on("PUT", f"{_ONE}/rebase")
def rebase(call: Call) -> Reply:
    call.require(Permission.WRITE)
    call.gitlab.rebase_errors.pop(call.pull, None)
    try:
        call.pull.rebase()
    except RefusedError:
        call.gitlab.rebase_errors[call.pull] = "Rebase failed. Please rebase locally"
    return Reply({"rebase_in_progress": True}, 202)


@routes.on("POST", _ALL)
def open_merge_request(call: Call) -> Reply:
    call.require(Permission.WRITE)
    source, target, title = (call.body[name] for name in ("source_branch", "target_branch", "title"))
    if len(title) > _MAX_TITLE:
        raise HttpError(400, {"title": [f"is too long (maximum is {_MAX_TITLE} characters)"]})
    if not {source, target} <= call.repo.branches.keys():
        raise HttpError(400, {"source_branch": ["does not exist"]})
    try:
        pull = call.repo.open_pull(
            source,
            base=target,
            by=call.user.login,
            title=title.removeprefix("Draft: "),
            body=call.gitlab.saved(call.body.get("description", "")),
            draft=title.startswith("Draft: "),
        )
    except RefusedError:
        raise HttpError(409, ["Another open merge request already exists for this source branch"]) from None
    pull.labels = [label for label in call.body.get("labels", "").split(",") if label]
    return Reply(shapes.whole_merge_request(call.gitlab, pull), 201)


@routes.on("PUT", _ONE)
def edit_merge_request(call: Call) -> Reply:
    call.require(Permission.WRITE)
    if "reviewer_ids" in call.body:
        logins = {user.id: user.login for user in call.gitlab.world.users.values() if call.repo.permission(user.login)}
        call.pull.reviewers = [logins[user] for user in call.body["reviewer_ids"] if user in logins]
    return Reply(shapes.whole_merge_request(call.gitlab, call.pull))


@routes.on("GET", f"{_ONE}/diffs")
def diffs(call: Call) -> Reply:
    if int(call.query.get("per_page", 20)) > _MAX_DIFFS_PER_PAGE:
        raise HttpError(500, "500 Internal Server Error")
    changes = call.gitlab.diffs.changes(call.pull)[: call.gitlab.diffs.max_files]
    return call.page([{"old_path": old or new, "new_path": new or old, "diff": ""} for old, new in changes])


@routes.on("GET", f"{_ONE}/commits")
def commits(call: Call) -> Reply:
    own = call.repo.git.between(call.pull.merge_base, call.pull.head)
    return call.page([shapes.commit(commit) for commit in reversed(own)])


@routes.on("GET", f"{_ONE}/versions")
def versions(call: Call) -> Reply:
    newest_first = reversed(call.gitlab.diffs.versions[call.pull])
    return call.page(
        [{"id": each.id, "head_commit_sha": each.head, "created_at": shapes.time(each.at)} for each in newest_first]
    )


@routes.on("GET", f"{_ONE}/notes")
def notes(call: Call) -> Reply:
    listed = [shapes.note(comment) for comment in call.pull.comments]
    listed += [shapes.note(note, system=True) for note in call.gitlab.system_notes[call.pull]]
    listed.sort(key=lambda note: note["id"], reverse=call.query.get("sort", "desc") == "desc")
    # The first stands for a mention from a project that the caller cannot see.
    return call.page([None, *listed])


@routes.on("POST", f"{_ONE}/notes")
def post_note(call: Call) -> Reply:
    if not (body := _note_body(call)):
        return Reply({"commands_changes": {}, "summary": []}, 202)
    return Reply(shapes.note(call.pull.comment(body, by=call.user.login)), 201)


@routes.on("PUT", f"{_ONE}/notes/{{note}}")
def edit_note(call: Call) -> Reply:
    comment = next((comment for comment in call.pull.comments if str(comment.id) == call.params["note"]), None)
    if comment is None:
        raise not_found("Note")
    if comment.author != call.user:
        call.require(Permission.MAINTAIN)
    if body := _note_body(call):
        call.pull.edit_comment(comment, body, by=call.user.login)
    else:
        call.pull.delete_comment(comment, by=call.user.login)
    return Reply(shapes.note(comment))


def _note_body(call: Call) -> str:
    call.require(Permission.READ)
    if not 0 < len(call.body["body"]) <= _MAX_NOTE:
        raise HttpError(400, {"note": [f"must have 1 to {_MAX_NOTE} characters"]})
    return call.gitlab.saved(call.body["body"])
