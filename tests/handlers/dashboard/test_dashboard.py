import re
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from bot.basics.errors import InputError
from bot.forges.model import Permission
from bot.records.progress import HistoryEntry, Progress, WorstFinding
from bot.server.wiring import add_open_dashboard
from tests.support.dashboard import replica, sign_in_settings
from tests.support.installation import installed

PUBLIC = "https://localhost"


@pytest.fixture(params=["github", pytest.param("gitlab", marks=pytest.mark.stack)])
def stopbox(request, tmp_path):
    with installed(request.param, tmp_path) as installation:
        yield installation


@pytest.fixture
def github(tmp_path):
    with installed("github", tmp_path) as installation:
        yield installation


def track(stopbox, name, stages, *, recipe="recipe", reader=None, **fields):
    world = stopbox.sandbox.world
    repo = world.create_repo(f"acme/{name}", {"README.md": "\n"})
    if reader:
        repo.grant(reader, Permission.READ)
    ref = stopbox.sandbox.repo(repo).ref
    rows = [Progress(ref, repo.path, recipe, f"ws{at:03}", stage, 1, **fields) for at, stage in enumerate(stages)]
    stopbox.store.progress.replace(ref, 1, rows)
    return ref


def browser(stopbox):
    app = replica(stopbox, sign_in_settings(stopbox, PUBLIC))
    app.config["PREFERRED_URL_SCHEME"] = "https"
    return app.test_client()


def callback(client, stopbox, login, then=""):
    """Where the forge sends the person once they have agreed."""
    forge_page = client.get(f"/dashboard/sign-in/{stopbox.sandbox.name}", query_string={"next": then}).location
    assert urlsplit(forge_page).netloc == stopbox.sandbox.host
    return requests.get(f"{forge_page}&login={login}", allow_redirects=False, timeout=5).headers["Location"]


def test_a_person_sees_only_what_they_can_read_in_counts_and_teams_too(stopbox):
    track(stopbox, "web", ["open", "applied"], team="storefront", reader="reader")
    hidden = track(stopbox, "vault", ["blocked"] * 7, team="hidden-team")
    track(stopbox, "keys", ["open"], recipe="hidden-recipe")
    client = browser(stopbox)
    assert client.get("/dashboard?recipe=recipe").status_code == 401
    back = client.get(callback(client, stopbox, "reader", "?recipe=recipe"))
    assert back.location == f"{PUBLIC}/dashboard?recipe=recipe"
    for path in ("/dashboard", "/dashboard?recipe=recipe"):
        page = client.get(path).text
        assert "1 of 2 workspaces in 1 repository" in page
        assert "storefront" in page
        assert not re.search("hidden-|vault", page)
    assert not re.search("hidden-|acme/vault", client.get("/dashboard?q=vault&reason=blocked").text)
    assert client.get(f"/dashboard/repository?recipe=recipe&repo={hidden}").status_code == 404


def test_a_session_holds_no_token_works_on_another_replica_and_ends(github):
    track(github, "web", ["open"])
    client, other = browser(github), browser(github)
    cookie = client.get(callback(client, github, "author")).headers.getlist("Set-Cookie")[0]
    assert all(word in cookie for word in ("__Host-stopbox-github=", "Secure", "HttpOnly", "SameSite=Lax"))
    key = client.get_cookie("__Host-stopbox-github").value
    database = Path(github.store.database.url.database)
    stored = b"".join(file.read_bytes() for file in database.parent.glob(f"{database.name}*"))
    assert b"sandbox-oauth" not in stored + cookie.encode()
    assert key.encode() not in stored

    other.set_cookie("__Host-stopbox-github", key)
    assert other.get("/dashboard").status_code == 200
    client.post("/dashboard/sign-out")
    assert other.get("/dashboard").status_code == 401

    client.get(callback(client, github, "author"))
    assert client.get("/dashboard").status_code == 200
    github.clock.advance(minutes=61)
    assert client.get("/dashboard").status_code == 401


