import pytest

from bot.basics.errors import InputError
from bot.changes.detect import Detection, detect
from bot.changes.excluding import excluding
from bot.policy.model import Policy
from bot.recipes.loading import built_in
from tests.support.code import configuration, module_block

GIT = "git::https://example.com/acme/net.git?ref="
A, B = "a" * 40, "b" * 40
ENCRYPTED = b"\0GITCRYPT\0\xfe\x01"


def changes(before, edits):
    after = {path: text for path, text in (before | edits).items() if text is not None}
    return detect(configuration(before), configuration(after), built_in())


def registry(version, source="acme/net/aws"):
    return {"main.tf": module_block("m", source, *([f'version = "{version}"'] if version else []))}


def git(ref, comment="", source=GIT):
    return {"main.tf": f'module "m" {{\n  source = "{source}{ref}" {comment}\n}}\n'}


def unit(ref, more=""):
    return f'terraform {{\n  source = "{GIT}{ref}"\n}}\n{more}\n'


@pytest.mark.parametrize(
    ("before", "after", "is_major"),
    [
        (registry("1.0.0"), registry("1.9.0"), False),
        (registry("0.1.0"), registry("0.1.5"), False),
        (registry("0.1.0"), registry("0.2.0"), True),
        (registry("~> 0.1.0"), registry("~> 0.2.0"), True),
        (registry("~> 0.1.0"), registry("0.1.7"), False),
        (registry("~> 1.2"), registry("~> 1.4"), False),
        (registry("1.2.0"), registry(">= 1.2, < 2"), False),
        (registry(">= 1.2"), registry("1.5.0"), False),
        (registry(">= 1.2, < 3"), registry("2.0.0"), True),
        (registry("~> 1.2"), registry("~> 1"), True),
        (registry("~> 1.2"), registry(">= 1.2, < 3"), True),
        (registry("1.0.0"), registry(None), True),
        (registry(None), registry("1.0.0"), True),
        (git("v1.0.0"), git("v1.1.0"), False),
        (git("v1.0.0"), git("main"), True),
        (git("main"), git("next"), True),
        (git(A), git(B), True),
        (git(A, "# v1.0.0"), git(B, "// frozen: 1.1.0"), False),
        (git("v1.0.0"), git(B, "# v1.0.1"), False),
        (git(A, "# v1.0.0"), git(B, "# v2.0.0"), True),
        (git(A, "# v1.0.0"), git(B, "# v1.0.0"), True),
    ],
)
def test_how_large_a_bump_is(before, after, is_major):
    assert [bump.is_major for bump in changes(before, after).without_recipe] == [is_major]


EKS = "terraform-aws-modules/eks/aws"
EKS_GIT = "git::https://github.com/terraform-aws-modules/terraform-aws-eks.git?ref="


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (registry("~> 20.37", EKS), registry(">= 20", EKS)),
        (registry("~> 20.0", EKS), registry("~> 20", EKS)),
        (registry("20.37.2", EKS), registry(None, EKS)),
        (registry(">= 20, < 22", EKS), registry("21.0.0", EKS)),
        (git(A, "# v20.37.2", EKS_GIT), git(B, "# v21.0.0", EKS_GIT)),
    ],
)
def test_open_ranges_and_commits_get_their_recipe(before, after):
    assert [one.recipe.id for one in changes(before, after).migrations] == ["terraform-aws-eks-20-to-21"]


def test_to_open_a_range_downwards_is_no_revert():
    found = changes(registry("~> 21.0", EKS), registry(">= 20", EKS))
    assert (found.reverts, len(found.without_recipe)) == ((), 1)


YAML = 'yamldecode(file(find_in_parent_folders("versions.yaml")))'
COMPUTED = module_block("m", "acme/net/aws", "version = var.v") + 'variable "v" {}\n'
STACK = 'unit "db" {{\n  source = "{}"\n  path = "db"\n  values = {{ version = "@" }}\n}}\n'
TEMPLATE = {"units/db/terragrunt.hcl": unit("${values.version}")}
GENERATED = "prod/.terragrunt-stack/db"

# `@` stands for the version.
ELSEWHERE = {
    "file()": ({"u/terragrunt.hcl": unit('${trimspace(file("../release"))}'), "release": "@\r\n"}, "u"),
    "YAML": ({"u/terragrunt.hcl": unit(f"${{{YAML}.net}}"), "versions.yaml": "net: @\n"}, "u"),
    "JSON": ({"u/terragrunt.hcl": unit('${jsondecode(file("v.json")).net}'), "u/v.json": '{"net": "@"}'}, "u"),
    "YAML that an included file reads": (
        {
            "u/terragrunt.hcl": 'include { path = "../root.hcl" }',
            "root.hcl": unit("${local.all.net}", f"locals {{ all = {YAML} }}"),
            "versions.yaml": "net: @\n",
        },
        "u",
    ),
    "YAML behind read_terragrunt_config": (
        {
            "a/u/terragrunt.hcl": unit('${read_terragrunt_config("../env.hcl").locals.all.net}'),
            "a/env.hcl": f"locals {{ all = {YAML} }}",
            "versions.yaml": "net: @\n",
        },
        "a/u",
    ),
    "a stack's source": (
        {"prod/terragrunt.stack.hcl": f'unit "db" {{\n  source = "{GIT}@"\n  path = "db"\n}}\n'},
        GENERATED,
    ),
    "a stack's values": ({"prod/terragrunt.stack.hcl": STACK.format(f"{GIT}v7.0.0")}, GENERATED),
    "a stack's values, for a unit of its own": (
        TEMPLATE | {"prod/terragrunt.stack.hcl": STACK.format("../units/db")},
        GENERATED,
    ),
    "a stack in a stack": (
        TEMPLATE
        | {
            "prod/terragrunt.stack.hcl": STACK.format("../stacks/all").replace("unit ", "stack "),
            "stacks/all/terragrunt.stack.hcl": STACK.format("${get_repo_root()}/units/db").replace(
                '"@"', "values.version"
            ),
        },
        f"{GENERATED}/.terragrunt-stack/db",
    ),
    "a local": ({"main.tofu": module_block("m", f"{GIT}${{local.v}}") + 'locals { v = "@" }'}, "."),
    "YAML in a local": (
        {
            "a/main.tf": module_block("m", "acme/net/aws", "version = local.v.net")
            + 'locals { v = yamldecode(file("${path.module}/../v.yml")) }',
            "v.yml": "net: @\n",
        },
        "a",
    ),
    "a variable file that is passed": ({"a/main.tf": COMPUTED, "a/envs/prod.tfvars": 'v = "@"'}, "a"),
    "a caller": ({"w/main.tf": COMPUTED, "a/main.tf": module_block("w", "../w", 'v = "@"')}, "w"),
}


