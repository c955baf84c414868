"""The upload API. It authenticates, validates and stores; a worker judges, and the client polls."""

import hashlib
import re
import secrets

from flask import Blueprint, Response, request
from werkzeug.exceptions import Conflict, Forbidden, NotFound, Unauthorized

from bot.basics.refs import Job, PullRef, RepoRef
from bot.ci.identity import Sender, TokenRefusedError, is_identity_token
from bot.ci.replies import GateReply, Receipt
from bot.ci.settings import CiSettings
from bot.ci.validation import MAX_UPLOAD_BYTES, check_commit, check_pull, read_upload
from bot.records.evidence import Submission
from bot.store.database import Store
from handlers.body import read_unpacked_body
from handlers.json_api import bearer_token, json_blueprint, reply

_UPLOAD_ID = re.compile(r"[0-9a-f]{32}")


def upload_routes(store: Store, settings: CiSettings) -> Blueprint:
    routes = json_blueprint("uploads", "/api/v1")

    @routes.post("/uploads")
    def add_upload() -> Response:
        sender = _authenticate(store, settings)
        upload = read_upload(read_unpacked_body(MAX_UPLOAD_BYTES))
        upload_id = _upload_id(sender)
        earlier = store.uploads.get(upload_id)
        if earlier is None:
            store.uploads.add(Submission(upload_id, sender.repo, store.now(), sender.author, upload, run=sender.run))
        elif earlier.upload != upload:
            raise Conflict("this Idempotency-Key was used for another upload")
        return reply(Receipt(upload_id), 202)

    @routes.get("/uploads/<upload_id>")
    def get_upload(upload_id: str) -> Response:
        sender = _authenticate(store, settings)
        submission = store.uploads.get(upload_id) if _UPLOAD_ID.fullmatch(upload_id) else None
        if submission is None or submission.repo != sender.repo:
            raise NotFound("this repository has no such upload")
        return reply(Receipt(upload_id, store.uploads.answer_of(upload_id)))

    @routes.get("/pulls/<int:number>/checks/<commit>")
    def get_check(number: int, commit: str) -> Response:
        sender = _authenticate(store, settings)
        check_pull(number)
        check_commit(commit)
        return reply(_check_of(store, PullRef(sender.repo, number), commit))

    return routes


def _check_of(store: Store, pull: PullRef, commit: str) -> GateReply:
    job = Job.for_pull(pull)
    # Asked before the state is read, so that a review which ends in between is not missed.
    review_is_due = store.jobs.outstanding(job)
    state = store.pulls.get(pull)
    if state is None or state.head != commit or state.check is None:
        if not review_is_due:
            store.jobs.enqueue(job)
        return GateReply("undecided")
    check = state.check
    if review_is_due and state.enforced:
        # That review may bring a newer plan's verdict: a pass does not count yet, and a failure is not yet lifted.
        return GateReply("undecided") if check.state == "success" else GateReply("pending", check.title, check.url)
    return GateReply(check.state, check.title, check.url, state.enforced)


def _upload_id(sender: Sender) -> str:
    """The same for a retry, and never the same for two senders."""
    key = request.headers.get("Idempotency-Key") or secrets.token_hex(16)
    return hashlib.sha256(f"{sender.repo}\n{sender.author}\n{key}".encode()).hexdigest()[:32]


def _authenticate(store: Store, settings: CiSettings) -> Sender:
    try:
        sender = _sender(store, settings, bearer_token())
    except TokenRefusedError as refusal:
        raise Unauthorized(str(refusal)) from None
    _check_repository(store, sender.repo)
    return sender


def _sender(store: Store, settings: CiSettings, token: str) -> Sender:
    if is_identity_token(token):
        if settings.identity_tokens is None:
            raise TokenRefusedError("this server takes no identity tokens until STOPBOX_PUBLIC_URL is set")
        return settings.identity_tokens.verify(token)
    if record := store.tokens.verify(token):
        return Sender(record.repo, f"token:{record.name}")
    raise TokenRefusedError("the token is missing, unknown, revoked or expired")


def _check_repository(store: Store, ref: RepoRef) -> None:
    """The token alone says which repository this is. A sender that means another one is told so."""
    repo = store.repos.get(ref)
    if repo is None:
        raise Forbidden("the token is for a repository that Stopbox is not installed on, such as a fork")
    meant_id, meant_path = request.args.get("repository_id"), request.args.get("repository")
    # The id comes first, since a path is out of date for a moment after a rename.
    same = meant_id == str(ref.id) if meant_id else (meant_path or repo.path).lower() == repo.path.lower()
    if not same:
        raise Forbidden("the token is for another repository")
