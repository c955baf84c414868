from itertools import islice

import pytest

from benchmarks.server.forge_calls import ROOTS, reviews
from tests.support.installation import installed


@pytest.mark.stack
@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_thousand_root_modules_cost_at_most_twice_the_forge_calls_of_a_small_repository(forge, tmp_path):
    with installed(forge, tmp_path) as stopbox:
        assert [str(row) for row in islice(reviews(stopbox, ROOTS), 4) if not row.is_met] == []