@pytest.mark.parametrize(("files", "directory"), ELSEWHERE.values(), ids=ELSEWHERE)
def test_a_version_is_seen_wherever_it_is_written(files, directory):
    before, minor, major = (
        {path: text.replace("@", to) for path, text in files.items()} for to in ("v1.0.0", "v1.1.0", "v2.0.0")
    )
    found = [bump for after in (minor, major) for bump in changes(before, after).without_recipe]
    assert [(bump.new.directory, bump.is_major) for bump in found] == [(directory, False), (directory, True)]
    assert changes(before, {path: f"{text}\n" for path, text in before.items()}).without_recipe == ()


def test_a_source_that_cannot_be_worked_out_is_a_bump_only_when_its_parts_change():
    common = 'locals {{\n  ref = "${{get_env("TRACK")}}-{}"\n  size = {}\n}}\n'
    include = 'include "root" {\n  path = "../root.hcl"\n  expose = true\n}'
    before = {"u/terragrunt.hcl": unit("${include.root.locals.ref}", include), "root.hcl": common.format("v1", 1)}
    same, bumped = (changes(before, {"root.hcl": common.format(*values)}) for values in (("v1", 2), ("v2", 1)))
    assert (same.without_recipe, [call.directory for call in same.unresolved]) == ((), ["u"])
    assert (bumped.unresolved, [bump.is_major for bump in bumped.without_recipe]) == ((), [True])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (git(A, "# v1.0.0"), git(A, "# v1.0.1")),
        (registry(">=1.0,<2"), registry(">= 1.0, < 2.0")),
        (registry("1.0.0"), registry("= 1.0.0", "registry.terraform.io/acme/net/aws")),
        (
            {"a/terragrunt.hcl": unit("v1.0.0")},
            {"a/terragrunt.hcl": None, "b/terragrunt.hcl": unit("v2.0.0").replace("net", "db")},
        ),
    ],
)
def test_these_are_no_bump(before, after):
    assert changes(before, after) == Detection()


SOUND = module_block("m", "acme/net/aws", 'version = "1.0.0"', 'zones = ["a"]')


@pytest.mark.parametrize(
    "broken",
    [SOUND + "{", SOUND.replace('"a"]', '"a"'), SOUND.replace('1.0.0"', "1.0.0"), SOUND.rstrip("}\n"), SOUND + SOUND],
)
def test_code_that_is_broken_before_the_change_can_be_mended_and_hides_no_bump(broken):
    assert changes({"main.tf": broken}, {"main.tf": SOUND}) == Detection()
    assert changes({"main.tf": broken}, {"main.tf": None}) == Detection()
    assert len(changes({"main.tf": broken}, {"main.tf": SOUND.replace("1.0.0", "2.0.0")}).without_recipe) == 1


def test_an_encrypted_file_stops_nothing_and_is_named_when_it_changes():
    before = registry("1.0.0") | {"secrets.tf": ENCRYPTED, "terraform.tfvars": ENCRYPTED}
    bump = changes(before, registry("2.0.0") | {"terraform.tfvars": ENCRYPTED + b"x"})
    assert (len(bump.without_recipe), bump.unread) == (1, ())
    assert changes(before, {"secrets.tf": ENCRYPTED + b"x"}) == Detection(unread=("secrets.tf",))


def test_resources_in_a_file_that_becomes_encrypted_are_not_deleted():
    assert not changes({"a.tf": 'resource "aws_s3_bucket" "a" {}\n'}, {"a.tf": ENCRYPTED}).deleted_resources


@pytest.mark.parametrize("before", [{}, {"terraform.tfvars": "a = 1\n"}])
def test_to_break_a_variable_file_is_an_error(before):
    with pytest.raises(InputError, match=r"terraform\.tfvars:\d: is not valid HCL"):
        changes(registry("1.0.0") | before, registry("1.0.1") | {"terraform.tfvars": "a = [\n"})


def test_templates_are_not_read():
    paths = ("{{cookiecutter.name}}/main.tf", "templates/service/main.tf")
    before, after = (configuration(dict.fromkeys(paths, f"{{% if {flag} %}}")) for flag in "ab")
    policy = Policy(exclude=("./templates/",))
    assert detect(excluding(before, policy), excluding(after, policy), built_in()) == Detection()
    with pytest.raises(InputError, match="templates/service"):
        detect(before, after, built_in())
