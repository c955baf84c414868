import pytest

from tests.support.gitlab import CI_FILE, Project
from tests.support.sandboxes import gitlab  # noqa: F401


@pytest.fixture
def project(gitlab):  # noqa: F811
    return Project(gitlab)


@pytest.fixture
def with_ci(gitlab):  # noqa: F811
    return Project(gitlab, CI_FILE)