def test_a_sign_in_counts_only_in_the_browser_that_began_it_and_leads_only_home(github):
    track(github, "web", ["open"])
    client = browser(github)
    link = callback(client, github, "author", then="//elsewhere.invalid/")
    assert client.application.test_client().get(link).status_code == 400
    assert client.get(link.replace("state=", "state=x")).status_code == 400
    assert client.get(link.replace("code=", "code=x")).status_code == 403
    assert client.get("/dashboard").status_code == 401
    assert client.get(link).location == f"{PUBLIC}/dashboard"


def test_it_is_off_without_a_sign_in_and_the_demos_answers_only_this_machine(github):
    assert replica(github, {}).test_client().get("/dashboard").status_code == 404
    demo = replica(github, {}, add_open_dashboard).test_client()
    assert demo.get("/dashboard").status_code == 200
    assert demo.get("/dashboard", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 404
    assert demo.get("/dashboard", headers={"Host": "stopbox.invalid"}).status_code == 404
    assert demo.get("/dashboard", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 404
    with pytest.raises(InputError, match="https://"):
        replica(github, sign_in_settings(github, "http://stopbox.invalid"))


def test_text_from_a_repository_stays_text(github):
    text = '<i>"x"</i> and `<b>`'
    history = (HistoryEntry(datetime(2026, 1, 1, tzinfo=UTC), text, "javascript:void(0)"),)
    track(github, "web", ["open"], team=text, waiting_for=text, alerts=(text,), history=history)
    reply = replica(github, {}, add_open_dashboard).test_client().get("/dashboard?recipe=recipe")
    assert not re.search('<i>|<b>|"x"|javascript:', reply.text)
    assert reply.text.count("<code>&lt;b&gt;</code>") == 3
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_text_stays_text_in_what_needs_someone_and_in_a_search(github):
    text = '<i>"x"</i>'
    fields = {"team": text, "who": text, "change": text, "waiting_url": "javascript:void(0)"}
    track(github, "web", ["blocked"], worst=WorstFinding("stop", text), **fields)
    client = replica(github, {}, add_open_dashboard).test_client()
    for query in ({}, {"q": text, "team": text}):
        page = client.get("/dashboard", query_string=query).text
        assert "&lt;i&gt;" in page
        assert not re.search('<i>|"x"|javascript:', page)


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_a_program(github):
    on, off = replica(github, {}, add_open_dashboard).test_client(), replica(github, {}).test_client()

    def kind(client, path, accept="text/html,*/*;q=0.8"):
        reply = client.get(path, headers={"Accept": accept})
        assert reply.status_code == 404
        return reply.mimetype

    assert {kind(on, "/dashboard/x", "*/*"), kind(on, "/x"), kind(off, "/dashboard")} == {"text/html"}
    assert {kind(on, "/x", "*/*"), kind(on, "/api/v1/x"), kind(off, "/api/v1/x")} == {"application/json"}


def test_lists_are_filtered_and_paged_with_the_blocked_first(github):
    for number in range(21):
        track(github, f"done-{number:02}", ["applied"], team="data")
    big = track(github, "web", ["applied"] * 55 + ["blocked"], team="web")
    client = replica(github, {}, add_open_dashboard).test_client()

    def shown(pattern, path="", **query):
        return re.findall(pattern, client.get(f"/dashboard{path}", query_string={"recipe": "recipe", **query}).text)

    repos, workspaces = r">acme/([\w-]+)</a>", r">(ws\d+)<"
    assert shown(repos)[:2] == ["web", "done-00"]
    assert shown(repos, page=2) == shown(repos, page=99) == ["done-19", "done-20"]
    assert shown(repos, team="web") == shown(repos, stage="blocked") == ["web"]
    assert shown(repos, team="data", stage="blocked") == []
    assert shown(workspaces, stage="blocked") == ["ws055"]
    assert shown(workspaces, "/repository", repo=big, stage="applied", page=2) == [f"ws0{at}" for at in range(50, 55)]
    track(github, "new", ["not started"])
    assert shown(repos, stage="not-started") == shown(repos, stage="not started") == shown(repos, team="-") == ["new"]
    assert shown(repos, q=" DONE 07") == ["done-07"]
    assert client.get("/dashboard?recipe=recipe&stage=other").status_code == 400
