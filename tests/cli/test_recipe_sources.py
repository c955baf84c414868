"""`recipe draft` and `recipe check` on `SOURCE@VERSION`, and on sub-modules."""

import subprocess

import pytest

from bot.recipes.loading import parse_recipe
from tests.support.ci_job import stopbox
from tests.support.drafting import resource, variable
from tests.support.registry import Registry

NAME = "acme/access/aws"


def module(type, name):
    return variable(name) + resource(f"{type}.this", name=f"var.{name}")


VERSIONS = {
    "1.0.0": {
        "modules/user/main.tf": module("acme_user", "user_name"),
        "modules/old-role/main.tf": module("acme_role", "role_name"),
    },
    "2.0.0": {"modules/user/main.tf": module("acme_user", "name"), "modules/role/main.tf": module("acme_role", "name")},
}
USERS = f"{NAME}//modules/user@1.0.0", f"{NAME}//modules/user@v2.0.0"
ROLES = f"{NAME}//modules/old-role@1.0.0", f"{NAME}//modules/role@2.0.0"
WHOLE = f"{NAME}@1.0.0", f"{NAME}@2.0.0"


@pytest.fixture(scope="module")
def registry():
    with Registry() as started:
        for version, files in VERSIONS.items():
            started.publish(NAME, version, files)
        yield started


@pytest.fixture
def run(registry, tmp_path):
    environment = {**registry.environment, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return lambda *arguments: stopbox(*arguments, env=environment)


@pytest.fixture
def drafted(run, tmp_path):
    def draft(*arguments):
        (tmp_path / "draft.yml").write_text(run("recipe", "draft", *arguments).stdout)
        return parse_recipe((tmp_path / "draft.yml").read_text(), "draft.yml")

    return draft


@pytest.fixture
def check(run, tmp_path):
    return lambda old, new: run("recipe", "check", tmp_path / "draft.yml", "--old", old, "--new", new)


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def test_a_sub_module_is_drafted_from_its_registry(drafted, check):
    recipe = drafted(*USERS)
    assert (recipe.id, recipe.old.registry, recipe.old.subdir) == ("access-user-1-to-2", NAME, "modules/user")
    assert (recipe.new.version, recipe.inputs[0].rename) == ("2.0.0", {"user_name": "name"})
    assert [check(*pair).exit_code for pair in (USERS, WHOLE, ROLES)] == [0, 0, 1]


def test_a_renamed_sub_module_is_named_and_its_draft_finishes_a_bare_bump(run, drafted, tmp_path):
    gone = run("recipe", "draft", ROLES[0], f"{NAME}//modules/old-role@2.0.0")
    assert (gone.exit_code, "`modules/role`" in gone.stderr) == (2, True)
    assert "UNSURE: The new module has no `modules/old-role`" in drafted(*WHOLE).text
    drafted(*ROLES)
    call = f'module "ci" {{\n  source = "{NAME}//modules/old-role"\n  version = "VERSION"\n  role_name = "ci"\n}}\n'
    before, after = (write(tmp_path / one, {"main.tf": call.replace("VERSION", one)}) for one in VERSIONS)
    done = run("migrate", after, "--before", before, "--recipe", tmp_path / "draft.yml", "--write")
    text = " ".join((after / "main.tf").read_text().split())
    assert (done.exit_code, '//modules/role" version = "2.0.0" name = "ci"' in text) == (0, True)


def test_check_takes_the_sub_folders_that_draft_takes(drafted, check, tmp_path):
    old, new = (write(tmp_path / version, files) for version, files in VERSIONS.items())
    roles = old / "modules/old-role", new / "modules/role"
    drafted(*roles, "--source", f"{NAME}//modules/old-role", "--new-source", f"{NAME}//modules/role")
    assert [check(*pair).exit_code for pair in (roles, (old, new), (old, roles[1]))] == [0, 0, 0]
    assert check(old, old).stdout.splitlines()[1:] == ["  The new module has no folder `modules/role`."]
    drafted(*WHOLE)
    assert [check(*pair).exit_code for pair in ((old / "modules/user", new / "modules/user"), USERS)] == [0, 0]
    assert "no input `name`" in check(old / "modules/user", old / "modules/user").stdout
    assert "no rules for `modules/old-role`" in check(*ROLES).stdout


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([f"{NAME}@3.0.0"], "has no version 3.0.0"),
        ([f"{NAME}@latest"], "is not a version"),
        ([NAME], "nor a source with one version"),
        (["no-such-folder"], "is neither a folder"),
        (["git::https://me:FAKE-token@127.0.0.1/a.git"], "git::https://127.0.0.1/a.git"),
        ([WHOLE[1], "--offline"], "--offline is set"),
    ],
)
def test_a_module_that_cannot_be_had_is_named(run, arguments, reason):
    done = run("recipe", "draft", WHOLE[0], *arguments)
    assert (done.exit_code, reason in done.stderr, "FAKE" in done.stderr) == (2, True, False)


@pytest.mark.stack
def test_a_git_tag_may_have_a_v_or_not(drafted, check, tmp_path):
    repository = tmp_path / "acme/access"
    for tag, files in zip(("v1.0.0", "2.0.0"), VERSIONS.values(), strict=True):
        write(repository, files)
        for command in ("init -q", "add .", "commit -qm release", f"tag {tag}"):
            author = ("-c", "user.name=author", "-c", "user.email=author@example.com")
            subprocess.run(["git", "-C", repository, *author, *command.split()], check=True, capture_output=True)
    source = f"git::file://{repository}//modules/user"
    recipe = drafted(f"{source}@1.0.0", f"{source}@v2.0.0")
    assert (recipe.old.versions, recipe.new.version, recipe.old.subdir) == ("~> 1.0", "2.0.0", "modules/user")
    assert recipe.inputs[0].rename == {"user_name": "name"}
    assert check(f"{source}?ref=v1.0.0", f"{source}@2.0.0").exit_code == 0
