import pytest

from bot.changes.recognising import detect_reading
from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from bot.terraform.packages import Package, Unread
from bot.verdict.judge import judge
from tests.support.fixing import Fixed
from tests.support.judging import change, context_of, plan_of
from tests.support.migrating import migrated, widget_recipe
from tests.support.small_modules import block, code, queue, variable

RECIPE = widget_recipe("""
    inputs: [rename: {a: b}]
    plan:
      stop_box: [aws_iam_role]
      exceptions: [{when: {old: a, set: true}, destroys: [aws_iam_role.spare], why: It was never used.}]
      expected: [{address: aws_iam_policy.old, action: destroy}]
    submodules:
      modules/part: {becomes: modules/piece, inputs: [rename: {a: b}]}
""")
BOOK = RecipeBook([RECIPE])
UPSTREAM, FORK = (f"git::https://git.example/{owner}/terraform-aws-widget.git" for owner in ("acme", "ours"))
OLD, NEW = "a" * 40, "b" * 40
TAGS = {OLD: "1.4.0", NEW: "2.1.0"}
WIDGET = {"1.4.0": variable("a") + queue("name = var.a"), "2.1.0": variable("b") + queue("name = var.b")}
UNRELATED = dict.fromkeys(WIDGET, variable("size"))


def call(source, ref, line='a = "x"', comment=""):
    return block('module "w"', f'source = "{source}?ref={ref}"{comment}', line)


def detected(old, new, modules=None):
    """The migrations with a recipe, and what was fetched."""
    asked = []

    def fetch(request):
        asked.append(request.source.ref)
        version = request.source.version or TAGS.get(request.source.ref)
        return Package(code(modules[version]), ".", version) if modules and version else Unread("there is no access")

    return detect_reading(code(old), code(new), BOOK, fetch, published=False)[1].migrations, asked


def test_a_commit_with_its_version_in_a_comment_needs_no_fetch():
    (found,), asked = detected(call(UPSTREAM, OLD, comment=" # v1.4.0"), call(UPSTREAM, NEW, comment=" # v2.1.0"))
    assert (found.recipe, asked) == (RECIPE, [])


@pytest.mark.parametrize(("source", "id"), [(UPSTREAM, "widget-1-to-2"), (FORK, "widget-1-to-2-for-ours-git")])
def test_a_commit_counts_as_the_tag_that_names_it(source, id):
    assert [one.recipe.id for one in detected(call(source, OLD), call(source, NEW), WIDGET)[0]] == [id]


@pytest.mark.parametrize(("new", "modules"), [("c" * 40, WIDGET), (NEW, None)])
def test_a_commit_that_no_tag_is_known_to_name_has_no_recipe(new, modules):
    assert detected(call(UPSTREAM, OLD), call(UPSTREAM, new), modules)[0] == ()


def test_a_bumped_commit_becomes_a_tag_and_its_comment_follows():
    outcome = migrated(call(UPSTREAM, OLD, comment=" # v1.4.0"), BOOK)
    assert f'"{UPSTREAM}?ref=v2.3.0" # v2.3.0' in outcome.text
    assert "pinned a commit" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (FORK.replace("widget", "widget-v2"), OLD, NEW),
        (FORK.replace("terraform", "my-terraform"), "v1.4.0", "v2.1.0"),
        (FORK, "v3.0.0", "v4.0.0"),
        (FORK, "v1.3.0", "v1.4.0"),
    ],
)
def test_a_similar_name_or_other_versions_are_neither_fitted_nor_fetched(source, old, new):
    assert detected(call(source, old), call(source, new), WIDGET) == ((), [])


def test_a_namesake_with_other_inputs_is_no_fork():
    assert detected(call(FORK, "v1.4.0"), call(FORK, "v2.1.0"), UNRELATED)[0] == ()


@pytest.mark.parametrize("modules", [WIDGET, None])
def test_a_fork_is_said_to_be_one_and_is_excused_no_loss(modules):
    (found,), _ = detected(call(FORK, "v1.4.0"), call(FORK, "v2.1.0"), modules)
    assert ("by its name alone" in found.recipe.unknowns[0]) == (modules is None)
    assert parse_recipe(found.recipe.text, "kept").plan == found.recipe.plan

    def verdicts(source, recipe):
        context = context_of(call(source, "v1.4.0"), call(source, "v2.1.0", 'b = "x"'), recipe=recipe.text)
        addresses = ("module.w.aws_iam_role.spare", "module.w.aws_iam_policy.old")
        return [judge(plan_of(change("-", address)), context).verdict for address in addresses]

    assert (verdicts(UPSTREAM, RECIPE), verdicts(FORK, found.recipe)) == (["pass", "pass"], ["stop", "unexpected"])


def test_the_fix_of_a_fork_keeps_its_source():
    modules = {
        "terraform-aws-widget 1.4.0": {"modules/part/main.tf": WIDGET["1.4.0"]},
        "terraform-aws-widget 2.1.0": {"modules/piece/main.tf": WIDGET["2.1.0"]},
    }
    part = f"{FORK}//modules/part"
    fixed = Fixed(call(part, "v1.4.0"), call(part, "v2.1.0"), modules, recipes=[RECIPE])
    assert fixed.text == f'module "w" {{ source = "{FORK}//modules/piece?ref=v2.1.0" b = "x" }}'
    assert [one.recipe.id for one in fixed.fix.rewrite.calls] == ["widget-1-to-2-for-ours-git//modules/part"]


@pytest.mark.parametrize(("folder", "becomes"), [("", ""), ("//modules/part", "//modules/piece")])
def test_a_fork_is_bumped_only_by_a_recipe_that_a_person_names(folder, becomes):
    before = call(FORK + folder, "v1.4.0")
    assert migrated(before, BOOK).text == before
    assert f'"{FORK}{becomes}?ref=v2.3.0"' in migrated(before, BOOK, only=RECIPE).text


def test_a_fork_in_a_registry_keeps_its_namespace():
    before = block('module "w"', 'source = "registry.example/ours/widget/aws"', 'version = "1.4.0"', "a = 1")
    assert " ".join(migrated(before, BOOK, only=RECIPE).text.split()) == (
        'module "w" { source = "registry.example/ours/widget/aws" version = "2.3.0" b = 1 }'
    )
