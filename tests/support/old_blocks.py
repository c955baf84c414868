"""Root modules with old blocks of every kind, and the plans that real Terraform made of them."""

from tests.support.guide import create_repo
from tests.support.places import ROOT as PROJECT

RECORDINGS = PROJECT / "tests/rollout/old_blocks"
BLOCK_FILES = ("import.tf", "moved.tf", "removed.tf")
ROOT = 'terraform {\n  backend "s3" {}\n}\n'


def recorded(name):
    return (RECORDINGS / f"{name}.txt").read_text()


def root(directory):
    files = {f"{directory}/{one.name}": one.read_text() for one in (RECORDINGS / "after").iterdir()}
    return {**files, f"{directory}/backend.tf": ROOT}


def old_repo(sandbox, *roots, more=None, **options):
    files = {path: text for directory in roots for path, text in root(directory).items()}
    return create_repo(sandbox, (), more={**files, **(more or {})}, **options)
