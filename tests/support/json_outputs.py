"""Real runs of every command that has `--json`, chosen so that each list and object in the output has content."""

import json

from tests.support import campaigning
from tests.support.ci_job import stopbox
from tests.support.code import module_block
from tests.support.forecasts import LIMITS, db, publish, written
from tests.support.guide import APPLIED, create_repo, open_migration, post_plan, recorded
from tests.support.installation import installed
from tests.support.places import LAB
from tests.support.registry import Registry

_PROD = ("envs/prod",)


def json_outputs(folder):
    """Pairs of a command and what it printed."""
    for command, result in (*_offline(), *_with_a_registry(folder), *_with_a_forge(folder)):
        yield command, json.loads(result.stdout)


def _run(command, *arguments, **options):
    return command, stopbox(*command.split(), *arguments, "--json", **options)


def _offline():
    stop, modules = LAB / "plans" / "log-group-dropped", LAB / "modules"
    yield _run("read", "-", stdin=recorded("guide-example") + APPLIED)
    yield _run("verify", stop / "plan.txt", "--before", stop / "before", "--after", stop / "after")
    yield _run("migrate", stop / "before")
    yield _run("recipe list")
    yield _run("recipe check", "upwind-ecs-fargate-to-runtime")
    yield _run("recipe draft", modules / "aws-ecs-sensor", modules / "aws-ecs-runtime")
    yield _run("breaking", modules / "aws-ecs-sensor", modules / "aws-ecs-runtime", "--offline")


def _with_a_registry(folder):
    unread = module_block("other", "s3::https://127.0.0.1/VERSION.zip")
    sides = [{"main.tf": db(version, LIMITS) + unread.replace("VERSION", version)} for version in ("1.0.0", "2.0.0")]
    with Registry() as registry:
        publish(registry)
        _, before, _, after = written(folder, *sides)
        yield _run("forecast", "--before", before, "--after", after, env=registry.environment)
        yield _run("migrate", after, "--before", before, env=registry.environment)


def _with_a_forge(folder):
    with installed("github", folder, auth="token") as installation:
        sandbox = installation.sandbox
        env = {**sandbox.face.settings(), "STOPBOX_DATABASE_URL": str(installation.store.database.url)}
        repo = create_repo(sandbox, _PROD)
        yield "campaign", campaigning.run(installation, "campaign", campaigning.RECIPE, "--org", "acme", "--json")

        pull = open_migration(repo, _PROD)
        post_plan(pull, "envs/prod", "log-group-dropped")
        installation.settle()
        yield _run("status", env=env)
        yield _run("doctor", repo.path, env=env)
        yield _run("doctor", "acme", env=env)
        stopbox("token", "create", repo.path, env=env)
        yield _run("token list", env=env)

        urls = [f"{sandbox.url}/{repo.path}/pull/{number}" for number in (pull.number, 99)]
        post_plan(pull, "envs/unknown")
        yield _run("explain", *urls, env=env)
        pull.comment("/stopbox waive the logs are archived", by="maintainer")
        yield _run("explain", urls[0], env=env)
