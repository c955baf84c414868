"""Adding Stopbox's webhook and external status check. Both need a Maintainer, and are safe to repeat."""

from typing import Literal

from msgspec import Struct

from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.payloads import ExternalCheck, Ignored
from bot.records.pull import CHECK_NAME

ROUTE = "/webhooks/gitlab"
EVENTS = ("merge_requests_events", "note_events", "pipeline_events", "push_events")

HookChange = Literal["added", "updated"]


class Hook(Struct):
    id: int
    url: str = ""
    merge_requests_events: bool = False
    note_events: bool = False
    pipeline_events: bool = False
    push_events: bool = False
    signing_token_present: bool = False
    alert_status: str = "executable"


def ensure_hook(api: GitLabApi, owner: str, url: str, *, secret: str | None, signing_token: str | None) -> HookChange:
    """`owner` is the API path of a project or a group."""
    fields = {"url": url, "name": "Stopbox", "push_events_branch_filter": "", **dict.fromkeys(EVENTS, True)}
    credentials = {"token": secret or ""} | ({"signing_token": signing_token} if signing_token else {})
    present = next((hook for hook in api.list(f"{owner}/hooks", Hook) if hook.url == url), None)
    method, path = ("PUT", f"{owner}/hooks/{present.id}") if present else ("POST", f"{owner}/hooks")
    hook = api.send(method, path, fields | credentials, Hook)
    if not secret and not hook.signing_token_present:
        # Before 19.0 GitLab passes over a signing token in silence. Stopbox takes it as the secret token too.
        api.send("PUT", f"{owner}/hooks/{hook.id}", {"url": url, "token": signing_token}, Ignored)
    return "updated" if present else "added"


def ensure_external_check(api: GitLabApi, project: str, url: str, secret: str) -> HookChange:
    """An update keeps the old secret: GitLab cannot change it, and a new check would skip open merge requests."""
    path, fields = f"{project}/external_status_checks", {"name": CHECK_NAME, "external_url": url}
    present = next((check for check in api.list(path, ExternalCheck) if check.name == CHECK_NAME), None)
    if present:
        api.send("PUT", f"{path}/{present.id}", fields, Ignored)
        return "updated"
    api.send("POST", path, fields | {"shared_secret": secret}, Ignored)
    return "added"
