"""The dashboard in a real browser. Screenshots are left in the test's temporary folder."""

import shutil

import pytest

from bot.forges.model import Permission
from tests.support.campaigning import campaign
from tests.support.dashboard import replica, sign_in_settings
from tests.support.guide import NO_CHANGES, WORKSPACES, create_repo, post_apply, post_plan
from tests.support.installation import installed
from tests.support.loopback import serving

pytestmark = pytest.mark.stack

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TEAMS = {
    "billing": "payments",
    "catalogue": "storefront",
    "checkout": "payments",
    "ledger": "payments",
    "payroll": "people",
    "search": "storefront",
    "warehouse": "logistics",
}


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.fail("chromium is not on PATH; run tests/stack/install-tools.sh")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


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

        page.locator("h2 a").click()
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
