import pytest

from bot.sandbox.server import start_sandbox
from tests.support.gitlab import CI_FILE, Project


@pytest.fixture(params=[True, pytest.param(False, marks=pytest.mark.stack)], ids=["graphql", "rest"])
def gitlab(request):
    with start_sandbox("gitlab", graphql=request.param) as started:
        yield started


@pytest.fixture
def project(gitlab):
    return Project(gitlab)


@pytest.fixture
def with_ci(gitlab):
    return Project(gitlab, CI_FILE)
