import pytest

from tests.forges.conftest import stage
from tests.support.gitea.sandbox import gitea_sandbox
from tests.support.gitea.server import Gitea


@pytest.fixture(scope="session")
def gitea_server():
    with Gitea() as server:
        yield server


@pytest.fixture
def on(gitea_server):
    with gitea_sandbox(gitea_server) as sandbox:
        yield stage(sandbox)
