"""Calls to HCP Terraform. A token goes to the configured host and nowhere else."""

from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import urljoin

import msgspec
import requests

from bot.basics.errors import StopboxError, UnavailableError
from bot.terraform.plans.refusals import MAX_BYTES

_TIMEOUT_SECONDS = (5, 30)
_Document = TypeVar("_Document")


class HcpRefusedError(StopboxError):
    """HCP Terraform said no, or asked for something that Stopbox will not do. Trying again cannot help."""


class HcpApi:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def owns(self, url: str) -> bool:
        # With the slash, the scheme, host and port are the configured ones however the rest is parsed.
        return url.lower().startswith(f"{self.url.lower()}/")

    def get(self, url: str, token: str, shape: type[_Document]) -> _Document:
        response = self._call("GET", url, token)
        try:
            return msgspec.json.decode(response.content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise UnavailableError(f"{self.url} gave a reply that Stopbox cannot read") from None

    def patch(self, url: str, token: str, document: Mapping[str, object]) -> None:
        if self._call("PATCH", url, token, msgspec.json.encode(document)).is_redirect:
            raise HcpRefusedError(f"{self.url} redirects elsewhere; check STOPBOX_HCP_URL")

    def plan_json(self, url: str, token: str) -> bytes:
        response = self._call("GET", url, token)
        if response.status_code == 204:
            raise UnavailableError("HCP Terraform has not finished the plan")
        if response.is_redirect:
            return self._download(urljoin(url, response.headers["Location"]))
        return response.content

    def _call(self, method: str, url: str, token: str, body: bytes | None = None) -> requests.Response:
        if not self.owns(url):
            raise HcpRefusedError(f"HCP Terraform named an address outside {self.url}; check STOPBOX_HCP_URL")
        try:
            response = requests.request(
                method,
                url,
                data=body,
                headers={"Content-Type": "application/vnd.api+json"},
                auth=_bearer(token),
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise UnavailableError(f"{self.url} did not answer ({type(error).__name__})") from None
        if response.status_code == 429 or response.status_code >= 500:
            raise UnavailableError(f"{self.url} answered {response.status_code}")
        if response.status_code >= 400:
            raise HcpRefusedError(f"{self.url} answered {response.status_code}; the token may lack the right")
        return response

    def _download(self, url: str) -> bytes:
        """The temporary address is its own credential: it gets no token, and appears in no error."""
        if self.url.startswith("https://") and not url.startswith("https://"):
            raise HcpRefusedError("HCP Terraform offered the plan over a connection that is not encrypted")
        chunks, size = [], 0
        try:
            with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                for chunk in response.iter_content(1024 * 1024):
                    size += len(chunk)
                    if size > MAX_BYTES:
                        raise HcpRefusedError(f"the plan is larger than {MAX_BYTES // 2**20} MB")
                    chunks.append(chunk)
        except requests.RequestException as error:
            raise UnavailableError(f"the plan could not be downloaded ({type(error).__name__})") from None
        return b"".join(chunks)


def _bearer(token: str) -> Callable[[requests.PreparedRequest], requests.PreparedRequest]:
    """As `auth`, because requests lets a `.netrc` file override a plain header."""

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    return sign
