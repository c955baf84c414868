"""Recipes that a module publishes: whom they fit, and what one that is not trusted cannot do."""

import random

import pytest
import yaml

from bot.changes.recognising import detect_reading
from bot.editing.choose import calls_to_finish
from bot.editing.rewrite import rewrite
from bot.modules.trust import with_trust
from bot.policy.model import Policy
from bot.recipes.loading import built_in, from_tree, parse_recipe
from bot.records.findings import WORST_FIRST
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Package
from bot.terraform.sources import parse_source
from bot.terraform.tree import MemoryTree
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workspaces.workspace import Workspace
from tests.support.code import module_block
from tests.support.judging import change, plan_of

HEAD = 'id: two\nold: {versions: "~> 1.0"}\nnew: {version: 2.0.0}\n'
RENAMES = HEAD + "inputs: [{rename: {name: title}}]\n"
THREE = 'id: three\nold: {versions: "~> 2.0"}\nnew: {version: 3.0.0}\ninputs: [{rename: {title: label}}]\n'
REGISTRY = "acme/db/aws"
DB = "module.db.aws_db_instance.this"


def call(version, source=REGISTRY, label="db"):
    pin = [] if "{}" in source else [f'version = "{version}"']
    return module_block(label, source.format(version), *pin, 'name = "orders"', 'password = "hunter"')


def code(files):
    return Configuration(MemoryTree(files))


class Bump:
    def __init__(self, *recipes, source=REGISTRY, to="2.0.0", trusted=(), own=(), home="", directory=".", others=()):
        files = {f"{home}.stopbox/recipes/{at}.yml": text for at, text in enumerate(recipes)}
        self.fetched = []

        def fetch(request):
            self.fetched.append(request)
            has_them = request.source.identity == parse_source(source.format(to)).identity
            return with_trust(Package(code(files if has_them else {}), directory), request.source, trusted)

        self.before, self.after = (
            code({"main.tf": call(at, source) + "".join(call(at, one, f"other{n}") for n, one in enumerate(others))})
            for at in ("1.0.0", to)
        )
        book = built_in().with_recipes(parse_recipe(text, "own.yml") for text in own)
        _, self.found = detect_reading(self.before, self.after, book, fetch)
        self.ids = [one.recipe.id for one in self.found.migrations]

    def judged(self, plan, **fields):
        bumps = (*self.found.migrations, *self.found.without_recipe)
        return judge(plan, PlanContext(bumps, self.before, self.after, Workspace("."), **fields))

    def rewritten(self):
        return rewrite(self.after, list(calls_to_finish(self.found.migrations, self.before, self.after)))

    def written(self):
        return b"".join(self.rewritten().files.values()).decode()


@pytest.mark.parametrize("named", ["", "registry: acme/db/aws, "])
@pytest.mark.parametrize(
    "source",
    [
        REGISTRY,
        "app.terraform.io/acme/db/aws",
        "git::ssh://git@example.com/acme/terraform-aws-db.git?ref=v{}",
        "github.com/acme/db?ref={}",
    ],
)
def test_it_fits_any_spelling_of_the_source(source, named):
    bump = Bump(RENAMES.replace("{versions", f"{{{named}versions"), source=source)
    assert (bump.ids, "title" in bump.written()) == (["acme/db/two"], True)


@pytest.mark.parametrize(
    ("source", "home", "subdir", "directory"),
    [
        ("acme/db/aws//modules/x", "modules/x/", "", "modules/x"),
        ("acme/db/aws//modules/x", "", "modules/x", "modules/x"),
        (REGISTRY, "", "modules/x", "modules/x"),
        ("https://example.com/db-{}.zip", "", "", "."),
    ],
)
def test_it_is_found_in_and_above_the_modules_folder(source, home, subdir, directory):
    recipe = RENAMES.replace("{versions", f'{{subdir: "{subdir}", versions')
    assert "title" in Bump(recipe, source=source, home=home, directory=directory).written()


def test_the_top_modules_recipe_is_not_a_sub_modules():
    assert Bump(RENAMES, source="acme/db/aws//modules/x", directory="modules/x").ids == []


def test_releases_chain_and_the_kept_text_remembers_the_distrust():
    bump = Bump(RENAMES, THREE, to="3.0.0")
    assert (bump.ids, "label" in bump.written()) == (["acme/db/two+acme/db/three"], True)
    assert not parse_recipe(bump.found.migrations[0].recipe.text, "kept").is_trusted


