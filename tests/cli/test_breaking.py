import json
import subprocess
import sys

import pytest

from tests.support import forecasts
from tests.support.applying import Machine, write
from tests.support.ci_job import commit, git, stopbox
from tests.support.registry import Registry

FIRST, RENAMED = (forecasts.files_of(one)["main.tf"] for one in ("1.0.0", forecasts.RENAMES))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def report(*arguments, **options):
    return json.loads(stopbox("breaking", "--json", *arguments, **options).stdout)


def test_it_lists_breaks_with_their_places_and_lets_a_declared_major_through(here):
    write(here, {"db-1.4.0/main.tf": FIRST, "new/main.tf": RENAMED.replace("burst", "peak")})

    result = stopbox("breaking", "db-1.4.0", "new")

    assert (result.exit_code, result.stdout.splitlines()) == (
        1,
        [
            "The module",
            "  main.tf:4: `limits.burst` is no longer read, and Terraform drops the old key in silence.",
            "  main.tf:9: `terraform_data.store` is now `terraform_data.this`, and with no `moved` block it is "
            "destroyed. `--write` adds the block.",
            "",
            "2 changes break callers. This calls for a major release: 2.0.0.",
        ],
    )
    assert [stopbox("breaking", "db-1.4.0", "new", "--declared", one).exit_code for one in ("minor", "major")] == [1, 0]


def test_a_git_ref_takes_the_other_sides_folder_and_what_that_calls(here):
    git(here, "init")
    shared = {"shared/main.tf": 'resource "terraform_data" "shared" {}\n'}
    call = 'module "shared" {\n  source = "../shared"\n}\n'
    commit(here, {"db/main.tf": FIRST + call, "other/main.tf": FIRST, **shared})
    git(here, "tag", "db/v0.3.1")
    commit(here, {"db/main.tf": RENAMED + call, "other/main.tf": None})

    for sides in (("db/v0.3.1", "db"), ("db/v0.3.1:db", "HEAD")):
        found = report(*sides)
        assert [(one["kind"], one["file"]) for one in found["breaks"]] == [("moved-block-missing", "main.tf")]
        assert found["next_version"] == "0.4.0"
    assert report("db/v0.3.1", "db", "--write")["written"] == ["moved.tf"]
    assert [one["kind"] for one in report("db/v0.3.1", ".")["breaks"]] == ["module-gone"]


def test_a_published_version_is_fetched(here):
    with Registry() as registry:
        forecasts.publish(registry)
        found = report("acme/db/aws@1.0.0", f"acme/db/aws@{forecasts.SAME}", env=registry.environment)
    assert (found["breaks"], found["next_version"]) == ([], "1.1.0")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("v9", "old"), "Nor is it a git ref"),
        (("old", "broken"), "In the new module: main.tf:1"),
        (("old", "old", "--old-version", "x"), "is not a version"),
    ],
)
def test_bad_input_exits_2(here, arguments, words):
    write(here, {"old/main.tf": FIRST, "broken/main.tf": "resource {{\n"})
    result = stopbox("breaking", *arguments)
    assert (result.exit_code, words in result.output) == (2, True), result.output


def test_writing_keeps_line_ends_and_a_second_run_changes_nothing(here):
    write(here, {"old/main.tf": FIRST, "new/main.tf": RENAMED.replace("\n", "\r\n")})
    assert stopbox("breaking", "old", "new", "--write").exit_code == 0
    written = (here / "new/moved.tf").read_bytes()
    assert written.count(b"\r\n") == written.count(b"\n") == 5
    assert (report("old", "new", "--write")["written"], (here / "new/moved.tf").read_bytes()) == ([], written)


@pytest.mark.stack
def test_it_loads_none_of_the_servers_libraries():
    script = (
        "import sys, bot.cli.breaking; print({'sqlalchemy', 'github', 'flask', 'rich', 'jinja2'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "set()\n"
    )


@pytest.mark.stack
def test_terraform_only_moves_what_any_caller_has(here):
    def module(one, many, label, switch=""):
        return f"""
            variable "names" {{ type = set(string) }}
            resource "terraform_data" "{one}" {{
              {switch}
              triggers_replace = length(var.names)
            }}
            resource "terraform_data" "{many}" {{
              for_each = var.names
              input    = each.key
            }}
            module "{label}" {{
              source   = "./modules/part"
              for_each = var.names
              name     = each.key
            }}"""

    callers = """
        module "one" {
          source = "../module"
          names  = ["a", "b"]
        }
        module "many" {
          source   = "../module"
          for_each = toset(["x", "y"])
          names    = [each.key]
        }"""
    old = {"main.tf": module("total", "item", "part"), "modules/part/main.tf": FIRST}
    for folder in ("old", "module"):
        write(here / folder, old)
    write(here, {"root/main.tf": callers})
    machine = Machine(here)
    machine.run(here / "root", "terraform init && terraform apply -auto-approve")
    new = module("sum", "items", "parts", "count = length(var.names) >= 0 ? 1 : 0")
    write(here / "module", {"main.tf": new, "modules/part/main.tf": FIRST})

    assert stopbox("breaking", "old", "module", "--write").exit_code == 0

    plan = machine.json(here / "root", "terraform get >&2 && terraform plan -out=p >&2 && terraform show -json p")
    assert [(one["change"]["actions"], "previous_address" in one) for one in plan["resource_changes"]] == [
        (["no-op"], True)
    ] * 15
