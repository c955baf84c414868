"""Inputs that are made by repeating and nesting fragments, and the readers that take them.

The tests read them at a small size, for crashes. `benchmarks/pumping.py` compares their cost at two sizes.
"""

from contextlib import suppress
from typing import NamedTuple

from bot.basics.errors import InputError
from bot.basics.masking import mask_credentials
from bot.editing.choose import calls_to_migrate
from bot.editing.rewrite import rewrite
from bot.policy.globs import matches
from bot.policy.loading import OperatorPolicy
from bot.recipes.loading import built_in, parse_recipe
from bot.report import markdown
from bot.terraform.address import parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.parsing import parse
from bot.terraform.hcl.redaction import redact
from bot.terraform.hcl.tokens import format_hcl
from bot.terraform.sources import parse_source
from bot.terraform.tree import MemoryTree
from bot.terraform.versions import parse_constraint
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace

TEXT = [*"a1 $%@:/.-_*?=&#`\\é<>~[]{}(),|!", "\t", "://", "$${", "\\n", '\\"', "${a}", "../", "1.", "**/", "A", "v1"]
CODE = [
    *"a1 \n#.,-!*[](){}\"",
    "\r\n", "a = 1\n", "k@N = 1\n", "k@N = 1,", "(a) = 1\n", "b {}\n", "# c\n", "/* c */", "a,", '"a",',
    "{},", ".a", "[0]", "+ 1", "a ? b :", "<<E\n", "E\n", "<<E\nE\n,", "${a}", "%{if a}b%{endif}", "1e9,",
    "[ * ]", "module ", "local.l@N,",
]  # fmt: skip
YAML = [
    *"a1 \n#:,-*&?!|>[]{}\"'",
    "\t", "- a\n", "  - a@N\n", "k@N: 1\n", "  k@N: v@N\n", "a@N,", "*x,", "&x ", "<<: *x\n", "---\n",
    "{key}", "*.", "a.", "**/", "{dir: a@N},", "{keep: a@N},", "k@N: v@N,",
    "{id: s@N, do: t},", "{from: a.b@N, to: c.d@N},",
]  # fmt: skip
NESTS = [("[", "]"), ("(", ")"), ("{a = ", "}"), ('"${', '}"'), ("f(", ")"), ("{a: ", "}"), ("[for x in ", " : x]")]
DEFINITIONS = [
    '"${@P}${@P}"', "[@P, @P]", "concat(@P, @P)", "{ a = @P, b = @P }", "merge(@P, { k@N = 1 })", "@P * @P", "@P",
    "flatten([@P, @P])", "upper(@S)", 'split("a", @S)', 'replace(@S, "a", "aa")', "[for x in @L : [for y in @L : 1]]",
    "[for x in @L : length(toset(split(\"a\", @S)))]", "[for x in @L : contains(@L, -1)]", "try(@P[0], @P, @S)",
    "var.x ? [@P, @P] : [@P, @P]", "can(@P) ? [@P, @P] : []", "@S", "[for x in @L : lower(@S)]", "sort(keys(@P))",
]  # fmt: skip

OLD_SOURCE = "https://get.upwind.io/terraform/modules/aws-ecs-sensor/aws-ecs-sensor-1.0.0.tar.gz"
CALL = f'module "m" {{\n  source = "{OLD_SOURCE}"\n  @\n}}\n'
RECIPE = "id: a\ntitle: t\nold: {registry: a/b/c, versions: '~> 1.0'}\nnew: {version: 2.0.0}\n"


class Pump(NamedTuple):
    reader: str
    frame: str
    """With `@` where the pumped text goes."""
    unit: str
    closing: str = ""

    def text(self, times):
        """In the unit, `@N` counts up. In a local, `@P` is the one before, `@S` a long string and `@L` a long list."""
        unit = self.unit.replace("@S", "local.text").replace("@L", "local.list").replace("@P", "local.l@M")
        body = "".join(unit.replace("@N", str(at + 1)).replace("@M", str(at)) for at in range(times))
        before, _, after = self.frame.replace("@Z", str(times)).partition("@")
        return before + body + ("a" + self.closing * times if self.closing else "") + after

    def read(self, text):
        """A refusal is an answer too. Anything else that is raised is a crash."""
        with suppress(InputError):
            READERS[self.reader](text)


