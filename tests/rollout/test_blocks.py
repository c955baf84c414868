import codecs
import json
import subprocess

import pytest

from bot.changes.detect import detect
from bot.recipes.loading import built_in
from bot.records.rollout import OwnedBlock
from bot.rollout.blocks import code_state_of, owned_blocks, present, relocated, stranded, without_blocks
from bot.terraform.plans.model import Change, Plan
from tests.support.code import configuration, module_block, moved_block
from tests.support.places import tool

OURS = moved_block("module.m.t.a", "module.m.t.b")
OWNED = [OwnedBlock(".", "module.m.t.a", "module.m.t.b")]
THEIRS = moved_block("t.x", "t.y")


def test_a_migration_owns_the_added_blocks_that_concern_its_call():
    earlier = moved_block("module.old.t.was", "module.old.t.a")
    root = module_block("w", "./w")
    before = {"main.tf": root, "w/main.tf": module_block("old", "x/net/aws", 'version = "1.0.0"') + earlier}
    after = {
        "main.tf": root + moved_block('module.w.module.m["k"].t.c', 'module.w.module.m["k"].t.d') + OURS,
        "w/main.tf": module_block("m", "x/net/aws", 'version = "2.0.0"') + earlier,
        "w/moved.tf": moved_block("module.old", "module.m")
        + OURS
        + moved_block("module.m.t.out", "t.out")
        + moved_block("module.other.t.a", "module.other.t.b")
        + THEIRS,
    }
    found = detect(configuration(before), configuration(after), built_in())
    owned = owned_blocks(found.without_recipe[0], configuration(after), found.added_moves)
    assert [(block.directory, block.source) for block in owned] == [
        (".", 'module.w.module.m["k"].t.c'),
        ("w", "module.old"),
        ("w", "module.m.t.a"),
        ("w", "module.m.t.out"),
    ]


def test_a_block_is_present_in_any_file_of_its_directory():
    assert present(configuration({"anywhere.tf": OURS}), OWNED) == tuple(OWNED)
    assert present(configuration({"moved.tf": THEIRS, "other/moved.tf": OURS}), OWNED) == ()


REMOVALS = [
    (f"{OURS}\n{THEIRS}", THEIRS),
    (f"{THEIRS}\n{OURS}", THEIRS),
    (f"{THEIRS}\n{OURS}".rstrip(), THEIRS),
    (f"{THEIRS}\n{OURS}\n{OURS}\n{THEIRS}", f"{THEIRS}\n{THEIRS}"),
    (f"{THEIRS}{OURS}\n{THEIRS}", f"{THEIRS}\n{THEIRS}"),
    (f"{THEIRS}\n# Ours,\n/* é\n */\n{OURS.rstrip()} # ours\n\n# Theirs\n{THEIRS}", f"{THEIRS}\n# Theirs\n{THEIRS}"),
    (f"# Header\n\n{OURS}\n{THEIRS}", f"# Header\n\n{THEIRS}"),
    (f"# Copyright Acme\n{OURS}\n{THEIRS}", f"# Copyright Acme\n\n{THEIRS}"),
    (f"{THEIRS.rstrip()} # theirs\n{OURS}", f"{THEIRS.rstrip()} # theirs\n"),
]


@pytest.mark.parametrize(("text", "expected"), REMOVALS)
def test_only_the_block_and_its_own_comments_go(text, expected):
    def on_windows(content):
        return codecs.BOM_UTF16_LE + content.replace("\n", "\r\n").encode("utf-16-le")

    assert without_blocks(configuration({"a.tf": text}), OWNED) == {"a.tf": expected.encode()}
    assert without_blocks(configuration({"a.tf": on_windows(text)}), OWNED) == {"a.tf": on_windows(expected)}


@pytest.mark.stack
def test_what_is_left_is_formatted(tmp_path):
    for index, (text, _) in enumerate(REMOVALS):
        (tmp_path / f"{index}.tf").write_bytes(without_blocks(configuration({"a.tf": text}), OWNED)["a.tf"])
    assert subprocess.run([tool("terraform"), "fmt", "-check", tmp_path], check=False).returncode == 0


def test_a_file_with_nothing_else_in_it_is_deleted():
    files = {"moved.tf": f"# Why\n\n{OURS}", "main.tf": THEIRS, "other/moved.tf": OURS}
    assert without_blocks(configuration(files), OWNED) == {"moved.tf": None}


