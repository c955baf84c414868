"""The one outbound webhook, in the form that Slack accepts."""

import requests

from bot.basics.errors import UnavailableError
from bot.basics.secret import Secret

_TIMEOUT_SECONDS = 10


def notify(url: Secret, text: str) -> None:
    """Any failure is `UnavailableError`. The URL is a credential, so no error names it."""
    try:
        with requests.post(
            url(), json={"text": text}, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as reply:
            status = reply.status_code
    except requests.RequestException as error:
        raise UnavailableError(f"The notification webhook cannot be reached ({type(error).__name__}).") from None
    if status >= 300:
        raise UnavailableError(f"The notification webhook answered {status}.")
