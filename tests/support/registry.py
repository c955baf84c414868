"""A module registry and archive server on loopback.

    with Registry() as registry:
        registry.publish("acme/db/aws", "1.0.0", {"main.tf": "..."})

`registry.environment` makes the commands take it for the public registry, and `installed(..., registry=registry)`
does the same for the server. It also answers under its own name, `registry.host`.
"""

import io
import json
import re
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_ROUTE = re.compile(r"/v1/modules/([\w-]+/[\w-]+/\w+)/(?:versions|([^/]+)/download)")


def tar_gz(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path, text in files.items():
            content = text.encode() if isinstance(text, str) else text
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class Registry(ThreadingHTTPServer):
    def __init__(self, token=None):
        """With a token, the registry's own routes need it."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.token = token
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests = []
        """The path and the `Authorization` header of each."""
        self.locations = {}
        self.replies = {}
        self.serve("/.well-known/terraform.json", json.dumps({"modules.v1": "/v1/modules/"}))

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="stopbox-test-")
        block = f'host "registry.terraform.io" {{\n  services = {{ "modules.v1" = "{self.url}/v1/modules/" }}\n}}\n'
        Path(self._folder.name, "terraformrc").write_text(block)
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.005}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def environment(self):
        """For the commands, with a cache of their own."""
        return {
            "TF_CLI_CONFIG_FILE": f"{self._folder.name}/terraformrc",
            "XDG_CACHE_HOME": self._folder.name,
            "STOPBOX_MODULE_HOSTS": self.host,
        }

    @property
    def settings(self):
        """For the server, with a cache of its own."""
        return {
            "STOPBOX_MODULE_HOSTS": self.host,
            "STOPBOX_MODULE_REGISTRIES": f"registry.terraform.io={self.url}/v1/modules/",
            "STOPBOX_MODULE_CACHE_DIR": f"{self._folder.name}/server",
        }

    def publish(self, module, version, files=None, *, location=None):
        """Give the files by path, or the source that the registry sends its clients to."""
        if location is None:
            location = f"/archives/{module}/{version}.tar.gz"
            self.serve(location, tar_gz(files))
        self.locations.setdefault(module, {})[version] = location

    def serve(self, path, body=b"", status=200, headers=None):
        """Answer this path, whatever its query. Returns its URL. A body that is callable is given the request."""
        self.replies[path] = (status, body.encode() if isinstance(body, str) else body, headers or {})
        return self.url + path

    def answer(self, path, authorization):
        route = _ROUTE.fullmatch(path)
        if path in self.replies or not route:
            return self.replies.get(path, (404, b"", {}))
        if self.token and authorization != f"Bearer {self.token}":
            return 401, b"", {}
        versions, version = self.locations.get(route[1], {}), route[2]
        if not versions or (version and version not in versions):
            return 404, b"", {}
        if version:
            return 204, b"", {"X-Terraform-Get": versions[version]}
        return 200, json.dumps({"modules": [{"versions": [{"version": each} for each in versions]}]}).encode(), {}

    def handle_error(self, *_):
        """A client may hang up on what is too large."""


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1).startswith(b"\x16"):  # A TLS handshake, which may hold no line end to wait for.
            self.rfile.read1()
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, body, headers = self.server.answer(self.path.partition("?")[0], self.headers["Authorization"])
        body = body(self) if callable(body) else body
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
