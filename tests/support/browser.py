"""Chromium, kept from the network."""

import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.fail("chromium is not on PATH; run tests/stack/install-tools.sh")
    with sync_playwright() as playwright:
        # Playwright turns off the cache that Back uses in a person's browser.
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET, ignore_default_args=["--disable-back-forward-cache"]
        )
