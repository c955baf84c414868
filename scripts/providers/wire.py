"""Protocol buffers by field number, which spares the few messages that are needed a generated module."""

from collections import defaultdict
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


class Message:
    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[Any]] = defaultdict(list)
        for field in UnknownFieldSet(Empty.FromString(data)):
            self._fields[field.field_number].append(field.data)

    def __contains__(self, number: int) -> bool:
        return bool(self._fields[number])

    def integer(self, number: int) -> int:
        return next(iter(self._fields[number]), 0)

    def data(self, number: int) -> bytes:
        return next(iter(self._fields[number]), b"")

    def text(self, number: int) -> str:
        return self.data(number).decode()

    def message(self, number: int) -> "Message":
        return Message(self.data(number))

    def messages(self, number: int) -> list["Message"]:
        return [Message(data) for data in self._fields[number]]


def encode(*fields: bytes) -> bytes:
    """A message whose fields 1, 2, ... are these strings or messages."""
    message = bytearray()
    for number, data in enumerate(fields, 1):
        message.append(number << 3 | 2)
        size = len(data)
        while size > 127:
            message.append(size & 127 | 128)
            size >>= 7
        message.append(size)
        message += data
    return bytes(message)
