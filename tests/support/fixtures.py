"""Fixtures for every test. A test that takes `postgres`, `redis` or `vault` must be marked `stack`."""

import pytest

from tests.support.servers import Postgres, Redis, Vault


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def vault():
    with Vault() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.stack)])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/stopbox.db"
    return request.getfixturevalue("postgres").new_database()
