"""`stopbox setup gitlab`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from bot.basics.errors import InputError
from bot.cli.output import say
from bot.server import setting_forms as forms
from bot.server.settings import Settings

if TYPE_CHECKING:
    from bot.forges.gitlab.api import GitLabApi

_TIMEOUT = 30


@click.command("gitlab")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--public-url", metavar="URL", help="Where GitLab reaches Stopbox.  [default: STOPBOX_PUBLIC_URL]")
@click.option("--group", is_flag=True, help="Each PATH is a group, and gets one hook for all its projects (Premium).")
@click.option("--external-check", is_flag=True, help="Also add the external status check (Ultimate).")
def command(paths: tuple[str, ...], public_url: str | None, group: bool, external_check: bool) -> None:
    """Add Stopbox's webhook to GitLab projects, or bring it up to date.

    Reads the server's own STOPBOX_GITLAB_* settings. Adding a hook takes a Maintainer: if the server's token is a
    Developer's, put a Maintainer's in STOPBOX_GITLAB_SETUP_TOKEN for this command.
    """
    from bot.forges.gitlab import hooks
    from bot.forges.gitlab.api import segment

    if group and external_check:
        raise click.UsageError("An external status check belongs to a project, so it cannot go with --group.")
    with closing(Settings()) as settings:
        url = _public_url(settings, public_url).removesuffix(hooks.ROUTE) + hooks.ROUTE
        secret = _value(settings, "GITLAB_WEBHOOK_SECRET", forms.one_line)
        signing_token = _value(settings, "GITLAB_SIGNING_TOKEN", forms.signing_token)
        shared_secret = _value(settings, "GITLAB_STATUS_CHECK_SECRET", forms.one_line) or secret or signing_token
        if not (shared_secret and (secret or signing_token)):
            raise InputError(
                "Set STOPBOX_GITLAB_WEBHOOK_SECRET, here and for the server. `openssl rand -hex 32` makes one."
            )
        api = _api(settings)
        for path in (_path_in(api.url, given) for given in paths):
            owner = f"/{'groups' if group else 'projects'}/{segment(path)}"
            with _explained(
                path, "a group's hook needs an Owner and Premium" if group else "a hook needs a Maintainer"
            ):
                outcome = hooks.ensure_hook(api, owner, url, secret=secret, signing_token=signing_token)
            say(f"{path}: {outcome} the hook to {url}")
            if external_check:
                with _explained(path, "an external status check needs a Maintainer and Ultimate"):
                    outcome = hooks.ensure_external_check(api, owner, url, shared_secret)
                say(f"{path}: {outcome} the external status check")
                if outcome == "updated":
                    say(f"{path}: GitLab keeps its old secret. For a new one, delete the check and run this again.")
    say(*_next_steps(external_check))


def _public_url(settings: Settings, given: str | None) -> str:
    try:
        url = given and forms.base_url(given)
    except InputError as error:
        raise InputError(f"--public-url {error}") from None
    if url := url or settings.url("PUBLIC_URL"):
        return url
    raise InputError("Give --public-url or set STOPBOX_PUBLIC_URL: the address at which GitLab reaches Stopbox.")


def _value(settings: Settings, name: str, form: Callable[[str], str]) -> str | None:
    secret = settings.secret(name, form)
    return secret() if secret else None


def _api(settings: Settings) -> "GitLabApi":
    from bot.forges.gitlab.api import GitLabApi

    token = settings.secret("GITLAB_SETUP_TOKEN", forms.token) or settings.secret("GITLAB_TOKEN", forms.token)
    if token is None:
        raise InputError("Set STOPBOX_GITLAB_SETUP_TOKEN to a Maintainer's token with the scope `api`.")
    return GitLabApi(settings.url("GITLAB_URL", "https://gitlab.com"), token, _TIMEOUT)


def _path_in(instance: str, given: str) -> str:
    """A path, or the address that a browser or `git clone` shows."""
    if "://" in given and not given.startswith(f"{instance}/"):
        raise InputError(f"{urlsplit(given).hostname} is not {instance}; set STOPBOX_GITLAB_URL")
    return given.removeprefix(instance).partition("/-/")[0].strip("/").removesuffix(".git")


@contextmanager
def _explained(path: str, needs: str) -> Iterator[None]:
    from bot.forges.errors import ForgeError

    try:
        yield
    except ForgeError as error:
        advice = f"Check the path, and that STOPBOX_GITLAB_SETUP_TOKEN has the rights: {needs}."
        raise InputError(f"{path}: {error}. {advice}") from None


def _next_steps(external_check: bool) -> list[str]:
    if external_check:
        step = 'turn on "Status checks must succeed", and set `block_with: external-check` in .stopbox.yml'
    else:
        step = 'turn on "Pipelines must succeed"'
    return [f"Next, in each project's Settings > Merge requests, {step}.", "Then run `stopbox doctor PROJECT`."]
