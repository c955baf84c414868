"""AWS clients with the credentials of the team's CI. boto3 is an optional extra, so it is imported late."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bot.basics.errors import StopboxError, UnavailableError

AwsClient = Any
Description = dict[str, Any]

_PASSING_TROUBLE = ("Throttl", "RequestLimitExceeded", "TooManyRequests")


class Aws:
    def __init__(self, default_region: str | None = None) -> None:
        try:
            import boto3
        except ImportError:
            raise StopboxError("stopbox health needs boto3: install Stopbox with its extra, stopbox[health]") from None
        with aws_errors():
            self._session = boto3.Session(region_name=default_region)
        self._clients: dict[tuple[str, str | None], AwsClient] = {}

    def client(self, service: str, region: str | None) -> AwsClient:
        from botocore.config import Config

        if (service, region) not in self._clients:
            config = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard"})
            self._clients[service, region] = self._session.client(service, region_name=region, config=config)
        return self._clients[service, region]


@contextmanager
def aws_errors() -> Iterator[None]:
    """Not being able to look says nothing about health, so it is an error and never a result."""
    from botocore import exceptions
    from botocore.parsers import ResponseParserError

    try:
        yield
    except exceptions.NoRegionError:
        raise StopboxError("no AWS region is known: pass --region, or set AWS_DEFAULT_REGION") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError, ResponseParserError):
        raise UnavailableError("AWS did not answer") from None
    except exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        if error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500 or code.startswith(_PASSING_TROUBLE):
            raise UnavailableError(f"AWS answered {error.operation_name} with {code}") from None
        raise StopboxError(f"AWS refused {error.operation_name} with {code}; check this job's role") from None
    except exceptions.BotoCoreError as error:
        raise StopboxError(f"AWS cannot be called: {error}") from None


def if_permitted(client: AwsClient, operation: str, **arguments: object) -> Description:
    """For calls that only explain a result: without the right to make one, the result still stands."""
    from botocore.parsers import ResponseParserError

    try:
        reply: Description = getattr(client, operation)(**arguments)
    except (client.exceptions.ClientError, ResponseParserError):
        return {}
    return reply
