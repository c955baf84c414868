"""Fixtures for a forge on loopback. Import the ones that you need into a test module or a conftest."""

import pytest

from bot.sandbox.server import start_sandbox

FORGES = ("github", "gitlab")


@pytest.fixture(params=FORGES)
def sandbox(request):
    with start_sandbox(request.param) as started:
        yield started


@pytest.fixture
def github():
    with start_sandbox("github") as started:
        yield started


@pytest.fixture
def gitlab():
    with start_sandbox("gitlab") as started:
        yield started
