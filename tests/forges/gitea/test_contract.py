"""The contract suite, on real Gitea. A test that is added to the suite runs here too, unless it is listed below."""

import pytest

from tests.forges import test_contract_reading, test_contract_writing
from tests.forges.test_contract_writing import made  # noqa: F401

pytestmark = pytest.mark.stack

SUITE = vars(test_contract_reading) | vars(test_contract_writing)
NOT_FOR_GITEA = {
    "test_lists_pull_requests_by_state_time_and_branch": "puts the clock ahead",
    "test_knows_each_account_s_permission": "Gitea has no role between write and admin",
    "test_finds_and_lists_repositories": "pushes a hundred repositories",
    "test_a_failed_write_is_not_repeated": "needs a forge that fails on demand",
}
assert NOT_FOR_GITEA.keys() <= SUITE.keys()

globals().update({name: test for name, test in SUITE.items() if name.startswith("test_") and name not in NOT_FOR_GITEA})
