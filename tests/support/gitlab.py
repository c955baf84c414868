"""A GitLab project with one open merge request, and the adapter that looks at it."""

import pytest

from bot.records.pull import Check
from bot.sandbox.errors import MergeRefusedError

PENDING, GREEN, RED = Check("pending", "Waiting"), Check("success", "All pass"), Check("failure", "Do not apply")
over_graphql = pytest.mark.parametrize("gitlab", [True], indirect=True, ids=["graphql"])
over_rest = pytest.mark.parametrize("gitlab", [False], indirect=True, ids=["rest"])
CI_FILE = {".gitlab-ci.yml": "test:\n  script: make\n"}


class Project:
    def __init__(self, sandbox, files=None, path="platform/aws/infra"):
        self.sandbox = sandbox
        self.face = sandbox.face
        self.ci = sandbox.face.ci
        self.forge = sandbox.face.forge()
        self.repo = sandbox.world.create_repo(path, {"main.tf": "old", "README.md": "old"} | (files or {}))
        self.repo.protect()
        self.settings = self.ci.settings[self.repo]
        self.request = self.repo.open_pull("change", {"main.tf": "new"})

    def job(self):
        """The adapter as a new job gets it."""
        return self.forge.open(self.sandbox.repo(self.repo))

    def pull(self, request=None):
        return self.job().pull((request or self.request).number)

    def diff(self, request=None):
        job = self.job()
        return job.diff(job.pull((request or self.request).number))

    def write(self, check, request=None, via="status"):
        job = self.job()
        job.write_check(job.pull((request or self.request).number), check, via=via)

    def from_fork(self):
        fork = self.repo.fork("outsider")
        return self.repo.open_pull("main", {"main.tf": "forked"}, by="outsider", source=fork)

    def assert_blocked(self, why=None, request=None):
        with pytest.raises(MergeRefusedError, match=why):
            (request or self.request).merge()
