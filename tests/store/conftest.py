import pytest

from bot.store.database import Store
from tests.support.clock import ManualClock


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def store(database_url, clock):
    store = Store.open(database_url, clock=clock)
    yield store
    store.close()
