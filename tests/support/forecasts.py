"""A small module whose versions each hold one kind of change."""

from tests.support.code import module_block

_FIRST = """
variable "name" {}
variable "retention" { default = 7 }
variable "limits" {
  type    = object({ size = optional(number), burst = optional(number) })
  default = {}
}

resource "terraform_data" "store" {
  triggers_replace = var.name
}

resource "terraform_data" "settings" {
  input = { retention = var.retention, size = var.limits.size, burst = var.limits.burst }
}
"""
_REPLACES = _FIRST.replace("= var.name", '= "${var.name}-db"')

SAME, NEW_DEFAULT, REPLACES, RENAMES, MOVES, DROPS_A_KEY = "1.0.1", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0"
_VERSIONS = {
    "1.0.0": _FIRST,
    SAME: _FIRST + 'output "name" { value = var.name }\n',
    NEW_DEFAULT: _FIRST.replace("= 7", "= 30"),
    REPLACES: _REPLACES,
    RENAMES: _FIRST.replace('"store"', '"this"'),
    MOVES: _FIRST.replace('"store"', '"this"')
    + "moved {\n from = terraform_data.store\n to = terraform_data.this\n}\n",
    DROPS_A_KEY: _FIRST.replace("burst = optional", "peak = optional").replace("limits.burst", "limits.peak"),
    "2.0.0": _REPLACES.replace("= 7", "= 30").replace("burst = optional", "peak = optional").replace(".burst", ".peak"),
    "3.0.0": _FIRST,
}
LIMITS = "limits = { size = 10, burst = 20 }"
STORE, SETTINGS = "module.db.terraform_data.store", "module.db.terraform_data.settings"


def files_of(version):
    return {"main.tf": _VERSIONS[version]}


def publish(registry):
    for version in _VERSIONS:
        registry.publish("acme/db/aws", version, files_of(version))


def db(version, *arguments):
    return module_block("db", "acme/db/aws", f'version = "{version}"', 'name = "orders"', *arguments)


def written(folder, before, after):
    """The options that name the two sides."""
    for side, files in (("old", before), ("new", after)):
        for path, text in files.items():
            (folder / side / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / path).write_text(text)
    return "--before", folder / "old", "--after", folder / "new"
