"""A forge on a loopback port."""

import importlib
import json
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from bot.basics.refs import PullRef, Repo, RepoRef
from bot.sandbox.face import Face
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Request
from bot.sandbox.traffic import Call, Traffic
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import World

_FACES = {"github": "GitHubFace", "gitlab": "GitLabFace"}
_PAGE = re.compile(r"/(.+?)(?:/(?:pull|-/merge_requests)/(\d+))?")


class Sandbox:
    def __init__(self, name: str, host: str, **options: Any) -> None:
        self.name = name
        self.host = host
        self.url = f"http://{host}"
        self.world = World()
        self.webhooks = Webhooks()
        self.traffic = Traffic()
        self.crashes: list[Exception] = []
        self.stopping = threading.Event()
        self.shown_at: str | None = None
        """A page that shows its repositories. It has none of its own, so links to them are sent there."""
        face_class = getattr(importlib.import_module(f"bot.sandbox.{name}.face"), _FACES[name])
        self.face: Face = face_class(self.world, self.webhooks, self.url, **options)

    def repo(self, repo: Repository) -> Repo:
        """The repository as Stopbox names it."""
        return Repo(RepoRef(self.name, self.host, repo.id), repo.path, repo.default_branch, f"{self.url}/{repo.path}")

    def pull_ref(self, pull: PullRequest) -> PullRef:
        return PullRef(self.repo(pull.repo).ref, pull.number)

    def answer(self, request: Request) -> Reply | None:
        """None hangs up."""
        if page := self._page_for(request):
            return Reply(None, 302, {"Location": page})
        kind = self.face.kind_of(request)
        call = Call(request, is_write=kind == "write")
        (self.traffic.sign_ins if kind == "sign-in" else self.traffic.calls).append(call)
        self.stopping.wait(self.traffic.latency)
        fault = self.traffic.fault_for(call)
        if fault is None:
            call.reply = self._handle(request)
        elif fault.kind == "error":
            call.reply = Reply({"message": "Server Error"}, fault.status)
        elif fault.kind == "rate-limit":
            call.reply = self.face.rate_limited(fault.seconds)
        elif fault.kind == "hang":
            self.stopping.wait(fault.seconds)
        else:
            self._handle(request)
        return call.reply

    def _page_for(self, request: Request) -> str | None:
        found = _PAGE.fullmatch(request.path) if self.shown_at and request.method == "GET" else None
        if found is None or all(repo.path != found[1] for repo in list(self.world.repos.values())):
            return None
        return f"{self.shown_at}?repo={found[1]}" + (f"#pull-{found[2]}" if found[2] else "")

    def _handle(self, request: Request) -> Reply:
        try:
            with self.world.acting():
                return self.face.handle(request)
        except HttpError as error:
            return error.reply
        except Exception as error:
            self.crashes.append(error)
            return Reply({"message": "Server Error"}, 500)


@contextmanager
def start_sandbox(name: str, *, port: int = 0, **options: Any) -> Iterator[Sandbox]:
    """`options` go to the face. A crash in the sandbox is raised at the end, so that it cannot pass for an outage."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        sandbox = server.sandbox = Sandbox(name, f"127.0.0.1:{server.server_address[1]}", **options)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield sandbox
        finally:
            sandbox.stopping.set()
            server.stop()
            if sandbox.crashes:
                raise sandbox.crashes[0]


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    sandbox: Sandbox

    def stop(self) -> None:
        # Wakes the accepting thread at once, where the system allows it.
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """`Traffic` is the log."""

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, path, query, headers, self.rfile.read(int(headers.get("content-length", 0))))
        sandbox = self.server.sandbox
        reply = None if sandbox.stopping.is_set() else sandbox.answer(request)
        if reply is None:
            self.close_connection = True
        else:
            self._send(reply)

    def _send(self, reply: Reply) -> None:
        if reply.body is None or isinstance(reply.body, bytes):
            body, content_type = reply.body or b"", "application/octet-stream"
        else:
            body, content_type = json.dumps(reply.body).encode(), "application/json"
        self.send_response(reply.status)
        for name, value in {"Content-Type": content_type, "Content-Length": str(len(body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815
