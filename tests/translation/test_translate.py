import pytest

from tests.support.migrating import differences, migrated, widget, widget_book


def check(rules, before, after, problems=()):
    book = widget_book(rules)
    outcome = migrated(widget(before), book)
    assert outcome.text == widget(after, "2.3.0")
    assert len(outcome.problems) == len(problems), outcome.problems
    for piece, problem in zip(problems, outcome.problems, strict=True):
        assert piece in problem
    assert bool(differences(widget(before), outcome.files, book)) == bool(problems)


def test_renames_apply_all_at_once():
    check("inputs: [rename: {a: b, b: c}]", "a = 1\nb = 2", "b = 1\nc = 2")


def test_two_names_can_swap():
    check("inputs: [rename: {a: b, b: a}]", "a = 1\nb = 2", "b = 1\na = 2")


def test_a_value_can_nest_under_its_own_name():
    check("inputs: [rename: {a: a.inner}]", "a = 1", "a = {\n  inner = 1\n}")


def test_wildcards_reach_into_maps_and_lists_under_a_renamed_input():
    check(
        'inputs: [rename: {old: new, "old.*.items.*.snake_case": "new.*.items.*.camelCase"}]',
        "old = { one = { items = [{ snake_case = 1 }, { other = 2 }] } }",
        "new = { one = { items = [{ camelCase = 1 }, { other = 2 }] } }",
    )


def test_values_are_lifted_out_of_a_map_that_is_dropped():
    check(
        'inputs: [rename: {"providers_by_name.*.strategy": "strategy.*"}, drop: [providers_by_name]]',
        "providers_by_name = { SPOT = { strategy = { weight = 1 } } }",
        "strategy = {\n  SPOT = { weight = 1 }\n}",
    )


def test_a_default_is_pinned_only_where_the_caller_has_no_value():
    check(
        'inputs: [set: {protect: false, "groups.*.size": 0}]',
        "groups = {\n  a = {}\n  b = { size = 3 }\n}",
        "groups = {\n  a = {\n    size = 0\n  }\n  b = { size = 3 }\n}\n\nprotect = false",
    )


@pytest.mark.parametrize(("before", "after"), [('acl = "x"', 'acl       = "x"\nassociate = true'), ("b = 1", "b = 1")])
def test_a_flag_is_set_when_another_input_is_present(before, after):
    check("inputs: [{set: {associate: true}, when: {old: acl, set: true}}]", before, after)


@pytest.mark.parametrize(
    ("before", "after", "problems"),
    [
        ("a = {}", "b = null", ()),
        ("a = { key = var.key }", "b = { key = var.key }", ()),
        ("a = var.a", "b = var.a", ["`{}` must become `null`"]),
    ],
)
def test_one_literal_becomes_another(before, after, problems):
    check("inputs: [{replace: [a], from: {}, to: null}, rename: {a: b}]", before, after, problems)


@pytest.mark.parametrize(
    ("before", "after"), [("a = var.a", "a = [var.a]"), ("a = [1]", "a = [1]"), ("a = null", "a = null")]
)
def test_a_value_is_wrapped_in_a_list_once(before, after):
    check("inputs: [wrap: [a]]", before, after)


