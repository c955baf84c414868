"""The contract suite runs against every forge here. To add one, give it a sandbox and a row in FORGES."""

from types import SimpleNamespace

import pytest

from bot.sandbox.server import start_sandbox

FORGES = {
    "github-app": ("github", {}),
    "github-token": ("github", {"auth": "token"}),
    "gitlab": ("gitlab", {}),
    "gitlab-rest": ("gitlab", {"graphql": False}),
}
FILES = {"README.md": "Infrastructure\n", "envs/prod/main.tf": "# prod\n", "envs/staging/main.tf": "# staging\n"}


def stage(sandbox):
    """A repository as people see it (`repo`) and as Stopbox does (`remote`)."""
    repo = sandbox.world.create_repo("acme/infra", FILES)
    forge = sandbox.face.forge()
    return SimpleNamespace(
        sandbox=sandbox, traffic=sandbox.traffic, repo=repo, forge=forge, remote=forge.open(sandbox.repo(repo))
    )


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.stack] if "rest" in name else []) for name in FORGES])
def on(request):
    name, options = FORGES[request.param]
    with start_sandbox(name, **options) as sandbox:
        yield stage(sandbox)


@pytest.fixture
def on_github(request):
    """Takes the face's options by indirect parametrisation."""
    with start_sandbox("github", **getattr(request, "param", {})) as sandbox:
        yield stage(sandbox)
