"""`stopbox health`: the recipe's checks after an apply, with the credentials of the team's CI."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.suggestions import suggestion
from bot.ci.deadline import Deadline
from bot.ci.validation import MAX_TEXT
from bot.cli.ci_step import CiStep, deliver, timeout_option, workspace_options
from bot.cli.output import say
from bot.health.aws import Aws
from bot.health.model import HealthReading, Subject
from bot.health.resources import read_resources
from bot.health.subjects import CheckedCall, calls_in_code, find_subjects
from bot.health.watching import watch
from bot.recipes.book import RecipeBook
from bot.recipes.loading import built_in, from_tree
from bot.recipes.recipe import Recipe
from bot.terraform.address import parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.plans.refusals import MAX_BYTES
from bot.terraform.tree import DiskTree

_UPLOAD_SECONDS = 120
_NOTHING_TO_CHECK = (
    "nothing to check: no call here has a recipe with health checks, or the file shows none of their resources"
)


@click.command("health")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True), required=False)
@click.option("--recipe", metavar="ID", help="Use only this recipe's checks.")
@click.option("--module", "modules", metavar="ADDRESS", multiple=True, help="The recipe's call, if not in this code.")
@click.option("--ecs-service", metavar="CLUSTER/NAME", multiple=True, help="Check this service too.")
@click.option("--autoscaling-group", metavar="NAME", multiple=True, help="Check this group too.")
@click.option("--eks-cluster", metavar="NAME", multiple=True, help="Check this cluster and its node groups too.")
@click.option("--region", help="The AWS region, where FILE does not say.")
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%dT%H:%M:%S%z"]),
    metavar="TIME",
    help="When the apply began, as in 2030-01-02T15:04:05Z. By default, an hour ago.",
)
@timeout_option("everything to be healthy")
@click.option("--upload", is_flag=True, help="Send the result to the server.")
@workspace_options
def command(
    file: str | None,
    recipe: str | None,
    modules: tuple[str, ...],
    ecs_service: tuple[str, ...],
    autoscaling_group: tuple[str, ...],
    eks_cluster: tuple[str, ...],
    region: str | None,
    since: datetime | None,
    timeout: float,
    upload: bool,
    **options: Any,
) -> None:
    """Run the recipe's checks after an apply, and exit 1 unless all is healthy.

    FILE is the output of `terraform show -json`, which says what this workspace really has.
    """
    step = CiStep.from_options(options)
    path = Path(file) if file and file != "-" else None
    subjects = list(_named_subjects(ecs_service, autoscaling_group, eks_cluster))
    if file:
        subjects = [*_shown_subjects(file, _calls(step, path, recipe, modules)), *subjects]
    elif recipe or modules or not subjects:
        raise click.UsageError("Give the output of `terraform show -json` as FILE, or name what to check.")
    # A wrong call must show before the long wait, not after it.
    report = _reporter(step, path) if upload else None
    if not subjects:
        say(_NOTHING_TO_CHECK)
        raise SystemExit(1)

    subjects = [replace(subject, since=since) for subject in subjects]
    deadline = Deadline(timeout)
    readings = watch(Aws(region), subjects, deadline.attempts(), lambda line: say(f"  {line}", err=True))
    _print(readings, deadline.spent)
    recorded = report is None or report(readings)
    if not (recorded and all(reading.healthy for reading in readings)):
        raise SystemExit(1)


def _named_subjects(services: Sequence[str], groups: Sequence[str], clusters: Sequence[str]) -> Iterator[Subject]:
    for service in services:
        cluster, _, name = service.partition("/")
        if not (cluster and name):
            raise click.BadParameter("write it as CLUSTER/NAME", param_hint="--ecs-service")
        yield Subject("ecs-services", name, cluster)
    yield from (Subject("autoscaling-groups", name) for name in groups)
    yield from (Subject("eks-cluster", name) for name in clusters)


def _shown_subjects(file: str, calls: Sequence[CheckedCall]) -> list[Subject]:
    with click.open_file(file, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    return find_subjects(read_resources(data, "standard input" if file == "-" else file), calls)


def _calls(step: CiStep, file: Path | None, recipe_id: str | None, modules: Sequence[str]) -> list[CheckedCall]:
    root = step.root_module(file).resolve()
    top = step.top if step.top and root.is_relative_to(step.top) else root
    tree = DiskTree(top)
    book = built_in().with_recipes(from_tree(tree))
    only = _recipe(book, recipe_id) if recipe_id else None
    if not modules:
        return calls_in_code(Configuration(tree), root.relative_to(top).as_posix(), book, only)
    if only is None:
        raise click.UsageError("--module needs --recipe.")
    return [CheckedCall(_labels(address), only.health) for address in modules]


def _recipe(book: RecipeBook, recipe_id: str) -> Recipe:
    if recipe := book.get(recipe_id):
        return recipe
    raise InputError(f"there is no recipe `{recipe_id}`. {suggestion(recipe_id, [recipe.id for recipe in book])}")


def _labels(address: str) -> tuple[str, ...]:
    if not address.startswith("module.") or parse_address(address).type:
        raise click.BadParameter("write it as module.LABEL", param_hint="--module")
    return parse_address(address).labels


def _print(readings: Sequence[HealthReading], seconds: float) -> None:
    for reading in readings:
        say(str(reading))
        for quote in reading.quotes:
            say(f"  AWS says: {quote}")
    failing = sum(not reading.healthy for reading in readings)
    if failing:
        say(f"not healthy: {failing} of {len(readings)} after {seconds:.0f} s")
    else:
        say(f"healthy: {len(readings)} of {len(readings)}")


def _reporter(step: CiStep, file: Path | None) -> Callable[[Sequence[HealthReading]], bool]:
    client, blank = step.client(), step.upload(kind="health", target=step.target(file))

    def report(readings: Sequence[HealthReading]) -> bool:
        failing = [reading for reading in readings if not reading.healthy]
        detail = ". ".join(map(str, failing or readings))[:MAX_TEXT]
        return deliver(client, [replace(blank, ok=not failing, detail=detail)], _UPLOAD_SECONDS)

    return report
