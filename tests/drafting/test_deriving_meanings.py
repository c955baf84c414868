"""Inputs and outputs that keep their place, and mean something else."""

import pytest

from tests.support.fixing import bumped
from tests.support.small_modules import block, data, output, queue, variable


def optional(name, default):
    return variable(name, f"default = {default}")


def timeout(name, factor):
    return optional(name, 300 // factor) + data(f"input = {{ seconds = var.{name} * {factor} }}")


@pytest.mark.parametrize("name", ["timeout", "timeout_minutes"])
def test_a_number_is_converted_to_its_new_unit(name):
    done = bumped(timeout("timeout", 1), timeout(name, 60), "timeout = 600")
    assert (done.inputs, done.rows, done.problems) == (f"{name} = 10", [], [])


@pytest.mark.parametrize(("name", "default"), [("timeout", 600), ("timeout_minutes", 600), ("timeout_minutes", 0)])
def test_a_variable_whose_unit_changes_goes_to_a_person(name, default):
    done = bumped(timeout("timeout", 1), timeout(name, 60), "timeout = var.t", beside=optional("t", default))
    assert done.changed == []
    assert "may have another unit" in done.problems[0]


def test_a_number_that_still_sets_something_as_it_did_has_its_old_unit():
    old, new = (variable("size") + data(f"input = {{ min = var.size, max = var.size * {n} }}") for n in (2, 4))
    done = bumped(old, new, "size = 4")
    assert (done.changed, done.problems) == ([], [])


OLD_TIERS = optional("tier", '"small"') + data("input = { small = 1, big = 8 }[var.tier]")
NEW_TIERS = optional("tier", '"s"') + block("locals", "cpus = { s = 1, l = 8 }")
NEW_TIERS += data("input = lookup(local.cpus, var.tier, 1)")


def test_a_word_that_was_renamed_is_replaced():
    done = bumped(OLD_TIERS, NEW_TIERS, 'tier = "big"')
    assert (done.inputs, done.rows, done.problems) == ('tier = "l"', [], [])


def test_a_variable_with_a_word_that_was_renamed_goes_to_a_person_though_it_works_today():
    done = bumped(OLD_TIERS, NEW_TIERS, "tier = var.t", beside=optional("t", '"small"'))
    assert (done.changed, done.problems) == ([], ["`tier` takes other words now: `s` or `l`."])


def test_a_flag_becomes_the_word_that_does_the_same():
    old = optional("spread", "false") + data("input = var.spread ? 3 : 1")
    new = optional("mode", '"single"') + data('input = var.mode == "multi" ? 3 : 1')
    assert bumped(old, new, "spread = true").inputs == 'mode = "multi"'


def reading(key):
    return optional("settings", "{}") + data(f'input = try(var.settings.{key}, "s")')


@pytest.mark.parametrize(
    ("given", "beside"),
    [
        (
            "local.by[var.stage]",
            optional("stage", '"dev"') + block("locals", 'by = { dev = {}, prod = { size = "xl" } }'),
        ),
        ("var.given", variable("given")),
    ],
    ids=["not chosen today", "not shown"],
)
def test_a_key_that_is_gone_is_named_though_no_value_of_today_has_it(given, beside):
    done = bumped(reading("size"), reading("class"), f"settings = {given}", beside=beside)
    assert done.problems == ["`settings` may hold `size`, which the new module no longer reads."]


def test_a_key_that_is_gone_is_not_named_where_the_caller_cannot_have_it():
    beside = block("locals", "own = { colour = 1 }")
    assert bumped(reading("size"), reading("class"), "settings = local.own", beside=beside).problems == []


def test_a_reference_follows_the_value_of_an_output_that_keeps_its_name():
    new = output("id", '"arn:${var.name}"') + output("name", "var.name")
    sides = (variable("name") + one for one in (output("id", "var.name"), new))
    assert "value = module.m.name" in bumped(*sides, 'name = "a"', beside=output("o", "module.m.id")).text


def test_references_follow_outputs_into_one_object():
    body = variable("name") + data("input = var.name")
    old = body + output("name", "terraform_data.this.input") + output("url", '"u/${var.name}"')
    new = body + output("queue", '{ name = terraform_data.this.input, url = "u/${var.name}" }')
    done = bumped(old, new, 'name = "a"', beside=output("o", "[module.m.name, module.m.url]"))
    assert "[module.m.queue.name, module.m.queue.url]" in done.text


def test_a_key_that_names_an_item_becomes_its_key_in_a_loop_too():
    old = variable("users", "type = list(object({ name = string, role = string }))")
    old += queue(
        "count = length(var.users)", "name = var.users[count.index].name", "policy = var.users[count.index].role"
    )
    new = variable("users", "type = map(object({ role = string }))")
    new += queue("for_each = var.users", "name = each.key", "policy = each.value.role")
    given = 'users = [for one in var.names : { name = one, role = "reader" }]'
    done = bumped(old, new, given, beside=optional("names", '["z", "a"]'))
    assert "`users.*.name` is the key of each element now." in done.reasons
    assert ({row.split()[0] for row in done.rows}, done.problems) == ({"move"}, [])


@pytest.mark.parametrize(("name", "marks"), [("password", ()), ("motd", ("sensitive = true",)), ("word", ())])
def test_a_default_that_is_a_secret_is_set_by_a_person(name, marks):
    key = "password" if name == "word" else "text"
    old, new = (
        variable(name, *marks, f'default = "FAKE-{n}"') + data(f"input = {{ {key} = var.{name} }}") for n in "ab"
    )
    done = bumped(old, new)
    assert done.changed == []
    assert done.problems[0].startswith(f"Set `{name}` to its old default")
    assert "FAKE" not in repr(done.fix)


def test_an_old_and_a_new_name_with_two_values_go_to_a_person():
    old, new = (variable(name) + data(f"input = var.{name}") for name in ("name", "title"))
    done = bumped(old, new, 'name = "a"', now=['name = "a"', 'title = "b"'])
    assert done.problems == ["`name` is now `title`, which the call gives another value. Keep one of the two."]


def test_outputs_that_pass_their_names_on_are_followed_once():
    old, new = (variable("n") + output(a, '"1${var.n}"') + output(b, '"2${var.n}"') for a, b in ("ab", "bc"))
    done = bumped(old, new, 'n = "a"', beside=output("o", "[module.m.a, module.m.b]"))
    assert "[module.m.b, module.m.c]" in done.text
