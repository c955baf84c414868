"""The guide's migration as a team lives it: a repository, its pull request, and what Atlantis posts."""

from tests.support.places import LAB

WORKSPACES = ("envs/prod", "envs/staging")
NO_CHANGES = "No changes. Your infrastructure matches the configuration.\n"
APPLIED = "Apply complete! Resources: 7 added, 5 changed, 7 destroyed.\n"


def recorded(scenario, name="plan.txt"):
    return (LAB / "plans" / scenario / name).read_text()


def code(side, directories=WORKSPACES, scenario="guide-example"):
    """A scenario's `before` or `after`, once in each directory."""
    folder = LAB / "plans" / scenario / side
    files = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    return {f"{directory}/{name}": text for directory in directories for name, text in files.items()}


def source_swapped(directories=WORKSPACES):
    swapped = recorded("guide-example", "before/main.tf").replace("sensor-1.0.0", "runtime-1.5.1")
    return {f"{directory}/main.tf": swapped.replace("ecs-sensor", "ecs-runtime") for directory in directories}


def create_repo(sandbox, directories=WORKSPACES, settings=None, more=None, path="acme/infra", scenario="guide-example"):
    files = {"README.md": "# Infrastructure\n", **code("before", directories, scenario), **(more or {})}
    if settings is not None:
        files[".stopbox.yml"] = settings
    repo = sandbox.world.create_repo(path, files)
    repo.protect()
    return repo


def open_migration(repo, directories=WORKSPACES, scenario="guide-example", **options):
    return repo.open_pull("migrate", code("after", directories, scenario), **options)


def atlantis(command, directory, output, workspace="default"):
    return f"Ran {command} for dir: `{directory}` workspace: `{workspace}`\n\n```diff\n{output}\n```\n"


def post_plan(pull, directory, scenario="guide-example", *, text=None, by="atlantis", workspace="default"):
    return pull.comment(atlantis("Plan", directory, text or recorded(scenario), workspace), by=by)


def post_apply(pull, directory, text=APPLIED, workspace="default"):
    return pull.comment(atlantis("Apply", directory, text, workspace), by="atlantis")


def merged_migration(stopbox, repo, directories=WORKSPACES, method="merge"):
    """Planned everywhere and merged, but applied nowhere."""
    pull = open_migration(repo, directories)
    for directory in directories:
        post_plan(pull, directory)
    assert stopbox.check(pull) == "success"
    pull.merge(method)
    stopbox.settle()
    return pull
