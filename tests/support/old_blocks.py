"""Root modules with old blocks of every kind, and the plans that real Terraform made of them."""

from bot.workflows.adopting import take_old_blocks
from bot.workflows.session import Session
from tests.support.guide import create_repo
from tests.support.places import ROOT as PROJECT

RECORDINGS = PROJECT / "tests/rollout/old_blocks"
BLOCK_FILES = ("import.tf", "moved.tf", "removed.tf")
ROOT = 'terraform {\n  backend "s3" {}\n}\n'


def recorded(name):
    return (RECORDINGS / f"{name}.txt").read_text()


ORDINARY = recorded("ordinary")


def root(directory):
    files = {f"{directory}/{one.name}": one.read_text() for one in (RECORDINGS / "after").iterdir()}
    return {**files, f"{directory}/backend.tf": ROOT}


def old_repo(sandbox, *roots, more=None, **options):
    files = {path: text for directory in roots for path, text in root(directory).items()}
    return create_repo(sandbox, (), more={**files, **(more or {})}, **options)


def session(stopbox, repo):
    return Session(stopbox.services, stopbox.sandbox.repo(repo))


def adopted(stopbox, *roots, **more):
    repo = old_repo(stopbox.sandbox, *roots, **more)
    take_old_blocks(session(stopbox, repo))
    stopbox.sweep(repo)
    return repo


def shows(stopbox, repo, directory, text=ORDINARY):
    return stopbox.upload(repo, directory, repo.resolve(), plan=text)


def removed_from(cleanup):
    return sorted(old for old, new in cleanup.changes() if new is None)


def files_of(*roots):
    return [f"{directory}/{name}" for directory in roots for name in BLOCK_FILES]
