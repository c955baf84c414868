"""Signing in and out. A person can be signed in to each forge at once."""

import hmac
import re
import secrets
from collections.abc import Sequence
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, abort, redirect, request
from werkzeug import Response

from bot.forges.errors import ForgeError
from bot.forges.sign_in import SignIn
from bot.store.database import Store
from handlers.dashboard.access import Viewer
from handlers.dashboard.sessions import LIFETIME, Sessions, readable_by

_ATTEMPT = "attempt"
_TIME_TO_SIGN_IN = timedelta(minutes=10)
_OWN_PAGE = re.compile(r"(/repository)?(\?[\w%=&+.:/@~*,-]{0,1500})?", re.ASCII)


class ForgeAccess:
    def __init__(self, store: Store, sign_ins: Sequence[SignIn], public_url: str) -> None:
        self.providers = [sign_in.provider for sign_in in sign_ins]
        self._sign_ins = {sign_in.provider.forge: sign_in for sign_in in sign_ins}
        self._sessions = Sessions(store)
        self._home = f"{public_url}/dashboard"
        self._secure = public_url.startswith("https:")

    def viewer(self) -> Viewer | None:
        found = {forge: self._sessions.reader(self._cookie(forge)) for forge in self._sign_ins}
        readers = [reader for reader in found.values() if reader]
        others = tuple(provider for provider in self.providers if not found[provider.forge])
        return Viewer(readable_by(*readers), tuple(one.login for one in readers), others) if readers else None

    def add_routes(self, routes: Blueprint) -> None:
        routes.add_url_rule("/sign-in/<forge>", "sign_in", self._begin)
        routes.add_url_rule("/callback/<forge>", "callback", self._finish)
        routes.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])

    def _begin(self, forge: str) -> Response:
        sign_in = self._sign_ins.get(forge) or abort(404)
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        attempt = {"forge": forge, "state": state, "verifier": verifier, "next": _own_page(request.args.get("next"))}
        response = redirect(sign_in.url(self._callback(forge), state, verifier))
        self._set_cookie(response, _ATTEMPT, urlencode(attempt), _TIME_TO_SIGN_IN)
        return response

    def _finish(self, forge: str) -> Response:
        sign_in = self._sign_ins.get(forge) or abort(404)
        attempt = dict(parse_qsl(self._cookie(_ATTEMPT) or ""))
        expected, given = attempt.get("state", "").encode(), request.args.get("state", "").encode()
        if attempt.get("forge") != forge or not expected or not hmac.compare_digest(expected, given):
            abort(400, "This sign-in has expired, or was not started in this browser.")
        if not request.args.get("code"):
            abort(403, f"{sign_in.provider.title} did not sign you in.")
        try:
            reader = sign_in.finish(self._callback(forge), request.args["code"], attempt.get("verifier", ""))
        except ForgeError as error:
            abort(403, str(error))
        response = redirect(self._home + _own_page(attempt.get("next")), 303)
        self._set_cookie(response, forge, self._sessions.start(reader), LIFETIME)
        self._set_cookie(response, _ATTEMPT, "", timedelta())
        return response

    def _sign_out(self) -> Response:
        """Another site's form is sent without the cookies, and so ends nothing."""
        response = redirect(self._home, 303)
        for forge in self._sign_ins:
            if key := self._cookie(forge):
                self._sessions.end(key)
                self._set_cookie(response, forge, "", timedelta())
        return response

    def _callback(self, forge: str) -> str:
        return f"{self._home}/callback/{forge}"

    def _cookie(self, name: str) -> str | None:
        return request.cookies.get(self._cookie_name(name))

    def _set_cookie(self, response: Response, name: str, value: str, life: timedelta) -> None:
        response.set_cookie(self._cookie_name(name), value, life, secure=self._secure, httponly=True, samesite="Lax")

    def _cookie_name(self, name: str) -> str:
        """With this prefix, a browser lets no other host of the domain set it."""
        return f"{'__Host-' if self._secure else ''}stopbox-{name}"


def _own_page(wanted: str | None) -> str:
    """What follows `/dashboard` in the address to come back to."""
    return wanted if wanted and _OWN_PAGE.fullmatch(wanted) else ""
