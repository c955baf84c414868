import pytest

from tests.support.installation import installed


@pytest.fixture(params=["github", pytest.param("gitlab", marks=pytest.mark.stack)])
def stopbox(request, tmp_path):
    """The rules are the same on every forge, so the quick tests try them on one."""
    with installed(request.param, tmp_path) as installation:
        yield installation
