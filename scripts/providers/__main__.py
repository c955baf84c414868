"""Measures a provider and writes its table: `python -m scripts.providers PROGRAM`."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

import click
from msgspec import json

from bot.terraform.providers.resource_types import TABLES, ResourceType
from scripts.providers.conditional import with_conditional
from scripts.providers.measuring import measure
from scripts.providers.offline import INHERITED, running


@click.command()
@click.argument("program", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--only", help="Measure the types that match this regular expression, and keep the other lines.")
@click.option("--seconds", default=30.0, show_default=True, help="How long one type may take.")
@click.option("--quick", is_flag=True, help="Make only the first round of changes to an SDKv2 type.")
def main(program: Path, only: str | None, seconds: float, quick: bool) -> None:
    provider = program.name.removeprefix("terraform-provider-").partition("_v")[0]
    table = TABLES / f"{provider}.json"
    types = json.decode(table.read_bytes(), type=dict[str, ResourceType]) if only and table.exists() else {}
    shares = []
    with running(provider, program) as plugin:
        for name in filter(re.compile(only or ".*").fullmatch, plugin.type_names()):
            types[name], share = measure(plugin, name, INHERITED.get(provider, {}), seconds, quick=quick)
            shares.append(share)
            print(f"{name} {share:.3f}", file=sys.stderr)
        _write(table, with_conditional(plugin, types))
    print(f"{len(shares)} types: {sum(map(bool, shares))} answered, {shares.count(1)} for every argument")


def _write(table: Path, types: Mapping[str, ResourceType]) -> None:
    lines = [json.encode(name) + b":" + json.encode(types[name], order="deterministic") for name in sorted(types)]
    table.write_bytes(b"{\n" + b",\n".join(lines) + b"\n}\n")


if __name__ == "__main__":
    main()
