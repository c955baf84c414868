"""Atlantis's apply webhook. It has no signature, only a fixed header; and its body must never be logged."""

import hmac
import uuid

from flask import Blueprint, Response
from werkzeug.exceptions import NotFound, Unauthorized

from bot.basics.refs import Repo
from bot.ci.atlantis import POSTER, AtlantisApply, read_apply
from bot.ci.replies import Receipt
from bot.ci.settings import CiSettings
from bot.records.evidence import Submission
from bot.store.database import Store
from handlers.body import read_body
from handlers.json_api import MAX_WEBHOOK_BYTES, bearer_token, json_blueprint, reply


def atlantis_routes(store: Store, settings: CiSettings) -> Blueprint:
    routes = json_blueprint("atlantis", "/webhooks")

    @routes.post("/atlantis")
    def add_apply() -> Response:
        accepted = settings.atlantis_secrets() if settings.atlantis_secrets else ()
        given = bearer_token().encode()
        if not any(secret and hmac.compare_digest(given, secret.encode()) for secret in accepted):
            raise Unauthorized("the Authorization header does not hold STOPBOX_ATLANTIS_WEBHOOK_SECRET")
        apply = read_apply(read_body(MAX_WEBHOOK_BYTES))
        repo = _find_repo(store, settings, apply)
        # Atlantis never sends one twice, and two applies can have the very same body.
        submission = Submission(uuid.uuid4().hex, repo.ref, store.now(), apply.author, apply.upload, POSTER)
        store.uploads.add(submission)
        return reply(Receipt(submission.id))

    return routes


def _find_repo(store: Store, settings: CiSettings, apply: AtlantisApply) -> Repo:
    found = [
        repo
        for forge, host in settings.forges
        if apply.host.lower() in ("", host, host.partition(":")[0])
        and (repo := store.repos.find(forge, host, apply.repository))
    ]
    if len(found) != 1:
        raise NotFound("Stopbox is not installed on exactly one repository of that host and name")
    return found[0]
