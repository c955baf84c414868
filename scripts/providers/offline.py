"""Runs a provider with made-up credentials, and with a stub on loopback for every host that it may call."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jwt

from scripts.providers.plugin import Plugin

_GUID = "00000000-0000-0000-0000-000000000001"

INHERITED = {
    "aws": {"region": "us-east-1"},
    "google": {"project": "project1", "region": "us-central1", "zone": "us-central1-a"},
}
"""The provider's settings that a resource takes over where its own argument is null."""


class _Stub(BaseHTTPRequestHandler):
    """Refuses everything, as a proxy too, but for Azure's token and the table that each DynamoDB plan reads."""

    def do_GET(self) -> None:
        if self.path.startswith("/token"):
            token = jwt.encode({"oid": _GUID, "tid": _GUID, "appid": _GUID}, _GUID)
            self._answer(200, {"access_token": token, "token_type": "Bearer", "expires_in": "86400"})
        else:
            self._answer(403, {})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("X-Amz-Target", "").endswith(".DescribeTable"):
            self._answer(200, {"Table": {"TableStatus": "ACTIVE"}})
        else:
            self._answer(403, {})

    do_CONNECT = do_HEAD = do_PUT = do_POST  # noqa: N815

    def _answer(self, status: int, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def running(provider: str, program: Path) -> Iterator[Plugin]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Stub) as stub, TemporaryDirectory() as home:
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{stub.server_port}"
        url = f"http://{host}"
        environment = {
            **dict.fromkeys(["HOME", "TMPDIR"], home),
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL"], url),
            "AWS_EC2_METADATA_DISABLED": "true",
            "GCE_METADATA_HOST": host,
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
            "CHECKPOINT_DISABLE": "1",
            f"TF_LOG_PROVIDER_{provider.upper()}": "off",
            "GOGC": "400",
            "GOMAXPROCS": "1",
        }
        try:
            with Plugin(program, environment, {**_settings(provider, url), **INHERITED.get(provider, {})}) as plugin:
                yield plugin
        finally:
            stub.shutdown()


def _settings(provider: str, url: str) -> dict[str, Any]:
    match provider:
        case "aws":
            return {
                "access_key": "test",
                "secret_key": "test",
                "max_retries": 1,
                "skip_credentials_validation": True,
                "skip_metadata_api_check": "true",
                "skip_requesting_account_id": True,
            }
        case "google":
            return {"access_token": "test", "add_terraform_attribution_label": False}
        case "azurerm":
            return {
                "features": True,
                "subscription_id": _GUID,
                "tenant_id": _GUID,
                "use_cli": False,
                "use_msi": True,
                "msi_endpoint": f"{url}/token",
                "resource_provider_registrations": "none",
            }
    return {}
