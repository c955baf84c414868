"""`stopbox doctor` on GitLab: the token, the hook, and whether a `stop` really blocks a merge."""

import re
from datetime import UTC, date, datetime
from typing import TypeVar

from msgspec import Struct

from bot.basics.errors import StopboxError
from bot.basics.refs import Repo
from bot.basics.wording import listed
from bot.forges.cache import Cache
from bot.forges.errors import ForgeError
from bot.forges.gitlab import queries
from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.files import GitLabFiles
from bot.forges.gitlab.hooks import EVENTS, ROUTE, Hook
from bot.forges.gitlab.payloads import Branch, ExternalCheck, Ignored, MergeRequest, Settings, User
from bot.forges.gitlab.reading import CI_FILE
from bot.forges.model import Diagnosis, Permission
from bot.policy.model import BlockWith
from bot.records.pull import CHECK_NAME

T = TypeVar("T")

_WARN_DAYS = 14
_BLOCKS = "A stop blocks the merge"
_GATE_JOB = re.compile(rb"^[^#\n]*stopbox[ _:./-]gate", re.MULTILINE)
_SETTINGS = "In Settings > Merge requests"


class _Token(Struct):
    scopes: list[str] = []
    expires_at: date | None = None


def diagnose_token(api: GitLabApi) -> list[Diagnosis]:
    renew = "Make a token with the scope `api` and the role Developer, and set STOPBOX_GITLAB_TOKEN."
    try:
        user = api.get("/user", User)
    except StopboxError as error:
        return [Diagnosis("GitLab token", False, str(error), f"Check STOPBOX_GITLAB_URL. {renew}")]
    found = [Diagnosis("GitLab token", True, f"signed in to {api.host} as {user.username}")]
    try:
        token = api.get("/personal_access_tokens/self", _Token)
    except ForgeError:
        return [*found, Diagnosis("GitLab token scope", None, "GitLab does not tell this kind of token its scopes")]
    if "api" not in token.scopes:
        found.append(Diagnosis("GitLab token scope", False, f"it has only {', '.join(token.scopes)}", renew))
    if token.expires_at:
        lasts = (token.expires_at - datetime.now(UTC).date()).days > _WARN_DAYS
        rotate = "Rotate the token. That keeps its user, who alone can edit Stopbox's comments."
        found.append(
            Diagnosis("GitLab token life", lasts, f"it expires on {token.expires_at}", "" if lasts else rotate)
        )
    return found


def diagnose_project(api: GitLabApi, repo: Repo, own: Permission | None, via: BlockWith | None) -> list[Diagnosis]:
    path = f"/projects/{repo.ref.id}"
    settings = api.get(path, Settings)
    checks = _if_allowed(api, f"{path}/external_status_checks", ExternalCheck)
    has_check = None if checks is None else any(check.name == CHECK_NAME for check in checks)
    has_gate = _has_gate(GitLabFiles(api, Cache(), repo.ref), settings)
    via = via or ("external-check" if has_check else "gate" if has_gate else "status")
    blocks = _external_check(settings, has_check) if via == "external-check" else _pipeline(settings, via, has_gate)
    needs_branch_rights = via == "status" and own == Permission.WRITE
    protected = _protected_sources(api, path) if needs_branch_rights else []
    return [_role(own), *protected, _hook(repo, _if_allowed(api, f"{path}/hooks", Hook)), blocks]


def diagnose_graphql(api: GitLabApi, repo: Repo) -> list[Diagnosis]:
    """Tries each query on something that is not there. Says nothing if all are answered."""
    trials: dict[str, dict[str, object]] = {
        queries.MERGE_REQUEST: {"iid": "0", "head": "HEAD"},
        queries.MERGE_REQUESTS: {"from": ["stopbox/doctor"]},
        queries.EDITORS: {"iid": "0"},
        queries.BLOBS: {"ref": "HEAD", "paths": ["stopbox/doctor"]},
    }
    try:
        for query, variables in trials.items():
            api.graphql(query, Ignored, project=queries.project_id(repo.ref), **variables)
    except StopboxError as error:
        detail = f"Stopbox falls back to REST, which takes more calls and names no comment's editor: {error}"
        return [Diagnosis("GraphQL", None, detail, "Use GitLab 17 or later, and let Stopbox reach /api/graphql.")]
    return []


def _if_allowed(api: GitLabApi, path: str, shape: type[T]) -> list[T] | None:
    try:
        return list(api.list(path, shape))
    except ForgeError:
        return None


def _has_gate(files: GitLabFiles, settings: Settings) -> bool:
    path = settings.ci_config_path or CI_FILE
    if settings.default_branch is None or "@" in path or "://" in path:
        return False
    return bool(_GATE_JOB.search(files.read_file(settings.default_branch, path) or b""))