def test_a_map_becomes_a_list_in_the_order_of_its_keys():
    check("inputs: [to_list: [a]]", "a = { z = 1, b = 2 }", "a = [\n  2,\n  1,\n]")


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        ("copy: {a: b}", "a = var.a # ours", "a = var.a # ours\nb = var.a"),
        ("copy: {a: b}", "a = 1\nb = 2", "a = 1\nb = 2"),
        ("copy: {a: b}, rename: {a: c}", "a = 1", "c = 1\nb = 1"),
        ("copy: {a: b}, {append: {a: x}}", 'a = "v"', 'a = "vx"\nb = "v"'),
        ("{in: a.*, edits: [copy: {x: y}]}", "a = [{ x = 1 }, { z = 2 }]", "a = [{ x = 1, y = 1 }, { z = 2 }]"),
        ("invert: [a]", "a = true", "a = false"),
        ("invert: [a]", "a = null", "a = null"),
        ("invert: [a]", "a = var.a", "a = !var.a"),
        ("invert: [a]", "a = !var.a", "a = var.a"),
        ("invert: [a]", "a = !var.a && var.b", "a = !(!var.a && var.b)"),
        ("invert: [a]", "a = try(var.a, null)", "a = try(var.a, null) == null ? null : !try(var.a, null)"),
        ("trim: {a: '-'}", 'a = "web-"', 'a = "web"'),
        ("trim: {a: '-'}", 'a = "web"', 'a = "web"'),
        ("trim: {a: '-'}", 'a = "${var.a}-"', "a = var.a"),
        ("trim: {a: '-'}", 'a = "web-${var.a}"', 'a = trimsuffix("web-${var.a}", "-")'),
        ("trim: {a: n}", 'a = "web\\n"', 'a = "web\\n"'),
        ("trim: {a: '-'}", "a = one([null])", "a = one([null])"),
        ("append: {a: .fifo}", 'a = "web"', 'a = "web.fifo"'),
        ("append: {a: .fifo}", "a = var.a", 'a = "${var.a}.fifo"'),
        ("append: {a: '{x}'}", 'a = "web$"', 'a = "${"web$"}{x}"'),
        ("append: {a: x}", "a = try(var.a, null)", 'a = try(var.a, null) == null ? null : "${try(var.a, null)}x"'),
    ],
)
def test_a_value_is_copied_inverted_trimmed_or_appended_to(rules, before, after):
    outcome = migrated(widget(before), widget_book(f"inputs: [{rules}]"))
    assert (outcome.text, outcome.problems) == (widget(after, "2.3.0"), [])


DEFAULTS = """
    inputs:
      - {merge: defaults, into: groups.*}
      - in: groups.*
        edits:
          - rename: {old_key: new_key}
          - set: {size: 0}
"""


def test_defaults_are_merged_into_each_element_before_its_other_edits():
    check(
        DEFAULTS,
        "defaults = { old_key = 1, size = 5 }\ngroups = {\n  a = { size = 9 }\n  b = { old_key = 2 }\n}",
        "groups = {\n  a = { new_key = 1, size = 9 }\n  b = { size = 5, new_key = 2 }\n}",
    )


def test_defaults_that_cannot_be_merged_stay_for_a_person():
    body = "defaults = var.defaults\ngroups   = { a = {} }"
    check(DEFAULTS, body, body, ["`defaults` is built by an expression"])


def test_an_input_built_by_an_expression_is_renamed_but_handed_to_a_person():
    rules = "inputs: [rename: {a: b}, {in: a.*, edits: [rename: {x: y}]}]"
    check(rules, "a = var.a", "b = var.a", ["`a` is built by an expression"])


SPLIT = """
    inputs:
      - {rename: {rules.*: ingress.*}, when: {old: rules.*.type, is: ingress}}
      - {rename: {rules.*: egress.*}, when: {old: rules.*.type, is: egress}}
      - in: rules.*
        edits:
          - drop: [type]
          - unwrap: [cidrs]
          - rename: {cidrs: cidr}
"""


def test_a_map_is_split_by_a_field_of_its_elements():
    check(
        SPLIT,
        'rules = {\n  a = { type = "ingress", cidrs = ["x"] }\n  b = { type = "egress", port = 1 }\n}',
        'ingress = {\n  a = { cidr = "x" }\n}\n\negress = {\n  b = { port = 1 }\n}',
    )


def test_an_element_that_cannot_be_sorted_stays_whole():
    body = "rules = {\n  a = { type = var.type }\n}"
    check(SPLIT, body, body, ["depends on `rules.a.type`"])


def test_a_list_of_several_is_not_cut_down_to_one():
    check(
        SPLIT,
        'rules = { a = { type = "egress", cidrs = ["x", "y"] } }',
        'egress = {\n  a = { cidr = ["x", "y"] }\n}',
        ["it has several items"],
    )


