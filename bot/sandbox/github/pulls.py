"""Endpoints for pull requests and their comments."""

from bot.sandbox.errors import RefusedError
from bot.sandbox.github.call import Call, Endpoints, invalid, not_found
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Routes

_BODY_LIMIT = 65_536

routes: Endpoints = Routes()


@routes.on("GET", "/pulls")
def list_pulls(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "pull_requests")
    query = call.request.query
    pulls = [
        pull
        for pull in repo.pulls.values()
        if query.get("state", "open") in ("all", "open" if pull.state == "open" else "closed")
        and query.get("head") in (None, f"{pull.source.owner}:{pull.head_branch}")
    ]
    by_update = query.get("sort") == "updated"
    newest_first = query.get("direction", "asc" if by_update else "desc") == "desc"
    pulls.sort(key=lambda pull: (pull.updated_at if by_update else pull.created_at, pull.number), reverse=newest_first)
    return call.page(pulls, call.show.pull)


@routes.on("GET", "/pulls/{number}")
def get_pull(call: Call, repo: Repository, number: str) -> Reply:
    return Reply(call.show.full_pull(call.pull(repo, number)))


@routes.on("POST", "/pulls")
def open_pull(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "pull_requests", "write")
    head, base, title = (call.required(name) for name in ("head", "base", "title"))
    if head not in repo.branches or base not in repo.branches:
        raise invalid("head or base is invalid")
    if not repo.git.between(repo.branches[base], repo.branches[head]):
        raise invalid(f"No commits between {base} and {head}")
    body, draft = _within_limit(call.body.get("body", "")), call.body.get("draft", False)
    try:
        pull = repo.open_pull(head, base=base, by=call.login, title=title, body=body, draft=draft)
    except RefusedError:
        raise invalid(f"A pull request already exists for {repo.owner}:{head}.") from None
    return Reply(call.show.full_pull(pull), 201)


@routes.on("POST", "/pulls/{number}/requested_reviewers")
def request_review(call: Call, repo: Repository, number: str) -> Reply:
    pull = call.pull(repo, number, "write")
    reviewers = call.body.get("reviewers", []) + [
        f"{repo.owner}/{team}" for team in call.body.get("team_reviewers", [])
    ]
    if call.body.get("team_reviewers") and call.caller.is_app and "members" not in call.app.permissions:
        raise invalid("Could not resolve to a node with the global id of the team.")
    if pull.author.login in reviewers:
        raise HttpError(422, "Review cannot be requested from pull request author.")
    if not all(map(repo.permission, reviewers)):
        raise HttpError(422, "Reviews may only be requested from collaborators.")
    pull.reviewers = list(dict.fromkeys(pull.reviewers + reviewers))
    return Reply(call.show.pull(pull), 201)


@routes.on("POST", "/issues/{number}/labels")
def add_labels(call: Call, repo: Repository, number: str) -> Reply:
    pull = call.pull(repo, number, "write")
    pull.labels = list(dict.fromkeys(pull.labels + call.required("labels")))
    return Reply(call.show.labels(pull))


@routes.on("GET", "/issues/{number}/comments")
def list_comments(call: Call, repo: Repository, number: str) -> Reply:
    pull = call.pull(repo, number)
    return call.page(pull.comments, lambda comment: call.show.comment(pull, comment))


@routes.on("POST", "/issues/{number}/comments")
def post_comment(call: Call, repo: Repository, number: str) -> Reply:
    pull = call.pull(repo, number, "write")
    comment = pull.comment(_within_limit(call.required("body")), by=call.login)
    return Reply(call.show.comment(pull, comment), 201)


@routes.on("PATCH", "/issues/comments/{comment_id}")
def edit_comment(call: Call, repo: Repository, comment_id: str) -> Reply:
    call.needs(repo, "pull_requests", "write")
    for pull in repo.pulls.values():
        for comment in pull.comments:
            if str(comment.id) == comment_id:
                pull.edit_comment(comment, _within_limit(call.required("body")), by=call.login)
                return Reply(call.show.comment(pull, comment))
    raise not_found()


def _within_limit(body: str) -> str:
    if len(body) > _BODY_LIMIT:
        raise invalid(f"Body is too long (maximum is {_BODY_LIMIT} characters)")
    return body
