"""The dashboard in a real browser. Screenshots are left in the test's temporary folder."""

import re

import pytest

from bot.forges.model import Permission
from bot.server.wiring import add_open_dashboard
from tests.support.campaigning import campaign
from tests.support.dashboard import a_hundred_repositories, replica, sign_in_settings
from tests.support.guide import NO_CHANGES, WORKSPACES, create_repo, post_apply, post_plan
from tests.support.installation import installed
from tests.support.loopback import serving

pytestmark = pytest.mark.stack

TEAMS = {
    "billing": "payments",
    "catalogue": "storefront",
    "checkout": "payments",
    "ledger": "payments",
    "payroll": "people",
    "search": "storefront",
    "warehouse": "logistics",
}


def play_a_campaign(stopbox):
    """Leaves a repository at each stage. The reader can read all but payroll."""
    repos = {
        name: create_repo(stopbox.sandbox, settings=f"team: {team}", path=f"acme/{name}")
        for name, team in TEAMS.items()
    }
    for name in TEAMS.keys() - {"payroll"}:
        repos[name].grant("reader", Permission.READ)
    campaign(stopbox, "--open", "--max-open", "6")
    post_plan(repos["checkout"].pulls[1], "envs/staging")
    post_plan(repos["checkout"].pulls[1], "envs/prod", "log-group-dropped")
    for name, applied in {"billing": WORKSPACES[1:], "catalogue": WORKSPACES, "ledger": WORKSPACES}.items():
        pull = repos[name].pulls[1]
        for directory in WORKSPACES:
            post_plan(pull, directory)
        stopbox.settle()
        pull.merge()
        for directory in applied:
            post_apply(pull, directory)
    [cleanup] = stopbox.cleanups(repos["ledger"])
    for directory in WORKSPACES:
        post_plan(cleanup, directory, text=NO_CHANGES)
    stopbox.settle()
    cleanup.merge()
    stopbox.settle()


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_signing_in_filtering_and_reading_a_history(chromium, forge, tmp_path):
    from playwright.sync_api import expect

    # The application needs its own address, which is known only once something is being served.
    with installed(forge, tmp_path) as stopbox, serving(lambda *request: app(*request)) as url:
        app = replica(stopbox, sign_in_settings(stopbox, url))
        play_a_campaign(stopbox)
        page, complaints = chromium.new_page(viewport={"width": 1100, "height": 800}), []
        page.goto(f"{url}/dashboard")
        page.get_by_role("link", name="Sign in with").click()
        page.get_by_role("link", name="reader").click()
        expect(page.locator(".totals")).to_contain_text("5 of 12 workspaces in 6 repositories")
        page.on("console", lambda message: complaints.append(message.text))

        page.locator("h3 a").click()
        expect(page.locator(".stages strong")).to_have_text(["2", "3", "1", "1", "3", "2"])
        expect(page.locator("main")).not_to_contain_text("payroll")
        page.locator(".repository", has_text="acme/billing").get_by_text("envs/staging").first.click()
        expect(page.locator("details[open] .history")).to_contain_text("merged")
        page.screenshot(path=tmp_path / "light.png")

        page.get_by_label("Team").select_option("payments")
        page.get_by_role("combobox", name="Stage").select_option("blocked")
        page.get_by_role("button", name="Filter").click()
        expect(page.locator("h3")).to_have_text(["acme/checkout"])
        expect(page.locator(".waits")).to_contain_text("aws_cloudwatch_log_group")

        page.set_viewport_size({"width": 375, "height": 800})
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.screenshot(path=tmp_path / "phone.png")
        assert complaints == []

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading")).to_have_text("Sign in")


@pytest.fixture
def morning(chromium, tmp_path):
    """The first page, with 100 repositories."""
    with installed("github", tmp_path) as stopbox, serving(lambda *request: app(*request)) as url:
        app = replica(stopbox, {}, add_open_dashboard)
        a_hundred_repositories(stopbox.store)
        page = chromium.new_page(viewport={"width": 1150, "height": 1050})
        page.goto(f"{url}/dashboard")
        yield page, stopbox
        page.close()


def test_what_needs_someone_comes_first_and_follows_the_clock(morning, tmp_path):
    from playwright.sync_api import expect

    page, stopbox = morning
    page.screenshot(path=tmp_path / "morning.png")
    expect(page.locator(".tabs strong")).to_have_text(["8", "3", "4", "1"])
    expect(page.locator(".age time")).to_have_text([f"{days} days" for days in (23, 20, 16, 12, 9, 8, 4, 2)])
    cleanup = page.get_by_role("row").filter(has_text="the clean-up")
    expect(cleanup.get_by_role("link", name="Pull request 31")).to_have_attribute("href", re.compile("/pull/31$"))
    expect(cleanup.locator(".who")).to_have_text("a code owner storefront")
    stop, unexpected = page.locator(".finding.stop").first, page.locator(".finding.unexpected").first
    assert (stop.inner_text(), unexpected.inner_text()) == ("STOP", "unexpected")
    expect(stop).to_have_css("font-weight", "700")
    expect(unexpected).to_have_css("font-weight", "400")

    page.set_viewport_size({"width": 375, "height": 1100})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.screenshot(path=tmp_path / "morning-phone.png")
    page.set_viewport_size({"width": 1150, "height": 1050})

    page.get_by_role("link", name="8 workspaces have an alert").click()
    expect(page.get_by_label("Alerts only")).to_be_checked()
    expect(page.locator(".workspace .alert")).to_have_text(["overdue"] * 8)
    page.screenshot(path=tmp_path / "alerts.png")

    stopbox.clock.advance(days=7)
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator(".tabs strong")).to_have_text(["36", "3", "32", "1"])
    page.get_by_role("link", name="Abandoned").click()
    expect(page.locator(".reason")).to_have_text(["abandoned"])


def test_filters_work_by_keyboard_and_survive_back_and_the_breadcrumb(morning):
    from playwright.sync_api import expect

    page, _ = morning
    for team in ("payments", "storefront"):
        page.get_by_label("Team").select_option(team)
        page.get_by_role("button", name="Filter").click()
        expect(page.locator(".narrowed")).to_contain_text(team)
    page.evaluate("history.back()")
    page.wait_for_function("() => location.search.includes('payments')")
    assert page.evaluate("document.querySelector('select').value") == "payments"

    page.goto(page.url.partition("?")[0])
    page.get_by_label("Team").select_option(label="No team")
    page.get_by_label("Team").press("Shift+Tab")
    page.keyboard.type("ledger")
    page.keyboard.press("Enter")
    expect(page.locator(".narrowed")).to_contain_text("with no team whose name has ledger")
    page.locator(".stages a", has_text="cleaned up").first.click()
    filtered = page.url
    page.locator("h3 a").first.click()
    page.get_by_label("Breadcrumb").get_by_role("link").last.click()
    expect(page).to_have_url(filtered)
    page.get_by_label("Breadcrumb").get_by_role("link").click()
    expect(page.get_by_role("searchbox")).to_have_value("ledger")

    page.goto(page.url.partition("/dashboard")[0] + "/nowhere")
    page.get_by_role("link", name="Back to the dashboard").click()
    expect(page.locator("h1")).to_have_text("Needs someone")
