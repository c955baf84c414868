"""A provider's process, spoken to in version 5 of Terraform's plugin protocol."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from msgspec import msgpack

from scripts.providers.schema import Field, build, read_block
from scripts.providers.wire import Message, encode

_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}
_QUIET = {f"TF_LOG_{part}": "off" for part in ("SDK", "SDK_PROTO", "SDK_MUX", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA")}
_CHANNEL = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
_ERROR = 1


class NoAnswerError(Exception):
    """The provider panicked, or waits for an API."""


@dataclass
class Plan:
    state: Any
    replace_paths: set[str]
    is_legacy: bool


class Plugin:
    def __init__(self, program: Path, environment: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        self._program = program
        self._environment = {**environment, **_HANDSHAKE, **_QUIET}
        self._settings = settings

    def __enter__(self) -> "Plugin":
        self._start()
        try:
            schemas = self._call("GetSchema", timeout=300)
            self._provider = read_block(schemas.message(1).message(2))
            self._schemas = {entry.text(1): entry.data(2) for entry in schemas.messages(2)}
            self._configure()
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def type_names(self) -> list[str]:
        return sorted(self._schemas)

    def schema(self, name: str) -> list[Field]:
        return read_block(Message(self._schemas[name]).message(2))

    def validate(self, name: str, config: object) -> list[tuple[str, str]]:
        """The path and the text of each error."""
        return _errors(self._ask("ValidateResourceTypeConfig", name, config).messages(1))

    def plan(self, name: str, prior: object, proposed: object, config: object) -> Plan | None:
        """None if the provider refuses. It does not validate here, so most values will do."""
        answer = self._ask("PlanResourceChange", name, prior, proposed, config)
        if _errors(answer.messages(4)):
            return None
        state = msgpack.decode(answer.message(1).data(1))
        return Plan(state, {_dotted(path) for path in answer.messages(2)}, bool(answer.integer(5)))

    def _ask(self, method: str, name: str, *values: object) -> Message:
        try:
            return self._call(method, name.encode(), *map(_dynamic, values), timeout=20)
        except grpc.RpcError as error:
            self._stop()
            self._start()
            self._configure()
            raise NoAnswerError(name) from error

    def _call(self, method: str, *fields: bytes, timeout: float) -> Message:
        return Message(self._channel.unary_unary(f"/tfplugin5.Provider/{method}")(encode(*fields), timeout=timeout))

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [self._program], env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        assert self._process.stdout
        _, _, network, address, *_ = self._process.stdout.readline().split("|")
        self._channel = grpc.insecure_channel(f"{network}:{address}", _CHANNEL)

    def _configure(self) -> None:
        config = _dynamic(build(self._provider, self._settings))
        if errors := _errors(self._call("Configure", b"1.15.0", config, timeout=120).messages(1)):
            raise RuntimeError(f"{self._program.name} refuses its settings: {errors}")

    def _stop(self) -> None:
        self._channel.close()
        self._process.kill()
        self._process.communicate()


def _dynamic(value: object) -> bytes:
    return encode(msgpack.encode(value))


def _dotted(path: Message) -> str:
    return ".".join(step.text(1) for step in path.messages(1) if 1 in step)


def _errors(diagnostics: list[Message]) -> list[tuple[str, str]]:
    errors = (found for found in diagnostics if found.integer(1) == _ERROR)
    return [(_dotted(error.message(4)), f"{error.text(2)}: {error.text(3)}") for error in errors]
