"""A campaign's dry run with no recipe, against the first release's with a written one.

Run it in a git checkout: `python -m benchmarks.campaign`.
"""

import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from benchmarks.measuring import Command, measure_and_print, report
from bot.sandbox.github.call import Call
from bot.sandbox.github.reading import routes
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply
from bot.sandbox.server import Sandbox, start_sandbox

RELEASE = "7a0e93a"
ROOT = Path(__file__).parent.parent
QUEUES = 12
MOST_MEGABYTES = 250
RECIPE = """
id: queues-1-to-2
old: {git: modules/queues, versions: "~> 1.0"}
new: {version: 2.0.0}
inputs:
  - rename: {name: prefix, delay: delay_seconds}
moves:
  - {from: aws_sqs_queue.q0, to: aws_sqs_queue.first}
"""


@routes.on("GET", "/git/ref/heads/{branch*}")
def one_ref(call: Call, repo: Repository, branch: str) -> Reply:
    """Only the first release asks this way."""
    if branch not in repo.branches:
        raise HttpError(404, "Not Found")
    return Reply(call.show.ref(repo, branch))


def workspaces_found(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT count(*) FROM progress").fetchone()[0])


def module(name: str, delay: str, first: str) -> str:
    text = f'variable "{name}" {{}}\nvariable "{delay}" {{ default = 0 }}\nvariable "tags" {{ default = {{}} }}\n'
    for at in range(QUEUES):
        text += f"""
variable "retention_{at}" {{ default = 3600 }}
resource "aws_sqs_queue" "{f"q{at}" if at else first}" {{
  name                      = "${{var.{name}}}-{at}"
  delay_seconds             = var.{delay}
  message_retention_seconds = var.retention_{at}
  tags                      = merge(var.tags, {{ Position = "{at}" }})
}}
"""
    return text


def caller(source: str, at: int, environment: str) -> str:
    """No two have the same values, so none can borrow another's forecast."""
    return f"""module "queues" {{
  source = "{source}?ref=v1.{at % 2}.0"
  name   = "service-{at}-{environment}"
  delay  = {at + 1}
  tags   = {{ Environment = "{environment}" }}

  retention_{at % QUEUES} = {at + 60}
}}
"""


def fill(sandbox: Sandbox, repositories: int) -> str:
    """The module's source."""
    old, source = module("name", "delay", "q0"), f"git::{sandbox.url}/modules/queues.git"
    own = sandbox.world.create_repo("modules/queues", {"main.tf": old})
    own.tag("v1.0.0")
    for tag, text in {"v1.1.0": f"# Newer\n{old}", "v2.0.0": module("prefix", "delay_seconds", "first")}.items():
        own.push("main", {"main.tf": text})
        own.tag(tag)
    for at in range(repositories):
        files = {f"envs/{one}/main.tf": caller(source, at, one) for one in ("stage", "prod")}
        sandbox.world.create_repo(f"acme/service-{at:03}", files)
    return source


@click.command()
@click.option("--repositories", default=200)
@click.option("--rounds", default=1)
def main(repositories: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as temporary, start_sandbox("github") as sandbox:
        folder = Path(temporary)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        (folder / "recipes").mkdir()
        (folder / "recipes/queues.yml").write_text(RECIPE)
        source, sandbox.traffic.latency = fill(sandbox, repositories), 0.05

        def command(code: Path, target: str, **more: object) -> Command:
            settings = {**sandbox.face.settings(), "PYTHONPATH": code, "XDG_CACHE_HOME": folder, **more}
            settings["STOPBOX_DATABASE_URL"] = f"sqlite:///{folder}/{code.name}.db"
            words = [f"{name}={value}" for name, value in settings.items()]
            run = [sys.executable, "-m", "bot", "campaign", target, "--org", "acme"]
            return Command(["env", "-C", code, *words, *run])

        commands = {
            "first release": command(folder, "queues-1-to-2", STOPBOX_RECIPES_DIR=folder / "recipes"),
            "no recipe": command(ROOT, f"{source}@v2.0.0", STOPBOX_MODULE_HOSTS=sandbox.host),
        }
        baseline, cost = measure_and_print(commands, rounds).values()
        if [workspaces_found(one) for one in folder.glob("*.db")] != [2 * repositories] * 2:
            raise SystemExit("A run did not find every workspace, so its time says nothing.")
        trees = Counter(repr(call) for call in sandbox.traffic.calls if re.search("queues/git/trees", repr(call)))
    fetches = max(trees.values()) / (rounds + 1)
    click.echo(f"  {len(trees)} versions of the module, each fetched at most {fetches:g} times in a run; target 1")
    click.echo(f"  {cost.megabytes:.0f} MB; target {MOST_MEGABYTES}")
    if not report("no recipe", cost.seconds / baseline.seconds, 1.5) or fetches > 1 or cost.megabytes > MOST_MEGABYTES:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