def _read_hcl(text):
    parse(text)
    redact(format_hcl(text))


def _read_module(text, name="main.tf"):
    config = Configuration(MemoryTree({f"app/{name}": text.encode()}))
    reads_any(config, Workspace("app"), frozenset({"other/main.tf"}))
    rewrite(config, calls_to_migrate(config, built_in()))


def _read_words(text):
    source = parse_source(text)
    for read in (parse_constraint, parse_address, mask_credentials, markdown.prose, markdown.cell, markdown.fenced):
        with suppress(InputError):
            read(text)
    return source.safe, source.safe_name, matches(text, "envs/prod"), matches("**/a*/b", text)


READERS = {
    "hcl": _read_hcl,
    "module": _read_module,
    "evaluator": _read_module,
    "json": lambda text: _read_module(text, "main.tf.json"),
    "words": _read_words,
    "policy": lambda text: OperatorPolicy().for_repo("acme/infra", text.encode()),
    "recipe": lambda text: parse_recipe(text, "recipe.yml"),
}
_STRINGS = ['x = "@"\n', "x = <<E\n@\nE\n", "x = <<-E\n  @\n  E\n", "# @\n", 'b "@" {}\n']
_RECIPE_PARTS = [
    "@", "inputs: [@]", "inputs: [{rename: {@}}]", "inputs: [{keep: '@'}]", "inputs: [{set: {a: '@'}}]", "moves: [@]",
    "steps: [@]",
]  # fmt: skip
_FRAMES = [
    ("hcl", _STRINGS, TEXT),
    ("hcl", ["@\n", "x = [@]\n", "x = {\n@\n}\n", "x = a@\n", "b {\n@\n}\n", *_STRINGS[:3]], CODE),
    ("module", [CALL.replace("@", f"proxy_configuration = {each[4:]}") for each in _STRINGS[:3]], TEXT),
    ("module", [CALL.replace("@", each) for each in ("@", "tags = {\n@\n}", "subnets = [@]", "}\n@\nlocals {")], CODE),
    ("module", ['module "m" {\n  source = "@"\n}\n', 'module "m" {\n  source = "a/b/c"\n  version = "@"\n}\n'], TEXT),
    ("json", ['{"module": {"m": {"source": "a/b/c", "x": "@"}}}', '{"locals": {"x": [@1]}}'], TEXT),
    ("words", ["@", "https://@", "https://h/@.zip", "git::@?ref=1", "module.@", 'a.b["@"]', ">= @"], TEXT),
    ("policy", ["@", "x: &x [a]\nposters: [@]", "workspaces: [@]", "ignore:\n@", "mode: @", "ignore: ['@']"], YAML),
    ("recipe", [RECIPE + each for each in _RECIPE_PARTS], YAML),
]  # fmt: skip
_LOCALS = (
    'locals {\n  l0 = ["a"]\n  list = range(1000)\n  text = join("", [for x in local.list : "'
    + "a" * 900
    + '"])\n@}\n'
    + CALL.replace("@", "for_each = local.l@Z\n  proxy_configuration = [local.l@Z]")
)


def definitions():
    """Locals that are each built from the one before, or that all work on one large value."""
    for start in ('["a"]', '"a"', "{ a = 1 }", "3"):
        frame = _LOCALS.replace('["a"]', start)
        yield from (Pump("evaluator", frame, f"  l@N = {each}\n") for each in DEFINITIONS if "@P" in each)
    yield from (
        Pump("evaluator", _LOCALS, f"  l@N = try(@P.x, [@P, {each}][1])\n") for each in DEFINITIONS if "@P" not in each
    )


def drawn(random):
    reader, frames, fragments = random.choice(_FRAMES)
    if fragments is not TEXT and random.random() < 0.05:
        return Pump(reader, random.choice(frames), *random.choice(NESTS))
    return Pump(reader, random.choice(frames), "".join(random.choices(fragments, k=random.choice((1, 1, 2, 3)))))


def singles():
    """Every fragment alone in every frame."""
    return [
        Pump(reader, frame, unit) for reader, frames, fragments in _FRAMES for frame in frames for unit in fragments
    ]
