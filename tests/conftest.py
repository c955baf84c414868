import gc
import os
import tempfile

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.update(AWS_EC2_METADATA_DISABLED="true", CHECKPOINT_DISABLE="1")
# A command fetches modules from loopback alone, into a cache that goes when the tests end.
_cache = tempfile.TemporaryDirectory(prefix="stopbox-test-")
os.environ.update(STOPBOX_MODULE_HOSTS="127.0.0.1", XDG_CACHE_HOME=_cache.name)

pytest_plugins = ["tests.support.fixtures", "tests.support.browser"]

_LONGEST = ("test_organisation.py", "test_real_story.py", "test_killed_worker.py", "test_release.py")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no core is left to finish one alone."""
    items.sort(key=lambda item: item.path.name not in _LONGEST)
    gc.freeze()  # Each full collection would otherwise walk all the tests.
