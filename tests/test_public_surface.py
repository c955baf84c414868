"""What other programs may rely on. A line can be added to public_surface.txt, but never changed or removed.

STOPBOX_TEST_REWRITE=1 writes the file anew, for review.
"""

import inspect
import os
import re
from functools import cached_property

import click
import msgspec.inspect
import pytest

from bot import api
from bot.cli.main import main
from bot.policy.model import Policy
from bot.posts.model import PostedApply, PostedPlan
from bot.recipes.recipe import Recipe
from bot.records.evidence import Answer, Upload
from bot.records.pull import CHECK_NAME
from bot.review.commands import NAMES
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire, worker_pool
from tests.support.json_outputs import json_outputs
from tests.support.places import ROOT
from tests.support.released import RELEASE, STORED

SNAPSHOT = ROOT / "tests" / "public_surface.txt"
# Their keys are a module's own names.
KEYED_BY_DATA = {f"recipe draft {key}" for key in ("inputs", "outputs", "keys", "defaults", "submodules")}


def commands(command, path):
    context = click.Context(command)
    yield f"command {path}"
    for parameter in command.params:
        yield from (f"command {path} {name}" for name in (*parameter.opts, *parameter.secondary_opts))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def keys(kind, seen):
    """Each struct's keys once, however often it is used."""
    if isinstance(kind, msgspec.inspect.StructType):
        if kind.cls not in seen:
            seen.add(kind.cls)
            for field in kind.fields:
                yield f"{kind.cls.__name__}.{field.encode_name}"
                yield from keys(field.type, seen)
        return
    for one in inner_types(kind):
        yield from keys(one, seen)


def inner_types(kind):
    inner = (getattr(kind, name, None) for name in ("type", "item_type", "value_type"))
    return (*getattr(kind, "types", ()), *getattr(kind, "item_types", ()), *filter(None, inner))


def paths(kind, members, path=""):
    """Each member and each word by its path, and not by its class, which may be renamed."""
    if isinstance(kind, msgspec.inspect.StructType):
        for name, member in members(kind, path):
            yield f"{path}.{name}"
            yield from paths(member, members, f"{path}.{name}")
    elif isinstance(kind, msgspec.inspect.LiteralType):
        yield from (f"{path} = {word}" for word in kind.values)
    elif isinstance(kind, msgspec.inspect.DictType):
        yield from (f"{path}.{word}" for word in getattr(kind.key_type, "values", ()))
        yield from paths(kind.value_type, members, f"{path}.*")
    else:
        is_list = isinstance(kind, msgspec.inspect.CollectionType | msgspec.inspect.TupleType)
        for one in inner_types(kind):
            yield from paths(one, members, f"{path}[]" if is_list else path)


def encoded_members(struct, path):
    return [(field.encode_name, field.type) for field in struct.fields]


def stored():
    names = {table if column == "value" else f"{table}.{column}": kind for (table, column), kind in STORED.items()}
    # These two are stored only as a digest, in the evidence's origin.
    for name, kind in (names | {"posted-plan": PostedPlan, "posted-apply": PostedApply}).items():
        found = paths(msgspec.inspect.type_info(kind), encoded_members)
        lines = {f"stored {name} {path.removeprefix('.')}" for path in found}
        yield from lines - {"stored evidence withdrawn"}  # Worked out anew each time, and never stored.


def python_results():
    exported = {name: getattr(api, name) for name in api.__all__}

    def attributes(struct, path):
        # An exported type is listed under its own name, and a recipe's parts as the recipe format.
        if path in exported or not (struct.cls in exported.values() or path.startswith("Recipe.")):
            yield from ((field.name, field.type) for field in struct.fields if not field.name.startswith("_"))
            properties = inspect.getmembers(struct.cls, lambda member: isinstance(member, property | cached_property))
            yield from ((name, None) for name, _ in properties if not name.startswith("_"))

    for name, member in exported.items():
        if not inspect.isfunction(member):
            yield from (f"python {path}" for path in paths(msgspec.inspect.type_info(member), attributes, name))