def _role(own: Permission | None) -> Diagnosis:
    if own is None:
        return Diagnosis("Rights", None, "GitLab does not tell this token whose it is")
    if own >= Permission.WRITE:
        return Diagnosis("Rights", True, "Stopbox can set statuses, comment, push and open merge requests")
    return Diagnosis("Rights", False, "Stopbox's role is below Developer", "Give its user the Developer role.")


def _protected_sources(api: GitLabApi, path: str) -> list[Diagnosis]:
    """A status in a protected branch's pipeline takes the right to push or merge to that branch."""
    protected = [one for one in _if_allowed(api, f"{path}/repository/branches", Branch) or () if one.protected]
    closed = [one.name for one in protected if not (one.can_push or one.developers_can_merge)]
    if not closed:
        return []
    requests = api.list(f"{path}/merge_requests", MergeRequest, state="opened")
    sources = {one.source_branch for one in requests if one.source_project_id == one.target_project_id}
    in_use = [name for name in closed if name in sources]
    if not in_use and len(protected) == 1:
        return []
    detail = (
        f"as a Developer, Stopbox cannot set its status in a pipeline of {listed(in_use or closed, 5)}, "
        "so nothing blocks a merge request from there that has no pipeline of its own"
    )
    mend = "Allow Stopbox's user to merge to those branches, or set `block_with: gate`."
    return [Diagnosis("Protected source branches", False if in_use else None, detail, mend)]


def _hook(repo: Repo, hooks: list[Hook] | None) -> Diagnosis:
    setup = f"Run `stopbox setup gitlab {repo.path}`."
    if hooks is None:
        return Diagnosis("Webhook", None, "only a Maintainer can see the project's hooks")
    hook = next((hook for hook in hooks if hook.url.endswith(ROUTE)), None)
    if hook is None:
        return Diagnosis("Webhook", None, "the project has no hook for Stopbox, though its group may", setup)
    if hook.alert_status != "executable":
        mend = "Once Stopbox answers, send a test event from Settings > Webhooks."
        return Diagnosis("Webhook", False, "GitLab has disabled the hook after failed deliveries", mend)
    if missing := [event for event in EVENTS if not getattr(hook, event)]:
        return Diagnosis("Webhook", False, f"the hook lacks {', '.join(missing)}", setup)
    return Diagnosis("Webhook", True, "the hook is on, with every event that Stopbox needs")


def _pipeline(settings: Settings, via: BlockWith, has_gate: bool) -> Diagnosis:
    if settings.builds_access_level == "disabled":
        return Diagnosis(_BLOCKS, False, "CI/CD is off, so no pipeline holds a merge", "Turn on CI/CD in Settings.")
    if not settings.only_allow_merge_if_pipeline_succeeds:
        mend = f'{_SETTINGS}, turn on "Pipelines must succeed".'
        return Diagnosis(_BLOCKS, False, "a merge request can be merged while its pipeline is red", mend)
    if settings.allow_merge_on_skipped_pipeline:
        mend = f'{_SETTINGS}, turn off "Skipped pipelines are considered successful".'
        return Diagnosis(_BLOCKS, False, "`[skip ci]` in a commit message gets past Stopbox", mend)
    if via == "gate" and not has_gate:
        mend = "Unless an included file has it, add the job, without `allow_failure`."
        return Diagnosis(_BLOCKS, None, "the CI file has no job that runs `stopbox gate`", mend)
    if via == "gate":
        return Diagnosis(_BLOCKS, True, "with `block_with: gate`, the job `stopbox gate` fails the pipeline")
    if has_gate:
        mend = "Set `block_with: gate`, or remove the job."
        return Diagnosis(_BLOCKS, False, "the project uses both the status and the gate job", mend)
    detail = "with `block_with: status`, once Stopbox has answered; while it is down, a green pipeline can be merged"
    return Diagnosis(_BLOCKS, True, detail)


def _external_check(settings: Settings, has_check: bool | None) -> Diagnosis:
    if not settings.only_allow_merge_if_all_status_checks_passed:
        mend = f'{_SETTINGS}, turn on "Status checks must succeed". It needs GitLab Ultimate.'
        return Diagnosis(_BLOCKS, False, "a merge request can be merged while a status check has failed", mend)
    if has_check is None:
        return Diagnosis(_BLOCKS, None, f"Stopbox may not see whether the status check {CHECK_NAME} exists")
    if not has_check:
        mend = "Run `stopbox setup gitlab --external-check`."
        return Diagnosis(_BLOCKS, False, f"the project has no status check named {CHECK_NAME}", mend)
    return Diagnosis(_BLOCKS, True, f"with `block_with: external-check`, {CHECK_NAME} must pass")
