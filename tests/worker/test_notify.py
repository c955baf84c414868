import pytest
import requests
import responses

from bot.basics.errors import UnavailableError
from bot.worker.notify import notify

URL = "https://chat.example/hooks/hunter2"


@responses.activate
def test_a_notification_is_posted_as_slack_takes_it():
    hook = responses.post(URL)

    notify(lambda: URL, "Do not apply")

    assert hook.calls[0].request.body == b'{"text": "Do not apply"}'


@responses.activate
@pytest.mark.parametrize("reply", [{"status": 302}, {"status": 404}, {"body": requests.ConnectionError(URL)}])
def test_a_failure_never_names_the_url(reply):
    responses.post(URL, **reply)

    with pytest.raises(UnavailableError) as raised:
        notify(lambda: URL, "Do not apply")
    assert "hunter2" not in str(raised.value)