def json_keys(value, command, path=""):
    if isinstance(value, list):
        for item in value:
            yield from json_keys(item, command, f"{path}[]")
    elif isinstance(value, dict) and f"{command} {path}" not in KEYED_BY_DATA:
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            yield f"json stopbox {command}: {inner}"
            yield from json_keys(item, command, inner)


def python_api():
    for name in api.__all__:
        yield f"python {name}"
        if inspect.isfunction(member := getattr(api, name)):
            yield from (f"python {name}({argument})" for argument in inspect.signature(member).parameters)


def in_source(pattern):
    sources = [path for package in ("bot", "handlers") for path in (ROOT / package).rglob("*.py")]
    return {found for path in sources if "sandbox" not in path.parts for found in re.findall(pattern, path.read_text())}


def server(folder):
    """The routes and settings of a server that has everything switched on."""
    secrets = ("TOKEN", "WEBHOOK_SECRET", "CLIENT_ID", "CLIENT_SECRET")
    given = {f"{forge}_{name}": "unused" for forge in ("GITHUB", "GITLAB") for name in secrets}
    given |= {f"{service}_URL": "http://127.0.0.1:9" for service in ("GITHUB", "GITLAB", "HCP", "PUBLIC")}
    given |= dict.fromkeys(("HCP_HMAC_KEY", "HCP_TOKEN", "ATLANTIS_WEBHOOK_SECRET"), "unused-but-long-enough")
    given["DATABASE_URL"] = f"sqlite:///{folder}/stopbox.db"
    settings = Settings({f"STOPBOX_{name}": value for name, value in given.items()})
    wiring = wire(settings)
    worker_pool(wiring)
    for rule in web_app(wiring).url_map.iter_rules():
        yield from (f"route {method} {rule}" for method in rule.methods - {"HEAD", "OPTIONS"})
    yield from (f"setting STOPBOX_{name}" for name in settings._asked)
    wiring.disconnect()


def surface(folder):
    yield from commands(main, "stopbox")
    yield from python_api()
    yield from python_results()
    yield from stored()
    for command, output in json_outputs(folder):
        yield from json_keys(output, command)
    yield f"check {CHECK_NAME}"
    yield from (f"comment /stopbox {name}" for name in NAMES)
    for name, struct in [("policy", Policy), ("recipe", Recipe), ("upload", Upload), ("answer", Answer)]:
        yield from (f"{name} {key}" for key in keys(msgspec.inspect.type_info(struct), set()))
    yield from (f"metric {name}" for name in in_source(r'(?:Counter|Histogram|GaugeMetricFamily)\(\s*"(stopbox_\w+)"'))
    yield from server(folder)
    # Read only for one way of logging in to Vault, or by a client, so starting a server does not show them.
    rarely_read = r'"(VAULT_[A-Z_]+)"|STOPBOX_(URL|TOKEN|ID_TOKEN|GITLAB_SETUP_TOKEN|LOG_LEVEL)\b|"(WEB_\w+|LOG_LEVEL)"'
    yield from (f"setting STOPBOX_{''.join(groups)}" for groups in in_source(rarely_read))


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return sorted(set(surface(tmp_path_factory.mktemp("surface"))))


def test_the_public_surface_is_the_recorded_one(lines):
    if os.environ.get("STOPBOX_TEST_REWRITE"):
        SNAPSHOT.write_text("\n".join(lines) + "\n")
    assert lines == SNAPSHOT.read_text().splitlines()


@pytest.mark.parametrize("name", ["public_surface.txt", "keys_and_words.txt"])
def test_nothing_that_was_released_is_gone(lines, name):
    assert set((RELEASE / name).read_text().splitlines()) - set(lines) == set()


def test_every_command_that_prints_json_has_its_keys_recorded(lines):
    offered = {found[1] for line in lines if (found := re.fullmatch("command (.*) --json", line))}
    recorded = {found[1] for line in lines if (found := re.match("json (.*?):", line))}
    assert recorded == offered