OUR_ENTRY, THEIR_ENTRY = {"from": "module.m.t.a", "to": "module.m.t.b"}, {"from": "t.x", "to": "t.y"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"moved": [OUR_ENTRY, THEIR_ENTRY]}, {"moved": [THEIR_ENTRY]}),
        ({"moved": [THEIR_ENTRY, OUR_ENTRY]}, {"moved": [THEIR_ENTRY]}),
        ({"moved": OUR_ENTRY, "locals": {"a": 1}}, {"moved": [], "locals": {"a": 1}}),
        ({"moved": [OUR_ENTRY]}, None),
    ],
)
def test_a_block_is_removed_from_json_too(content, expected):
    edits = without_blocks(configuration({"a.tf.json": json.dumps(content, indent=2)}), OWNED)
    assert edits == {"a.tf.json": expected and json.dumps(expected, indent=2).encode()}


@pytest.mark.parametrize("main", [module_block("m", "x/y/z"), 'resource "t" "b" {}\n'], ids=["a call", "a resource"])
def test_a_linked_file_keeps_a_block_while_another_directory_needs_it(main):
    files = {"common/moved.tf": OURS}
    for directory in "ab":
        files |= {f"{directory}/moved.tf": "../common/moved.tf", f"{directory}/main.tf": main}
    owned = [OwnedBlock(directory, "module.m.t.a", "module.m.t.b") for directory in "ab"]
    assert without_blocks(configuration(files), owned[:1]) == {}
    assert without_blocks(configuration(files), owned) == dict.fromkeys(["common/moved.tf", "a/moved.tf", "b/moved.tf"])


def test_blocks_and_calls_are_followed_into_a_renamed_directory_and_not_into_a_neighbour():
    def root(directory, version="2.0.0"):
        return {
            f"{directory}/main.tf": module_block("m", f"https://a.example/m-{version}.zip"),
            f"{directory}/moved.tf": OURS,
        }

    then = configuration(root("envs/prod") | root("envs/dev"))
    migrations = detect(configuration(root("envs/prod", "1.0.0") | root("envs/dev")), then, built_in()).without_recipe
    owned = [OwnedBlock("envs/prod", "module.m.t.a", "module.m.t.b")]
    renamed, deleted = configuration(root("live/prod") | root("live/dev")), configuration(root("live/dev"))

    assert without_blocks(renamed, relocated(owned, then, renamed)) == {"live/prod/moved.tf": None}
    assert present(deleted, relocated(owned, then, deleted)) == ()
    assert [code_state_of(now, migrations, owned, then) for now in (renamed, deleted)] == ["migrated", "unknown"]


def test_removed_and_import_blocks_are_taken_out_of_json():
    removed = '"removed": [{"from": "t.a", "lifecycle": {"destroy": false}}]'
    resource = '"resource": {"t": {"b": {"to": "t.b"}}}'
    files = {"a.tf.json": f'{{{removed}, "import": [{{"to": "t.b", "id": "{{"}}], {resource}}}'}
    owned = [OwnedBlock(".", "t.a", ""), OwnedBlock(".", "", "t.b")]
    left = f'{{"removed": [], "import": [], {resource}}}'
    assert without_blocks(configuration(files), owned) == {"a.tf.json": left.encode()}


@pytest.mark.parametrize(
    ("source", "target", "deleted", "created", "is_stranded"),
    [
        ("a_b.c", "a_b.d", "module.m.a_b.c[0]", "module.m.a_b.d[0]", True),
        ("a_b.c", "a_b.d", "a_b.c", "a_b.moved_again", True),
        ("a_b.c", "a_b.d", "a_b.c", "x_y.other", False),
        ("a_b.c", "a_b.d", "a_b.cc", "a_b.d", False),
        ("a_b.c[0]", 'a_b.c["x"]', "a_b.c[0]", 'a_b.c["x"]', True),
        ("a_b.c", "a_b.c[0]", "a_b.c[0]", "a_b.c[0]", False),
        ("a_b.c[0]", "a_b.c", "a_b.c[0]", "a_b.c", True),
        ("module.m", "", "module.m.a_b.c", "a_b.other", True),
        ("", "a_b.c", "a_b.c", "a_b.c", False),
    ],
)
def test_what_a_plan_destroys_for_want_of_a_block(source, target, deleted, created, is_stranded):
    plan = Plan(changes=(Change(deleted, ("delete",)), Change(created, ("create",))))
    assert stranded([OwnedBlock("app", source, target)], plan) == ({deleted} if is_stranded else set())
