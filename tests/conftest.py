import os

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.update(AWS_EC2_METADATA_DISABLED="true", CHECKPOINT_DISABLE="1")

pytest_plugins = ["tests.support.fixtures"]
