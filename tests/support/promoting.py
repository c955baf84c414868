"""A repository with three environments that call one module."""

from tests.support.guide import create_repo, post_apply, post_plan
from tests.support.team import DB, call, plan

ORDER = "promote: [dev/*, stage/*, prod/*]\n"
DEV, STAGE, PROD = ENVIRONMENTS = ("dev/app", "stage/app", "prod/app")
UPDATE = plan(("~", DB))


def at(version, *directories):
    return {f"{directory}/main.tf": call("db", version) for directory in directories}


def environments(stopbox, files=None, settings=ORDER):
    return create_repo(stopbox.sandbox, (), settings, files or at("1.0.0", *ENVIRONMENTS))


def merged(stopbox, pull, *directories, text=UPDATE):
    for directory in directories:
        post_plan(pull, directory, text=text)
    assert stopbox.check(pull) == "success", pull.check().title
    pull.merge()
    stopbox.settle()
    return pull


def applied(stopbox, pull, directory, text=UPDATE):
    post_apply(merged(stopbox, pull, directory, text=text), directory)
    stopbox.settle()
    return pull
