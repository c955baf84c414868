"""The loopback page that takes a browser through GitHub's manifest flow."""

import hmac
import html
import json
import queue
import secrets
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bot.basics.errors import InputError, StopboxError
from bot.forges.github import manifest
from bot.forges.github.api import Host

_PAGE = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>Stopbox</title><main><h1>Stopbox</h1>{}</main></html>'
)
_FORM = """<p>GitHub will show what the App asks for, and let you change its name.</p>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<button autofocus>Continue to GitHub</button></form>"""


class _Server(ThreadingHTTPServer):
    state: str
    form: str
    codes: queue.SimpleQueue[str]


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        # Without this, any web page could send the browser here with the code of an App of its own.
        if not hmac.compare_digest(query.get("state", "").encode(), self.server.state.encode()):
            self._show(403, "<p>Open the link that <code>stopbox setup github</code> printed.</p>")
        elif url.path == "/created" and "code" in query:
            self._show(200, "<p>GitHub has created the App. Go back to your terminal.</p>")
            self.server.codes.put(query["code"])
        else:
            self._show(200, self.server.form)

    def log_message(self, format: str, *args: Any) -> None:
        """The address holds the code, which is a secret."""

    def _show(self, status: int, content: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(_PAGE.format(content).encode())


def ask_for_code(
    host: Host,
    *,
    name: str,
    public_url: str,
    organisation: str | None,
    port: int,
    wait: float,
    invite: Callable[[str], None],
) -> str:
    """Serve the page, pass its address to `invite`, and wait for the code that GitHub sends back."""
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    with server:
        here = f"http://127.0.0.1:{server.server_port}"
        server.state, server.codes = secrets.token_urlsafe(24), queue.SimpleQueue()
        server.form = _FORM.format(
            action=html.escape(manifest.form_url(host, organisation, server.state)),
            manifest=html.escape(json.dumps(manifest.manifest(name, public_url, f"{here}/created"))),
        )
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            invite(f"{here}/?state={server.state}")
            return server.codes.get(timeout=wait)
        except queue.Empty:
            raise StopboxError(
                f"GitHub did not send the browser back within {wait:g} seconds; run this again"
            ) from None
        finally:
            server.shutdown()
