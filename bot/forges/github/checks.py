"""The check, as an App's check run or as a token's commit status."""

from bot.forges.github.api import GitHubApi, Ignored
from bot.forges.github.payloads import Identified, Posted, User
from bot.records.pull import CHECK_NAME, Check

_DESCRIPTION_LIMIT = 140
_TITLE_LIMIT = 255
_SUMMARY_LIMIT = 65_535


def write_status(api: GitHubApi, commit: str, check: Check) -> User | None:
    """Gives the account that GitHub says has set it."""
    # A description cannot hold characters of four bytes, such as most emoji.
    description = "".join(character for character in check.title if character <= "\uffff").strip()
    if len(description) > _DESCRIPTION_LIMIT:
        description = f"{description[: _DESCRIPTION_LIMIT - 1]}…"
    body = {"context": CHECK_NAME, "state": check.state, "description": description}
    link = {"target_url": check.url} if check.url else {}
    return api.write("POST", f"/statuses/{commit}", body | link, Posted).creator


def write_run(api: GitHubApi, commit: str, check: Check, external_id: str) -> int:
    """A new run, which hides the earlier ones of its name. A finished run cannot start again."""
    body = _run_body(check) | {"head_sha": commit, "external_id": external_id}
    return api.write("POST", "/check-runs", body, Identified).id


def update_run(api: GitHubApi, run: int, check: Check) -> None:
    api.write("PATCH", f"/check-runs/{run}", _run_body(check), Ignored)


def _run_body(check: Check) -> dict[str, object]:
    output = {"title": _cut(check.title, _TITLE_LIMIT), "summary": _cut(check.summary, _SUMMARY_LIMIT)}
    body: dict[str, object] = {"name": CHECK_NAME, "output": output}
    if check.url:
        body["details_url"] = check.url
    if check.state == "pending":
        return body | {"status": "in_progress"}
    return body | {"status": "completed", "conclusion": check.state}


def _cut(text: str, most_bytes: int) -> str:
    data = text.encode()
    return text if len(data) <= most_bytes else data[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"
