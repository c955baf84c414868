"""One list of rules, written in many ways, for a small module whose second version names its keys otherwise."""

import random

from bot.terraform.hcl.editing import from_plain
from bot.terraform.hcl.tokens import format_hcl
from tests.support.migrating import widget_recipe
from tests.support.small_modules import block, call, output, variable

BACKEND = 'terraform {\n  backend "local" {}\n}\n'
RECIPE = widget_recipe("""
    inputs:
      - in: rules.*
        edits:
          - rename: {delay: delay_seconds, tuning.wait: tuning.wait_seconds}
""")


def module(delay, wait):
    keys = f"name = string, {delay} = optional(number, 7), tuning = optional(object({{ {wait} = optional(number) }}))"
    return variable("rules", f"type = list(object({{ {keys} }}))", "default = []", "nullable = false") + block(
        'resource "aws_sqs_queue" "this"',
        "for_each = { for rule in var.rules : rule.name => rule }",
        "name = each.key",
        f"delay_seconds = each.value.{delay}",
        f"receive_wait_time_seconds = try(each.value.tuning.{wait}, null)",
    )


MODULES = {"widget 1.0.0": module("delay", "wait"), "widget 2.3.0": module("delay_seconds", "wait_seconds")}


class Caller:
    """`files` hold the old call. `readers` are outputs that read what it reads."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._locals, self._variables, self._tfvars, self.readers = [], [], [], []
        self._shares = self._random.random() < 0.5
        rules = [self._rule(at) for at in range(self._random.randint(1, 3))]
        rules[0] |= {"delay": 1, "tuning": {"wait": 2}}
        value, repeated = self._written(rules, 3), []
        if self._random.random() < 0.25:
            repeated, value = [f"for_each = {{ a = {{ rules = {value} }}, b = {{}} }}"], "try(each.value.rules, [])"
        outputs = (output(f"o{at}", reader) for at, reader in enumerate(self.readers))
        files = {
            "main.tf": BACKEND + call("1.0.0", *repeated, f"rules = {value}", source="acme/widget/aws"),
            "values.tf": block("locals", *self._locals) + "".join((*self._variables, *outputs)),
            "terraform.tfvars": "".join(self._tfvars),
        }
        self.files = {path: format_hcl(text) for path, text in files.items()}
        self.bumped = {path: text.replace('"1.0.0"', '"2.3.0"') for path, text in self.files.items()}

    def _rule(self, at):
        choices = {"delay": (at + 10, None), "tuning": ({"wait": at + 3}, {}, None)}
        return {"name": f"r{at}"} | {
            k: self._random.choice(v) for k, v in choices.items() if self._random.random() < 0.7
        }

    def _written(self, value, depth):
        if not isinstance(value, dict | list):
            return from_plain(value).render()
        ways = [self._literal] * 2 + [self._local, self._variable, self._joined, self._tried, self._picked] * (
            depth > 0
        )
        ways += [self._looped] * (depth > 0 and isinstance(value, list))
        return self._random.choice(ways)(value, depth - 1)

    def _literal(self, value, depth):
        if isinstance(value, list):
            return "[" + ", ".join(self._written(item, depth + 1) for item in value) + "]"
        return "{\n" + "".join(f"{key} = {self._written(item, depth)}\n" for key, item in value.items()) + "}"

    def _shared(self, reference):
        self.readers += [reference] * (self._shares and self._random.random() < 0.5)
        return reference

    def _local(self, value, depth):
        text = self._written(value, depth)
        self._locals.append(f"l{len(self._locals)} = {text}")
        return self._shared(f"local.l{len(self._locals) - 1}")

    def _picked(self, value, depth):
        text = self._written(value, depth)
        self._locals.append(f"l{len(self._locals)} = {{ other = 1, ours = {text} }}")
        return self._shared(f"local.l{len(self._locals) - 1}") + ".ours"

    def _variable(self, value, _):
        name, text = f"v{len(self._variables)}", from_plain(value).render()
        keys = "name = string, delay = optional(number), tuning = optional(object({ wait = optional(number) }))"
        lines = [f"type = list(object({{ {keys} }}))"] * (isinstance(value, list) and self._random.random() < 0.7)
        if self._random.random() < 0.5:
            self._tfvars.append(f"{name} = {text}\n")
        else:
            lines.append(f"default = {text}")
        self._variables.append(variable(name, *lines))
        return self._shared(f"var.{name}")

    def _joined(self, value, depth):
        at, items = self._random.randint(0, len(value)), [*value.items()] if isinstance(value, dict) else value
        first, second = (self._written(type(value)(part), depth) for part in (items[:at], items[at:]))
        return f"{'merge' if isinstance(value, dict) else 'concat'}({first}, {second})"

    def _tried(self, value, depth):
        form = self._random.choice(["try(%s, null)", "(1 < 2 ? %s : null)"])
        return form % self._written(value, depth)

    def _looped(self, value, depth):
        body = self._random.choice(["rule", "merge(rule, { name = rule.name })"])
        return f'[for rule in {self._written(value, depth)} : {body} if rule.name != ""]'
