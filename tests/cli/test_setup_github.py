import html
import json
import re
import shlex
import stat
import webbrowser
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import requests
from click.testing import CliRunner

from bot.cli.main import main
from bot.cli.scratch_database import scratch_wiring
from bot.forges.github.credentials import AppAuth
from bot.forges.github.forge import GitHubForge
from bot.sandbox.oauth import CLIENT_ID, CLIENT_SECRET
from bot.sandbox.server import start_sandbox
from bot.server.wiring import web_app


@pytest.fixture
def github():
    with start_sandbox("github") as sandbox:
        yield sandbox


@pytest.fixture
def setup(github, tmp_path, monkeypatch):
    def run(browser, *arguments):
        monkeypatch.setattr(webbrowser, "open", browser)
        common = ["--github-url", github.face.api_url, "--public-url", "https://stopbox.example.com/", "--wait", "0.2"]
        return CliRunner().invoke(main, ["setup", "github", *common, "--secrets", tmp_path / "my secrets", *arguments])

    return run


def press_the_button(url):
    page = requests.get(url, timeout=5).text
    action, manifest = (html.unescape(re.search(f'{name}="([^"]*)"', page)[1]) for name in ("action", "value"))
    requests.post(action, data={"manifest": manifest}, timeout=5).raise_for_status()


def test_creates_an_app_that_works_and_keeps_its_secrets_private(github, setup):
    github.face.app.permissions, github.face.app.events = {}, []
    result = setup(press_the_button, "--org", "acme", "--name", '"><b>')
    assert result.exit_code == 0, result.output
    settings = dict(line.removeprefix("STOPBOX_GITHUB_").split("=") for line in shlex.split(result.stdout))
    key, secret = Path(settings["PRIVATE_KEY_FILE"]), Path(settings["WEBHOOK_SECRET_FILE"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in (key, secret)} == {0o600}
    assert secret.read_text() == github.webhooks.secret
    assert secret.read_text() not in result.output
    assert "PRIVATE KEY" not in result.output
    form = github.traffic.calls[0].request
    assert form.path == "/organizations/acme/settings/apps/new"
    assert b"stopbox.example.com%2Fwebhooks%2Fgithub" in form.body
    diagnoses = GitHubForge(settings["URL"], AppAuth(settings["APP_ID"], key.read_text)).diagnose()
    assert [diagnosis.ok for diagnosis in diagnoses] == [True] * 3


@pytest.mark.parametrize(("url", "has_dashboard"), [("https://stopbox.example.com/", True), ("http://stopbox", False)])
def test_the_server_starts_with_the_printed_settings_and_signs_people_in(github, setup, url, has_dashboard):
    result = setup(press_the_button, "--public-url", url)
    settings = dict(line.split("=") for line in shlex.split(result.stdout))
    manifest = json.loads(parse_qs(github.traffic.calls[0].request.body.decode())["manifest"][0])
    assert manifest["callback_urls"] == [f"{url.rstrip('/')}/dashboard/callback/github"]
    assert CLIENT_SECRET not in result.output
    with scratch_wiring(settings) as wiring:
        routes = {rule.rule for rule in web_app(wiring).url_map.iter_rules()}
    assert ("/dashboard/callback/<forge>" in routes) == has_dashboard
    if has_dashboard:
        secret = Path(settings["STOPBOX_GITHUB_CLIENT_SECRET_FILE"])
        assert (settings["STOPBOX_GITHUB_CLIENT_ID"], secret.read_text()) == (CLIENT_ID, CLIENT_SECRET)
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600


def test_a_code_without_the_state_is_not_redeemed(github, setup):
    answers = []

    def stray_visits(url):
        here = url.partition("/?")[0]
        answers.extend(requests.get(here + path, timeout=5).status_code for path in ("/", "/created?code=x&state=é"))

    result = setup(stray_visits)
    assert (answers, result.exit_code, github.traffic.calls) == ([403, 403], 2, [])
    assert "run this again" in result.output


def test_a_refused_code_is_not_shown(setup):
    result = setup(lambda url: requests.get(url.replace("/?", "/created?code=hunter2&"), timeout=5))
    assert (result.exit_code, "did not hand over" in result.output, "hunter2" in result.output) == (2, True, False)


def test_never_overwrites_a_key(github, setup):
    assert setup(press_the_button).exit_code == 0
    github.traffic.clear()
    result = setup(press_the_button)
    assert (result.exit_code, "exists already" in result.output, github.traffic.calls) == (2, True, [])


def test_refuses_a_public_url_that_is_none(setup):
    result = setup(press_the_button, "--public-url", "stopbox.example.com")
    assert (result.exit_code, "--public-url must be" in result.output) == (2, True)
