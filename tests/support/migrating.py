"""Small recipes and callers, for tests of translation."""

from textwrap import dedent, indent

from bot.changes.detect import detect
from bot.editing.choose import calls_to_finish, calls_to_migrate
from bot.editing.rewrite import rewrite
from bot.recipes.book import RecipeBook
from bot.recipes.loading import built_in, parse_recipe
from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree
from bot.verdict.inputs import call_findings
from bot.workspaces.workspace import Workspace

SENSOR = "https://get.upwind.io/terraform/modules/aws-ecs-sensor/aws-ecs-sensor-1.0.0.tar.gz"
RUNTIME = "https://get.upwind.io/terraform/modules/aws-ecs-runtime/aws-ecs-runtime-1.5.1.tar.gz"


def widget_recipe(rules="", major=1):
    """A recipe for acme/widget/aws, from one major version to the next."""
    head = f"""
        id: widget-{major}-to-{major + 1}
        old: {{registry: acme/widget/aws, git: acme/terraform-aws-widget, versions: "~> {major}.0"}}
        new: {{version: {major + 1}.3.0}}
    """
    return parse_recipe(dedent(head).lstrip() + dedent(rules), "widget.yml")


def widget_book(rules=""):
    return RecipeBook([widget_recipe(rules)])


def widget(body="", version="1.0.0", source="acme/widget/aws"):
    return _block("w", f'source  = "{source}"\nversion = "{version}"', body)


def upwind(body, source=SENSOR, label="upwind"):
    return _block(label, f'source = "{source}"', body)


def config(files):
    return Configuration(MemoryTree(files if isinstance(files, dict) else {"main.tf": files}))


class Outcome:
    def __init__(self, files, result):
        self.result = result
        self.files = {**(files if isinstance(files, dict) else {"main.tf": files})}
        self.files.update({path: content.decode() for path, content in result.files.items()})
        self.text = self.files.get("main.tf")
        self.problems = [problem for call in result.calls for problem in call.problems]
        self.warnings = [warning for call in result.calls for warning in call.warnings]

    def moves(self, directory="."):
        return [(block.source, block.target) for block in config(self.files).module(directory).moved]


def rewritten(files, book=None, **options):
    code = config(files)
    return rewrite(code, calls_to_migrate(code, book or built_in(), **options))


def migrated(files, book=None, **options):
    """Also holds that a second run changes nothing."""
    outcome = Outcome(files, rewritten(files, book, **options))
    assert rewritten(outcome.files, book, **options).files == {}
    return outcome


def fixed(old, new, book=None, keys=None):
    before, after = config(old), config(new)
    migrations = detect(before, after, book or built_in()).migrations
    return Outcome(new, rewrite(after, calls_to_finish(migrations, before, after, keys)))


def findings(old, new, book=None, workspace=None):
    before, after = config(old), config(new)
    (migration,) = detect(before, after, book or built_in()).migrations
    return call_findings(migration, before, after, workspace or Workspace("."))


def differences(old, new, book=None, workspace=None):
    return {(finding.action, *finding.attributes) for finding in findings(old, new, book, workspace)}


def _block(label, head, body):
    lines = "\n\n".join(filter(None, (head, dedent(body).strip("\n").rstrip())))
    return f'module "{label}" {{\n{indent(lines, "  ")}\n}}\n'
