from tests.support.sandboxes import github, gitlab, sandbox  # noqa: F401
