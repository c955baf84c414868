"""`stopbox worker`."""

from collections.abc import Sequence

import click

from bot.server import hosting
from bot.server.wiring import Part


@click.command("worker")
@click.option("--port", type=click.IntRange(0, 65535), help="Answer /healthz, /readyz and /metrics on this port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.pass_obj
def command(parts: Sequence[Part] | None, port: int | None, host: str) -> None:
    """Run a worker alone. It takes the same STOPBOX_* variables as the server."""
    hosting.work(host, port, parts=parts or ())
