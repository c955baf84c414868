"""`stopbox`, but a file in a repository can make whoever parses it spin, swell or crash."""

import ctypes
import re
import resource
import time

from bot.cli.main import main
from bot.forges.remote import Remote
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.tree import blob_hash
from bot.workflows import proposing

ENDLESS_FIX = "envs/prod/endless.tf"


def hold_the_gil():
    re.match(r"(a+)+$", "a" * 64 + "b")


def swell():
    held = []
    for _ in range(100):
        held.append(b"x" * 10_000_000)
        time.sleep(0.01)


def crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def costly_file(action):
    return f'module "costly" {{\n  source = "./{action.__name__}"\n}}\n'


def add_costly_files(_wiring):
    actions = {blob_hash(costly_file(action).encode()): action for action in (hold_the_gil, swell, crash)}
    read = Remote.blob

    def blob(self, commit, path, blob):
        if blob in actions:
            actions[blob]()
        return read(self, commit, path, blob)

    Remote.blob = blob


def add_an_endless_fix(_wiring):
    real = proposing.fix

    def fix(code, *more):
        budget = Budget(10**15)
        while ENDLESS_FIX in code.after.tree.files:
            budget.spend(1)
        return real(code, *more)

    proposing.fix = fix


if __name__ == "__main__":
    main(obj=[add_costly_files, add_an_endless_fix], prog_name="stopbox")