def test_an_own_recipe_wins_and_chains_with_a_published_one():
    own = 'id: ours\nold: {registry: acme/db/aws, versions: "~> 1.0"}\nnew: {version: 2.0.0}\n'
    covered = Bump(RENAMES, own=[own])
    assert (covered.ids, covered.fetched) == (["ours"], [])
    assert Bump(RENAMES, THREE, own=[own], to="3.0.0").ids == ["ours+acme/db/three"]
    assert Bump(THREE.replace("~> 2.0", "~> 1.0"), own=[own], to="3.0.0").ids == ["ours"]


def test_it_takes_no_other_recipes_id_and_fits_no_other_module():
    own = 'id: acme/db/two\nold: {registry: acme/queue/aws, versions: "~> 1.0"}\nnew: {version: 2.0.0}\n'
    claim = RENAMES.replace("two", "claim").replace("{versions", "{registry: acme/vpc/aws, versions")
    bump = Bump(RENAMES, claim, own=[own], others=["acme/queue/aws", "acme/vpc/aws", "example.com/acme/db/aws"])
    assert (bump.ids[0].startswith("acme/db/two-"), bump.ids[1:]) == (True, ["acme/db/two"])
    assert [one.new.label for one in bump.found.without_recipe] == ["other1", "other2"]


def test_a_minor_bump_reads_none():
    bump = Bump("broken: [", to="1.1.0")
    assert (bump.fetched, bump.found.refused_recipes) == ([], ())


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (HEAD + "inputs: [{renam: {a: b}}]", "1.yml:4"),
        (
            HEAD.replace("{vers", "{registry: acme/db/aws, vers", 1).replace("{version:", "{git: x/y, version:"),
            "another",
        ),
        (HEAD + 'inputs: [{set: {"a = 1\\nsource": x}}]', "not a plain name"),
        (HEAD + "inputs: [{set: {source: x}}]", "name of an input"),
        (HEAD + """moves: [{from: a.b, to: 'a.c["{value}"]', each: password}]""", "may be a secret"),
        (HEAD + f"title: {'x' * 160_000}", "past 150 kB"),
    ],
    ids=range(6),
)
def test_a_broken_one_is_named_and_all_are_passed_over(recipe, words):
    bump = Bump(THREE, recipe, to="3.0.0")
    (sentence,) = bump.found.refused_recipes
    assert (bump.ids, words in sentence) == ([], True)


def test_it_writes_no_expression_and_no_block_that_needs_trust():
    rules = """
inputs: [{set: {note: '${file("/etc/passwd")}'}}, {rename: {password: colour}}]
forget: [{address: aws_db_instance.this}]
imports: [{to: aws_iam_role.this, id: admin}]
moves: [{from: /aws_s3_bucket.mine, to: aws_s3_bucket.theirs}, {from: aws_eip.a, to: aws_eip.b}]
chain: [{id: inner, forget: [{address: aws_db_instance.this}]}]
"""
    words = ("aws_eip.b", "$${file", "removed {", "import {", "aws_s3_bucket.mine")
    untrusted, trusted = (Bump(HEAD + rules, trusted=globs) for globs in ([], ["registry.terraform.io/acme/*"]))
    assert [word in untrusted.written() for word in words] == [True, True, False, False, False]
    assert all(word in trusted.written() for word in words)
    assert "hunter" not in untrusted.rewritten().calls[0].masked_call


def test_only_trust_lets_a_stop_through():
    recipe = HEAD + "plan: {exceptions: [{when: {old: name, set: true}, destroys: [aws_db_instance.this], why: fine}]}"
    plan = plan_of(change("-", DB), unchanged=("module.db.aws_eip.this",))
    verdicts = [Bump(recipe, trusted=globs).judged(plan).verdict for globs in ([], ["*/acme/db/aws"])]
    assert verdicts == ["stop", "pass"]


