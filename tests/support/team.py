"""Small repositories, and plans written as Terraform prints them, for stories of a team's life."""

from tests.support.guide import code, create_repo, post_apply, post_plan, recorded
from tests.support.places import ROOT
from tests.support.posters import ACTIONS

PROD = ("envs/prod",)
GOOD, BAD = recorded("guide-example"), recorded("tainted")
TRUSTING = f'posters: ["{ACTIONS}"]\n'
PROD_LATER = "workspaces: [{dir: envs/prod, plan: after-merge}]\n"
TWEAK = {"envs/prod/more.tf": "locals {}\n"}
TFVARS = {"app/prod.tfvars": 'env = "prod"\n', "app/staging.tfvars": 'env = "staging"\n'}
DB = "module.db.aws_db_instance.this"

_WORDS = {"-": "will be destroyed", "-/+": "must be replaced", "+": "will be created", "~": "will be updated in-place"}
_BODIES = {"-/+": '      ~ name = "a" -> "b" # forces replacement\n', "~": '      ~ tags = "a" -> "b"\n'}


def plan(*changes):
    """Each change is a symbol and an address, as in `("-/+", DB)`."""
    text = "Terraform will perform the following actions:\n\n"
    for sign, address in changes:
        kind, name = address.split(".")[-2:]
        text += f'  # {address} {_WORDS[sign]}\n{sign:>3} resource "{kind}" "{name.partition("[")[0]}" {{\n'
        text += f"{_BODIES.get(sign, '')}    }}\n\n"
    add, change, destroy = (sum(mark in sign for sign, _ in changes) for mark in "+~-")
    return f"{text}Plan: {add} to add, {change} to change, {destroy} to destroy.\n"


KILLS_DB = plan(("-/+", DB))


def call(label, version, source=None):
    return f'module "{label}" {{\n  source  = "{source or f"acme/{label}/aws"}"\n  version = "{version}"\n}}\n'


def bump(stopbox, label="db", settings=None, more=None, to="2.0.0"):
    """Renovate's pull request for a module with no recipe, in the root module `app`."""
    repo = create_repo(stopbox.sandbox, (), settings, {"app/main.tf": call(label, "1.0.0"), **(more or {})})
    return repo.open_pull("renovate/bump", {"app/main.tf": call(label, to)})


def real(recording, name, directory="envs/prod"):
    """A recording with a real public module: the files of a side, or the text of a plan."""
    path = ROOT / "tests/recipes/recordings" / recording / name
    return {f"{directory}/{one.name}": one.read_text() for one in path.iterdir()} if path.is_dir() else path.read_text()


def eks_upgrade(stopbox):
    """`module.eks` and `module.karpenter` in one root module."""
    repo = create_repo(stopbox.sandbox, (), more=real("eks-20-to-21", "before"))
    return repo.open_pull("eks", real("eks-20-to-21", "after"))


def caller(directory, source="../../modules/w"):
    """A root module that calls the shared wrapper."""
    files = code("before", [directory], "nested")
    return {path: text.replace("./wrapper", source) for path, text in files.items() if "/wrapper/" not in path}


def wrapper(side):
    files = code(side, ["x"], "nested")
    return {path.replace("x/wrapper", "modules/w"): text for path, text in files.items() if "/wrapper/" in path}


def applied_and_merged(stopbox, pull, directory, text=GOOD, workspace="default"):
    post_plan(pull, directory, text=text, workspace=workspace)
    post_apply(pull, directory, workspace=workspace)
    assert stopbox.check(pull) == "success"
    pull.merge()
    stopbox.settle()
    return pull
