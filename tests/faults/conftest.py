import pytest

from bot.sandbox.server import start_sandbox
from tests.faults.deployment import Deployment


@pytest.fixture
def sandbox(database_url):
    """Each database meets one forge, which covers all four for half the time."""
    with start_sandbox("github" if database_url.startswith("sqlite") else "gitlab") as sandbox:
        yield sandbox


@pytest.fixture
def deployment(sandbox, database_url):
    with Deployment(sandbox, database_url) as deployment:
        yield deployment