LISTENERS = """
    inputs:
      - {to_map: [groups], keys: ["{field.name}", "group-{index}"]}
      - {to_map: [http, https], keys: ["port-{field.port}"]}
      - {to_map: [rules], keys: ["rule-{index}"]}
      - rename:
          http.*: listeners.*
          https.*: listeners.*
          rules.*: "listeners.{field.listener|index@https}.rules.*"
          certificates.*.arn: "listeners.{field.listener@https}.arns.+"
      - drop: [rules.*.listener, certificates]
      - in: https.*
        edits:
          - key_of: {group: groups}
          - rename: {group: forward.group_key}
      - in: http.*
        edits:
          - set: {forward.group_key: "{index@groups}"}
    moves:
      - {each: groups.*, from: "aws_lb_target_group.main[{index}]", to: 'aws_lb_target_group.this["{key}"]'}
      - each: rules.*
        from: aws_lb_listener_rule.https[{index}]
        to: aws_lb_listener_rule.this["{field.listener|index@https}/{key}"]
      - each: certificates.*.arn
        from: aws_lb_listener_certificate.https[{index}]
        to: aws_lb_listener_certificate.this["{field.listener@https}/{position}"]
    outputs:
      - {old: group_arns, each: groups.*, new: 'groups["{key}"].arn'}
"""
BALANCER = """
    groups       = [{ name = "web" }, { name = "api" }]
    http         = [{ port = 80 }]
    https        = [{ port = 443, group = 1 }]
    rules        = [{ listener = 0, priority = 7 }]
    certificates = [{ listener = 0, arn = var.arn }]
"""


def test_lists_become_maps_and_positions_become_keys():
    after = """
        groups = {
          web = { name = "web" }
          api = { name = "api" }
        }

        listeners = {
          port-80 = {
            port = 80
            forward = {
              group_key = "web"
            }
          }
          port-443 = {
            port = 443
            forward = {
              group_key = "api"
            }
            rules = {
              rule-0 = { priority = 7 }
            }
            arns = [
              var.arn,
            ]
          }
        }
    """
    check(LISTENERS, BALANCER, after)


def test_moves_and_outputs_follow_the_new_keys():
    files = {"main.tf": widget(BALANCER), "outputs.tf": 'output "a" {\n  value = module.w.group_arns[1]\n}\n'}
    outcome = migrated(files, widget_book(LISTENERS))
    assert outcome.moves() == [
        ("module.w.aws_lb_target_group.main[0]", 'module.w.aws_lb_target_group.this["web"]'),
        ("module.w.aws_lb_target_group.main[1]", 'module.w.aws_lb_target_group.this["api"]'),
        ("module.w.aws_lb_listener_rule.https[0]", 'module.w.aws_lb_listener_rule.this["port-443/rule-0"]'),
        ("module.w.aws_lb_listener_certificate.https[0]", 'module.w.aws_lb_listener_certificate.this["port-443/0"]'),
    ]
    assert 'module.w.groups["api"].arn' in outcome.files["outputs.tf"]


def test_a_caller_may_choose_other_keys():
    book = widget_book(LISTENERS)
    text = migrated(widget(BALANCER), book).text
    own = text.replace("port-443", "secure").replace("rule-0", "seven").replace("api =", "b =")
    assert differences(widget(BALANCER), own.replace('key = "api"', 'key = "b"'), book) == set()
    assert differences(widget(BALANCER), own, book) == {("changed-input", "listeners.secure.forward.group_key")}


def test_the_next_key_template_is_used_when_keys_would_clash():
    before = 'groups = [{ name = "a" }, { name = "a" }]'
    check(LISTENERS, before, 'groups = {\n  group-0 = { name = "a" }\n  group-1 = { name = "a" }\n}')


