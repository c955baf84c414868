"""`stopbox serve`."""

from collections.abc import Sequence

import click

from bot.server import hosting
from bot.server.wiring import Part


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--worker/--no-worker", default=True, help="Whether to run jobs too. It does unless told not to.")
@click.pass_obj
def command(parts: Sequence[Part] | None, port: int, host: str, worker: bool) -> None:
    """Run the server, with a worker inside. Its settings are STOPBOX_* variables."""
    hosting.serve(host, port, with_worker=worker, parts=parts or ())
