"""`stopbox setup github`: create the App, and keep its secrets."""

import os
import shlex
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import click

from bot.basics.errors import InputError
from bot.basics.loopback import is_safe_for_sign_in
from bot.cli.output import say
from bot.forges.github import manifest
from bot.forges.github.api import Host
from bot.forges.github.forge import PUBLIC_API
from bot.forges.github.manifest_page import ask_for_code

_KEY_FILE = "github-private-key.pem"
_SECRET_FILE = "github-webhook-secret"
_CLIENT_SECRET_FILE = "github-client-secret"


@click.command()
@click.option("--public-url", envvar="STOPBOX_PUBLIC_URL", required=True, help="Where GitHub can reach the server.")
@click.option("--org", help="The organisation that will own the App. Without it, your own account does.")
@click.option("--name", help="The App's name, which must be unique on GitHub.  [default: stopbox-ORG]")
@click.option(
    "--github-url", envvar="STOPBOX_GITHUB_URL", default=PUBLIC_API, show_default=True, help="The API's base."
)
@click.option(
    "--secrets",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="stopbox-secrets",
    show_default=True,
    help="The folder for the App's key and its two secrets.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The local page's port.  [default: any]")
@click.option(
    "--wait", type=click.FloatRange(0, 3600), default=3600, show_default=True, help="Seconds to wait for you."
)
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
def command(
    public_url: str,
    org: str | None,
    name: str | None,
    github_url: str,
    folder: Path,
    port: int,
    wait: float,
    browser: bool,
) -> None:
    """Create the GitHub App in your browser, and print the server's settings."""

    def invite(url: str) -> None:
        say("Open this page to create the App:", "", f"  {url}", "", err=True)
        if browser:
            webbrowser.open(url)

    _check_public_url(public_url)
    host, folder = Host(github_url, timeout=30), folder.absolute()
    # GitHub hands over the key only once, so make sure first that it can be kept.
    _prepare(folder)
    name = name or (f"stopbox-{org}" if org else "stopbox")
    code = ask_for_code(host, name=name, public_url=public_url, organisation=org, port=port, wait=wait, invite=invite)
    app = manifest.redeem(host, code)
    settings = {
        "URL": host.api_url,
        "APP_ID": app.id,
        "PRIVATE_KEY_FILE": _write_secret(folder / _KEY_FILE, app.pem),
        "WEBHOOK_SECRET_FILE": _write_secret(folder / _SECRET_FILE, app.webhook_secret),
    }
    sign_in = {
        "CLIENT_ID": app.client_id,
        "CLIENT_SECRET_FILE": _write_secret(folder / _CLIENT_SECRET_FILE, app.client_secret),
    }
    can_sign_in = is_safe_for_sign_in(public_url)
    say("The App is ready. Give the server these settings:", "", err=True)
    for setting, value in (settings | sign_in if can_sign_in else settings).items():
        say(f"STOPBOX_GITHUB_{setting}={shlex.quote(str(value))}")
    if can_sign_in:
        say(f"STOPBOX_PUBLIC_URL={shlex.quote(public_url)}")  # The server does not start with a client id alone.
    else:
        say(
            "", f"The dashboard stays off, since signing in needs https://. Its client id is {app.client_id}.", err=True
        )
    say("", f"Then install the App at {app.html_url}/installations/new, and run `stopbox doctor`.", err=True)


def _check_public_url(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise InputError("--public-url must be like https://stopbox.example.com")


def _prepare(folder: Path) -> None:
    for path in (folder / _KEY_FILE, folder / _SECRET_FILE, folder / _CLIENT_SECRET_FILE):
        if os.path.lexists(path):
            raise InputError("exists already; move it, or choose another folder with --secrets", file=str(path))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _write_secret(folder / _KEY_FILE, "").unlink()
    except OSError as error:
        raise InputError(f"cannot be written to: {error.strerror}", file=str(folder)) from None


def _write_secret(path: Path, secret: str) -> Path:
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secret)
    return path