def test_a_list_built_by_an_expression_gets_no_guessed_keys_or_moves():
    outcome = migrated(widget("groups = var.groups"), widget_book(LISTENERS))
    assert "groups = var.groups" in outcome.text
    assert outcome.moves() == []
    assert [problem.split(",")[0].split(":")[0] for problem in outcome.problems] == [
        "`groups` must become a map",
        "Stopbox cannot tell how to move `aws_lb_target_group.main[{index}]`",
    ]


def test_a_taken_target_loses_neither_value():
    check("inputs: [rename: {a: c, b: c}]", "a = 1\nb = 2", "c = 1\nb = 2", ["`c` is already set"])


@pytest.mark.parametrize(
    ("before", "after", "problems"),
    [
        ("a = true", "a = true", ["`a` has no translation: use `b`."]),
        ("a = var.a", "a = var.a", ["`a` may have no translation: use `b`."]),
        ("a = false\nc = 1", "c = 1", ()),
    ],
)
def test_an_input_with_no_translation_stays_for_a_person(before, after, problems):
    check("inputs: [{by_hand: [a], when: {old: a, is: true}, why: use `b`}, drop: [a]]", before, after, problems)


def test_a_value_becomes_a_key_of_a_new_item():
    rules = "inputs: [{rename: {a: rules.+.values}, with: {type: A}}, {rename: {b: rules.+.values}, with: {type: B}}]"
    outcome = migrated(widget("a = var.a\nb = [2]"), widget_book(rules))
    assert 'rules = [ { type = "A" values = var.a }, { type = "B" values = [2] }, ]' in " ".join(outcome.text.split())


@pytest.mark.parametrize(
    ("condition", "before", "after"),
    [
        ('like: "*-"', 'a = "x-"', 'b = "x-"'),
        ('like: "*-"', 'a = "x"', 'a = "x"'),
        ("counts: c", "a = 2\nc = [var.x, 1]", "b = 2\nc = [var.x, 1]"),
        ("counts: c", "a = 1\nc = [var.x, 1]", "a = 1\nc = [var.x, 1]"),
    ],
)
def test_a_condition_matches_a_pattern_or_a_length(condition, before, after):
    check(f"inputs: [{{rename: {{a: b}}, when: {{old: a, {condition}}}}}]", before, after)


@pytest.mark.parametrize(("condition", "before"), [('like: "*-"', "a = var.a"), ("counts: c", "a = 1\nc = var.c")])
def test_a_pattern_or_a_length_is_not_guessed(condition, before):
    check(f"inputs: [{{rename: {{a: b}}, when: {{old: a, {condition}}}}}]", before, before, ["cannot be known"])


def test_an_item_is_keyed_by_the_end_of_its_arn_or_the_label_that_it_refers_to():
    check(
        'inputs: [{to_map: [a], keys: ["{name}"]}]',
        'a = ["arn:aws:iam::aws:policy/Read", aws_iam_policy.own[0].arn, data.aws_iam_policy.found.arn]',
        'a = {\n  Read  = "arn:aws:iam::aws:policy/Read"\n  own   = aws_iam_policy.own[0].arn\n'
        "  found = data.aws_iam_policy.found.arn\n}",
    )


def test_a_caller_may_choose_the_keys_of_a_map_that_the_recipe_makes():
    book = widget_book("inputs: [rename: {a: rules.Main.value}]\nfree_keys: [rules]")
    assert differences(widget("a = 1"), widget("rules = { Own = { value = 1 } }", "2.0.0"), book) == set()
    assert differences(widget("a = 1"), widget("rules = { Own = { value = 2 } }", "2.0.0"), book)


@pytest.mark.parametrize(
    ("version", "applies"), [("1.4.0", True), ("~> 1.4.0", True), ("1.5.0", False), ("~> 1.4", False)]
)
def test_a_step_can_be_for_earlier_versions_only(version, applies):
    book = widget_book("steps: [{id: early, before: 1.5.0, do: Look.}]")
    assert migrated(widget(version=version), book).problems == ["Step `early`: Look."] * applies
    assert bool(differences(widget(version=version), widget(version="2.0.0"), book)) == applies
