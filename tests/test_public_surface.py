"""What other programs may rely on. A line can be added to public_surface.txt, but never changed or removed.

STOPBOX_TEST_REWRITE=1 writes the file anew, for review.
"""

import inspect
import os
import re

import click
import msgspec.inspect

from bot import api
from bot.cli.main import main
from bot.cli.settings import Settings
from bot.cli.wiring import web_app, wire, worker_pool
from bot.migration.recipe import Recipe
from bot.migration.review.commands import NAMES
from bot.migration.state import CHECK_NAME
from bot.migration.upload import Answer, Upload
from bot.policy.model import Policy
from tests.support.places import ROOT

SNAPSHOT = ROOT / "tests" / "public_surface.txt"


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
    inner = (getattr(kind, name, None) for name in ("type", "item_type", "value_type"))
    for one in (*getattr(kind, "types", ()), *getattr(kind, "item_types", ()), *filter(None, inner)):
        yield from keys(one, seen)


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
    yield f"check {CHECK_NAME}"
    yield from (f"comment /stopbox {name}" for name in NAMES)
    for name, struct in [("policy", Policy), ("recipe", Recipe), ("upload", Upload), ("answer", Answer)]:
        yield from (f"{name} {key}" for key in keys(msgspec.inspect.type_info(struct), set()))
    yield from (f"metric {name}" for name in in_source(r'(?:Counter|Histogram|GaugeMetricFamily)\(\s*"(stopbox_\w+)"'))
    yield from server(folder)
    # Read only for one way of logging in to Vault, or by a client, so starting a server does not show them.
    rarely_read = r'"(VAULT_[A-Z_]+)"|STOPBOX_(URL|TOKEN|ID_TOKEN|GITLAB_SETUP_TOKEN|LOG_LEVEL)\b|"(WEB_\w+|LOG_LEVEL)"'
    yield from (f"setting STOPBOX_{''.join(groups)}" for groups in in_source(rarely_read))


def test_the_public_surface_is_the_recorded_one(tmp_path):
    lines = sorted(set(surface(tmp_path)))
    if os.environ.get("STOPBOX_TEST_REWRITE"):
        SNAPSHOT.write_text("\n".join(lines) + "\n")
    assert lines == SNAPSHOT.read_text().splitlines()
