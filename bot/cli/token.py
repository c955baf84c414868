"""`stopbox token`."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import click

from bot.basics.errors import InputError
from bot.cli.output import say, say_json
from bot.cli.repositories import find_repo
from bot.server.settings import Settings
from bot.server.wiring import Part, open_store, wire
from bot.store.database import Store
from bot.store.tokens import UploadToken

_MAX_NAME = 100


@click.group("token")
def command() -> None:
    """Make, list and revoke upload tokens. Run it with the server's settings."""


@command.command()
@click.argument("repository")
@click.option("--name", default="ci", show_default=True, help="Shown as the author of what it uploads.")
@click.option("--days", type=click.IntRange(1, 36500), help="Let it expire after this many days.")
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both have the repository.")
@click.pass_obj
def create(parts: Sequence[Part] | None, repository: str, name: str, days: int | None, forge_name: str | None) -> None:
    """Print a token that is good for one REPOSITORY, such as team/infra."""
    if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME:
        raise InputError(f"--name must be one line of 1 to {_MAX_NAME} characters.")
    services = wire(Settings(), parts or ()).services
    store = services.store
    repo = find_repo(services.forges, repository, forge_name)
    store.repos.remember(repo)
    say(store.tokens.create(repo.ref, name, store.now() + timedelta(days=days) if days else None))
    say(f"Good for {repo.path} only. It cannot be shown again.", err=True)


@command.command("list")
@click.argument("repository", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_tokens(repository: str | None, as_json: bool) -> None:
    """List the tokens, or those of one REPOSITORY."""
    store = open_store(Settings())
    rows = [_row(store, token) for token in store.tokens.list()]
    rows = [row for row in rows if repository is None or str(row["repository"]).lower() == repository.lower()]
    if as_json:
        say_json({"tokens": rows})
    elif rows:
        _print_table([[name.upper() for name in rows[0]], *([_cell(value) for value in row.values()] for row in rows)])
    else:
        say("No tokens.")


@command.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Revoke a token at once. Its ID is in `stopbox token list`, and in the token: stopbox_ID_..."""
    if not open_store(Settings()).tokens.revoke(token_id):
        raise InputError("No token has that id. `stopbox token list` shows them.")
    say(f"Revoked {token_id}.")


def _row(store: Store, token: UploadToken) -> dict[str, str | datetime | None]:
    repo = store.repos.get(token.repo)
    return {
        "id": token.id,
        "forge": token.repo.forge,
        "repository": repo.path if repo else str(token.repo),
        "name": token.name,
        "created": token.created,
        "expires": token.expires,
    }


def _cell(value: str | datetime | None) -> str:
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else value or "never"


def _print_table(lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
