"""The upload API, as a CI step calls it."""

import uuid
from typing import TypeVar
from urllib.parse import quote

import msgspec
import requests

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.basics.secret import Secret
from bot.ci.credentials import BearerAuth
from bot.ci.deadline import Deadline
from bot.ci.environment import CiEnvironment
from bot.ci.replies import GateReply, Receipt, Refusal
from bot.records.evidence import Answer, Upload

_Reply = TypeVar("_Reply")
_TIMEOUT_SECONDS = (5, 20)


class UploadRefusedError(StopboxError):
    """The server understood and said no, so trying again cannot help."""


class UploadClient:
    def __init__(self, url: str, token: Secret, here: CiEnvironment) -> None:
        self._url = url
        self._token = token
        # Naming the repository lets the server refuse a token that was copied from another one.
        self._repository = {"repository": here.repository, "repository_id": here.repository_id}
        self._session = requests.Session()

    def send(self, upload: Upload, deadline: Deadline) -> Receipt:
        """Every attempt carries the same key, so one whose reply was lost is not stored twice."""
        body = msgspec.json.encode(upload)
        headers = {"Content-Type": "application/json", "Idempotency-Key": uuid.uuid4().hex}
        for _ in deadline.attempts():
            try:
                return self._call("POST", "uploads", Receipt, headers=headers, body=body)
            except UnavailableError as error:
                trouble = error
        raise UnavailableError(f"The {upload.kind} was not uploaded in {deadline.seconds:g} s: {trouble}.")

    def answer(self, receipt: Receipt, deadline: Deadline) -> Answer:
        for _ in deadline.attempts():
            try:
                if answer := self._call("GET", f"uploads/{quote(receipt.id, safe='')}", Receipt).answer:
                    return answer
                trouble = "the server has the upload, but no worker has judged it"
            except UnavailableError as error:
                trouble = str(error)
        raise UnavailableError(f"No verdict in {deadline.seconds:g} s: {trouble}.")

    def gate(self, pull: int, commit: str) -> GateReply:
        return self._call("GET", f"pulls/{pull}/checks/{commit}", GateReply)

    def _call(
        self,
        method: str,
        path: str,
        reply: type[_Reply],
        *,
        headers: dict[str, str] | None = None,
        body: bytes | None = None,
    ) -> _Reply:
        try:
            response = self._session.request(
                method,
                f"{self._url}/api/v1/{path}",
                params=self._repository,
                headers=headers,
                data=body,
                auth=BearerAuth(self._token()),
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise UnavailableError(f"{self._url} did not answer ({type(error).__name__})") from None
        if response.status_code in (408, 429) or response.status_code >= 500:
            raise UnavailableError(f"{self._url} answered {_explain(response)}")
        if response.status_code >= 300:
            raise UploadRefusedError(f"{self._url} answered {_explain(response)}")
        try:
            return msgspec.json.decode(response.content, type=reply)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise UploadRefusedError(
                f"{self._url} does not answer as a Stopbox server does; check STOPBOX_URL"
            ) from None


def server_url(text: str | None) -> str:
    if not text:
        raise InputError("say where the server is, with --url or STOPBOX_URL")
    scheme, _, rest = text.strip().rstrip("/").partition("://")
    if scheme not in ("http", "https") or not rest or set(rest) & set("@?# "):
        raise InputError("the server's address must look like https://stopbox.example.com")
    return f"{scheme}://{rest}"


def _explain(response: requests.Response) -> str:
    try:
        return f"{response.status_code}: {msgspec.json.decode(response.content, type=Refusal).error}"
    except (msgspec.DecodeError, UnicodeDecodeError):
        return f"{response.status_code} {response.reason}"
