import pytest

from bot.store.database import Store
from tests.support.clock import ManualClock


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def store(tmp_path, clock):
    return Store.open(f"sqlite:///{tmp_path}/stopbox.db", clock=clock)
