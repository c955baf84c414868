"""What `stopbox doctor` says about GitHub."""

from urllib.parse import quote

from msgspec import Struct, field

from bot.basics.errors import StopboxError
from bot.forges.errors import ForgeError
from bot.forges.github import payloads
from bot.forges.github.api import GitHubApi, Host
from bot.forges.github.credentials import AppAuth, Auth
from bot.forges.github.manifest import EVENTS, PERMISSIONS
from bot.forges.model import Diagnosis
from bot.records.pull import CHECK_NAME

_LEVELS = ("read", "write", "admin")
_BLOCKING = "A failed check blocks the merge"
_PINNED = "Only Stopbox can set the check"


class _Required(Struct):
    context: str
    app_id: int | None = None
    integration_id: int | None = None


class _Parameters(Struct):
    required_status_checks: list[_Required] = []


class _Rule(Struct):
    type: str
    parameters: _Parameters = field(default_factory=_Parameters)


class _ClassicChecks(Struct):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[_Required] = []


class _Classic(Struct):
    required_status_checks: _ClassicChecks = field(default_factory=_ClassicChecks)


class _Branch(Struct):
    protection: _Classic = field(default_factory=_Classic)


def of_forge(host: Host, auth: Auth) -> list[Diagnosis]:
    subject = "GitHub credentials"
    try:
        if not isinstance(auth, AppAuth):
            return [Diagnosis(subject, True, f"Signed in to {host.name} as {auth.owner(host).login}, with a token.")]
        app = GitHubApi(host, auth).get("/app", payloads.App)
    except StopboxError as error:
        return [
            Diagnosis(subject, False, str(error), "Check STOPBOX_GITHUB_URL, and the token or the App's id and key.")
        ]
    signed_in = Diagnosis(subject, True, f"Signed in to {host.name} as the App {app.slug}.")
    return [signed_in, *_grants("App", app, "Add them in the App's settings, under Permissions & events.")]


def of_repository(host: Host, auth: Auth, api: GitHubApi, path: str) -> list[Diagnosis]:
    try:
        repo = api.get("", payloads.Repo)
        if isinstance(auth, AppAuth):
            installation = GitHubApi(host, auth).get(f"/repos/{path}/installation", payloads.Installation)
            app_id = GitHubApi(host, auth).get("/app", payloads.App).id
            rights = _grants("Installation", installation, "Add them to the App, then accept them on the installation.")
        else:
            app_id, rights = None, [_push_access(repo)]
    except StopboxError as error:
        return [Diagnosis("Repository access", False, str(error), f"Give Stopbox access to {path}.")]
    return [*rights, *_blocking(api, repo.default_branch, app_id)]


def _grants(holder: str, granted: payloads.App | payloads.Installation, mend: str) -> list[Diagnosis]:
    permissions = [
        f"{name}: {level}"
        for name, level in PERMISSIONS.items()
        if name != "members" and granted.permissions.get(name) not in _LEVELS[_LEVELS.index(level) :]
    ]
    events = [event for event in EVENTS if event not in granted.events]
    found = [
        Diagnosis(f"{holder} {what}", False, f"Missing {', '.join(missing)}.", mend)
        if missing
        else Diagnosis(f"{holder} {what}", True, "Has all that Stopbox needs.")
        for what, missing in (("permissions", permissions), ("events", events))
    ]
    if "members" not in granted.permissions:
        # Only an organisation has teams, and only it can grant this.
        detail = "Missing members: read. Without it, no team can be asked for a review or be among the `approvers`."
        found.append(Diagnosis(f"{holder} access to teams", None, detail, mend))
    return found


def _push_access(repo: payloads.Repo) -> Diagnosis:
    subject = "Repository access"
    if repo.permissions.get("push"):
        return Diagnosis(subject, True, "The token's account has write access.")
    return Diagnosis(subject, False, "The token's account has no write access.", "Give that account the Write role.")


def _blocking(api: GitHubApi, branch: str, app_id: int | None) -> list[Diagnosis]:
    mend = f"In the repository's Settings > Rules, require the status check {CHECK_NAME} on {branch}."
    required: list[_Required] = []
    unread = None
    for read in (_required_by_rulesets, _required_by_protection):
        try:
            required += [check for check in read(api, branch) if check.context == CHECK_NAME]
        except StopboxError as error:
            unread = error
    if required:
        return [Diagnosis(_BLOCKING, True, f"{branch} requires {CHECK_NAME}."), _pinning(required, app_id)]
    if unread:
        return [Diagnosis(_BLOCKING, None, f"The rules of {branch} could not be read: {unread}", mend)]
    return [Diagnosis(_BLOCKING, False, f"No ruleset or branch protection requires {CHECK_NAME} on {branch}.", mend)]


def _pinning(required: list[_Required], app_id: int | None) -> Diagnosis:
    # -1 is GitHub's "any source".
    sources = {check.app_id or check.integration_id for check in required} - {None, -1}
    mend = "Choose Stopbox's App as the source of the required check."
    if sources - {app_id}:
        return Diagnosis(_PINNED, False, "The rule wants the check from another App, so it can never pass.", mend)
    if sources:
        return Diagnosis(_PINNED, True, "The rule accepts the check only from this App.")
    detail = f"Anyone with write access can set a green {CHECK_NAME}."
    if app_id is None:
        return Diagnosis(_PINNED, None, detail, "A rule can name only an App: run `stopbox setup github`.")
    return Diagnosis(_PINNED, False, detail, mend)


def _required_by_rulesets(api: GitHubApi, branch: str) -> list[_Required]:
    try:
        rules = list(api.each(f"/rules/branches/{quote(branch)}", list[_Rule]))
    except ForgeError:
        # Older servers, and private repositories on the free plan, have no rulesets.
        return []
    return [check for rule in rules for check in rule.parameters.required_status_checks]


def _required_by_protection(api: GitHubApi, branch: str) -> list[_Required]:
    classic = api.get(f"/branches/{quote(branch)}", _Branch).protection.required_status_checks
    if classic.enforcement_level == "off":
        return []
    return classic.checks or [_Required(context) for context in classic.contexts]
