"""The adapter's calls to Gitea."""

import itertools

import requests

from bot.basics.errors import UnavailableError
from bot.forges.errors import ConflictError, ForgeError, NotFoundError

_PAGE = 50


class Api:
    def __init__(self, url, token, on_call=None):
        self.url = url
        self.token = token
        self._on_call = on_call
        self._own_id = None

    def own_id(self):
        self._own_id = self._own_id or self.get("/user")["id"]
        return self._own_id

    def call(self, method, path, body=None, **query):
        if self._on_call:
            self._on_call(method, path)
        headers = {"Authorization": f"token {self.token()}"}
        try:
            with requests.Session() as session:
                session.trust_env = False
                url = f"{self.url}/api/v1{path}"
                reply = session.request(method, url, params=query, json=body, headers=headers, timeout=30)
        except requests.RequestException as error:
            raise UnavailableError(f"Gitea did not answer {method} {path} ({type(error).__name__})") from None
        if reply.ok:
            return reply
        refusal = {404: NotFoundError, 409: ConflictError}.get(reply.status_code, ForgeError)
        error = UnavailableError if reply.status_code >= 500 or reply.status_code == 429 else refusal
        raise error(f"Gitea answered {method} {path} with {reply.status_code}")

    def get(self, path, **query):
        return self.call("GET", path, **query).json()

    def find(self, path, **query):
        try:
            return self.get(path, **query)
        except NotFoundError:
            return None

    def list(self, path, **query):
        for page in itertools.count(1):
            items = self.get(path, page=page, limit=_PAGE, **query) or []
            yield from items
            if len(items) < _PAGE:
                return