@pytest.mark.parametrize(
    ("source", "is_assumed", "is_trusted"),
    [
        ("github.com/acme/db?ref=v2.0.0", False, True),
        ("github.com/acme/db?ref=v2.0.0", True, False),
        ("github.com/acme/db?ref=" + "a" * 40, False, False),
        ("github.com/acme/db?ref=refs/pull/1/head", False, False),
        ("git::https://github.com/acme/../other/db.git?ref=v2.0.0", False, False),
        ("git::https://example.com/github.com/acme/db.git?ref=v2.0.0", False, False),
    ],
)
def test_only_a_release_of_a_listed_source_is_trusted(source, is_assumed, is_trusted):
    package = Package(code({}), ".", is_assumed=is_assumed)
    assert with_trust(package, parse_source(source), ["github.com/acme/*"]).is_trusted == is_trusted


def test_the_modules_repository_keeps_its_own_recipes_beside_them():
    own = 'id: ours\nold: {registry: acme/vpc/aws, versions: "~> 1.0"}\nnew: {version: 2.0.0}\n'
    tree = MemoryTree({".stopbox/recipes/a.yml": RENAMES, ".stopbox/recipes/b.yml": own})
    assert ([one.id for one in from_tree(tree)], Bump(RENAMES, own).ids) == (["ours"], ["acme/db/two"])


_TYPES = ("aws_db_instance", "aws_iam_role", "aws_lb", "aws_ecs_task_definition")
_ADDRESSES = [f"{kind}.{name}" for kind in _TYPES for name in ("old", "new")]


def _excusing_recipe(rng):
    def some(make):
        return [make(one) for one in rng.sample([*_ADDRESSES, *_TYPES, "**"], rng.randint(0, 3))]

    always = {"old": "name", "set": True}
    actions = ["create", "update", "replace", "destroy", "forget", "move"]
    plan = {
        "expected": some(lambda one: {"address": one, "action": actions, "was": rng.sample(_ADDRESSES, 1)}),
        "exceptions": some(lambda one: {"when": always, "destroys": [one], "why": "fine"}),
        "costs": some(lambda one: {"types": [one], "harmless": True, "routine": True}),
        "unlisted": rng.choice(["allowed", "unexpected"]),
        "may_be_empty": rng.random() < 0.5,
        "off_when": rng.choice([None, always]),
    }
    moves = [dict(zip(("from", "to"), rng.sample(_ADDRESSES, 2), strict=True)) for _ in range(rng.randint(0, 2))]
    forget = [{"address": one} for one in rng.sample(_ADDRESSES, rng.randint(0, 2))]
    return HEAD + yaml.safe_dump({"plan": plan, "moves": moves, "forget": forget})


def _any_plan(rng):
    addresses = [rng.choice(["module.db.", "module.db.", ""]) + one for one in rng.sample(_ADDRESSES, 6)]
    changes = [
        change(symbol, one, previous_address=addresses[4] if symbol == "-/+" and rng.random() < 0.3 else None)
        for one in addresses[: rng.randint(1, 4)]
        for symbol in [rng.choice(["-", "-/+", "+/-", ".", "./+", "+", "~"])]
    ]
    return plan_of(*changes, unchanged=tuple(addresses[5 : 5 + rng.randint(0, 1)]))


def test_no_loss_is_milder_with_an_untrusted_recipe_than_with_none():
    rng, bare, excused_by_trust = random.Random(14), Bump(), 0

    def milder(bump, plan, fields):
        found = bump.judged(plan, **fields).findings
        return [
            one
            for one in bare.judged(plan, **fields).findings
            if one.is_loss or "forget" in one.action
            if not any(
                other.address == one.address and WORST_FIRST.index(other.kind) <= WORST_FIRST.index(one.kind)
                for other in found
            )
        ]

    for _ in range(25):
        recipe = _excusing_recipe(rng)
        untrusted, trusted = Bump(recipe), Bump(recipe, trusted=["*"])
        assert untrusted.ids
        for _ in range(12):
            plan = _any_plan(rng)
            fields = {
                "purpose": rng.choice(["migration", "migration", "other pull request", "cleanup"]),
                "migrated": rng.random() < 0.3,
                "policy": Policy(protect=rng.choice([(), ("aws_lb",)]), ignore=rng.choice([(), ("*role*",)])),
            }
            assert milder(untrusted, plan, fields) == [], (recipe, plan, fields)
            excused_by_trust += bool(milder(trusted, plan, fields))
    assert excused_by_trust > 30, "the recipes must be able to excuse losses, or this shows nothing"
