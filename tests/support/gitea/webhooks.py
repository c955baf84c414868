"""Gitea's webhooks."""

import hmac
import json

from bot.basics.refs import Job, PullRef
from bot.forges.model import Event
from tests.support.gitea.forge import repo_of


def authentic(headers, body, secrets):
    sent = {name.lower(): value for name, value in headers.items()}.get("x-gitea-signature", "").encode()
    return any(
        hmac.compare_digest(sent, hmac.digest(secret.encode(), body, "sha256").hex().encode())
        for secret in secrets
        if secret
    )


def parse(headers, body, host, now):
    """No push is recorded: Gitea's timeline has the time of each."""
    payload = json.loads(body)
    repo = repo_of(payload["repository"], host)
    pull = payload.get("pull_request") or (payload["issue"] if payload.get("is_pull") else None)
    if pull:
        return [Event(repo, (Job.for_pull(PullRef(repo.ref, pull["number"])),))]
    if payload.get("ref", "").startswith("refs/heads/"):
        return [Event(repo, (Job("repo", repo.ref),))]
    return []
