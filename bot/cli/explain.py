"""`stopbox explain`."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from urllib.parse import urlsplit

import click

from bot.basics.errors import InputError, StopboxError
from bot.cli.output import say, say_json
from bot.cli.scratch_database import database_url, existing_store, scratch_store, scratch_wiring
from bot.forges.protocol import Forge
from bot.policy.loading import OperatorPolicy
from bot.report.explanation import explanation_data, explanation_lines, result_of
from bot.server import setting_forms as forms
from bot.server.settings import PREFIX, Settings
from bot.server.wiring import Wiring
from bot.store.database import Store
from bot.terraform.sources import without_credentials
from bot.workflows.explaining import Explanation, TrialPolicy, explain_pull

_PULL_URL = re.compile(
    r"https?://(?P<host>[\w.:\[\]-]+)/(?P<path>[\w./-]+?)"
    r"/(?:(?P<github>pull)|(?:-/)?merge_requests)/(?P<number>\d{1,9})"
    r"(?:/(?:files|commits|checks|changes|diffs|pipelines)\b\S*|/?(?:[?#]\S*)?)",
    re.ASCII | re.IGNORECASE,
)
_RESULTS = ("stop", "incomplete", "unexpected", "waiting", "pass", "no migration", "not read")
_MAX_POLICY_BYTES = 1024 * 1024


@click.command("explain")
@click.argument("urls", metavar="PR_URL...", nargs=-1, required=True)
@click.option(
    "--policy", "policy_file", metavar="FILE", help="Try this file in place of the repository's .stopbox.yml."
)
@click.option("--poster", "posters", metavar="LOGIN", multiple=True, help="Count this account's plans too. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(urls: Sequence[str], policy_file: str | None, posters: Sequence[str], as_json: bool) -> None:
    """Print the decision for any pull request, merged ones too, and write nothing.

    It needs STOPBOX_GITHUB_TOKEN or STOPBOX_GITLAB_TOKEN, with read access. With several pull requests it ends with a
    tally. It exits 0 if every check would be green, 1 if one would not, and 2 if one could not be read.
    """
    repo_file = _read_policy(policy_file) if policy_file else None
    server_url = database_url(Settings())
    results: dict[str, Explanation | StopboxError] = {}
    with scratch_wiring(os.environ) as wiring, existing_store(server_url) if server_url else nullcontext() as server:
        policy = TrialPolicy(wiring.services.policy.rules, repo_file, tuple(map(_login_or_id, posters)))
        wiring.services = replace(wiring.services, policy=policy)
        for url in dict.fromkeys(urls):
            try:
                results[url] = _explain(wiring, url, server)
            except StopboxError as error:
                results[url] = error
            if not as_json:
                _print(url, results[url], first=len(results) == 1)
    _conclude(results, as_json=as_json)


def _explain(wiring: Wiring, url: str, server: Store | None) -> Explanation:
    forge, path, number = _locate(wiring, url)
    # A store for each, or the workspaces that one pull request names would bear on the next.
    with scratch_store() as store:
        return explain_pull(replace(wiring.services, store=store), forge.find(path), number, server)


def _locate(wiring: Wiring, url: str) -> tuple[Forge, str, int]:
    """The URL only chooses among the configured forges. No call, and so no token, goes to a host that it names."""
    parts = _PULL_URL.fullmatch(url.strip())
    if parts is None:
        raise InputError(
            "This is not a pull request's URL, which is like https://github.com/OWNER/NAME/pull/12 "
            "or https://gitlab.com/GROUP/NAME/-/merge_requests/12."
        )
    name, host = "github" if parts["github"] else "gitlab", parts["host"].lower()
    setting = f"{PREFIX}{name.upper()}"
    forge = next((forge for forge in wiring.services.forges if forge.name == name), None)
    if forge is None:
        raise InputError(f"Set {setting}_TOKEN to a token that can read the repository.")
    if forge.host != host:
        raise InputError(f"The token is for {forge.host}, not {host}. For that host, set {setting}_URL to its API.")
    # GitLab can be served below a path.
    below = urlsplit(wiring.settings.url("GITLAB_URL") or "").path.removesuffix("/api/v4") if name == "gitlab" else ""
    return forge, f"/{parts['path']}".removeprefix(f"{below}/"), int(parts["number"])


def _read_policy(file: str) -> bytes:
    data = forms.file_bytes(file, _MAX_POLICY_BYTES)
    try:
        OperatorPolicy().for_repo("", data)
    except InputError as error:
        raise InputError(error.reason, file=file, line=error.line) from None
    return data


def _login_or_id(poster: str) -> int | str:
    return int(poster) if re.fullmatch("[0-9]{1,18}", poster) else poster.removeprefix("@")


def _print(url: str, result: Explanation | StopboxError, *, first: bool) -> None:
    if not first:
        say("")
    if isinstance(result, StopboxError):
        say(f"Error: {without_credentials(url)}: {result}", err=True)
        return
    pull = result.pull
    say(f"{pull.url}  {pull.title} ({pull.state}, at {pull.head[:7]})")
    for line in explanation_lines(result.review):
        say(line)


def _conclude(results: dict[str, Explanation | StopboxError], *, as_json: bool) -> None:
    explained = [result for result in results.values() if isinstance(result, Explanation)]
    counts = Counter(result_of(one.review) for one in explained)
    counts["not read"] = len(results) - len(explained)
    if as_json:
        pulls = [_data(url, result) for url, result in results.items()]
        say_json({"pulls": pulls, "tally": {name: counts[name] for name in _RESULTS}})
    elif len(results) > 1:
        tally = ", ".join(f"{counts[name]} {name}" for name in _RESULTS if counts[name])
        say("", f"{len(results)} pull requests: {tally}.")
    if counts["not read"]:
        raise SystemExit(2)
    if any(one.review.decision.state != "success" for one in explained):
        raise SystemExit(1)


def _data(url: str, result: Explanation | StopboxError) -> dict[str, object]:
    if isinstance(result, StopboxError):
        return {"url": without_credentials(url), "result": "not read", "error": str(result)}
    pull = result.pull
    return {"url": pull.url, "state": pull.state, "head": pull.head, **explanation_data(result.review)}
