import pytest

from tests.support.installation import installed_for_the_demo
from tests.support.organisation import Organisation


@pytest.fixture
def acme(request, tmp_path):
    with installed_for_the_demo(getattr(request, "param", "github"), tmp_path) as stopbox:
        yield Organisation(stopbox)
