"""The check, as an App's check run or as a token's commit status."""

from contextlib import suppress

from msgspec import Struct

from bot.basics.refs import RepoRef
from bot.forges.cache import Cache
from bot.forges.errors import NotFoundError
from bot.forges.github.api import Api, Ignored
from bot.migration.state import CHECK_NAME, Check

_DESCRIPTION_LIMIT = 140
_TITLE_LIMIT = 255
_SUMMARY_LIMIT = 65_535


class _Run(Struct):
    id: int
    conclusion: str | None = None


def write_status(api: Api, commit: str, check: Check) -> None:
    # A description cannot hold characters of four bytes, such as most emoji.
    description = "".join(character for character in check.title if character <= "\uffff").strip()
    if len(description) > _DESCRIPTION_LIMIT:
        description = f"{description[: _DESCRIPTION_LIMIT - 1]}…"
    body = {"context": CHECK_NAME, "state": check.state, "description": description}
    api.write("POST", f"/statuses/{commit}", body | ({"target_url": check.url} if check.url else {}), Ignored)


class CheckRuns:
    """GitHub judges the newest run of a name, and a finished run cannot start again.

    So a run is updated only if it is known to be this commit's newest and unfinished. Otherwise a new one hides it.
    """

    def __init__(self, api: Api, cache: Cache, repo: RepoRef) -> None:
        self._api = api
        self._cache = cache
        self._repo = repo

    def write(self, commit: str, check: Check, external_id: str, run_id: int | None) -> int:
        body = _run_body(check, external_id)
        key = (commit, "unfinished run")
        run = None
        if run_id and self._cache.get(self._repo, key) == run_id:
            with suppress(NotFoundError):
                run = self._api.write("PATCH", f"/check-runs/{run_id}", body, _Run)
        if run is None or run.conclusion != body.get("conclusion"):
            run = self._api.write("POST", "/check-runs", body | {"head_sha": commit}, _Run)
        self._cache.put(self._repo, key, None if run.conclusion else run.id)
        return run.id


def _run_body(check: Check, external_id: str) -> dict[str, object]:
    output = {"title": _cut(check.title, _TITLE_LIMIT), "summary": _cut(check.summary, _SUMMARY_LIMIT)}
    body: dict[str, object] = {"name": CHECK_NAME, "external_id": external_id, "output": output}
    if check.url:
        body["details_url"] = check.url
    if check.state == "pending":
        return body | {"status": "in_progress"}
    return body | {"status": "completed", "conclusion": check.state}


def _cut(text: str, most_bytes: int) -> str:
    data = text.encode()
    return text if len(data) <= most_bytes else data[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"
