"""Modules and callers of a few lines, and a registry of them in memory."""

from functools import cache

from bot.terraform.configuration import Configuration
from bot.terraform.packages import Package, Unread
from bot.terraform.tree import MemoryTree


def block(header, *lines):
    return f"{header} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def variable(name, *lines):
    return block(f'variable "{name}"', *lines)


def queue(*lines, name="this"):
    return block(f'resource "aws_sqs_queue" "{name}"', *lines)


def data(*lines, name="this"):
    return block(f'resource "terraform_data" "{name}"', *lines)


def output(name, value):
    return block(f'output "{name}"', f"value = {value}")


def call(version, *inputs, label="m", source="acme/m/aws"):
    return block(f'module "{label}"', f'source = "{source}"', f'version = "{version}"', *inputs)


def code(files):
    return Configuration(MemoryTree({"main.tf": files} if isinstance(files, str) else files))


class Registry:
    """By name and version, as in `m 1.0.0`."""

    def __init__(self, modules):
        self._code = cache(lambda name: code(modules[name]))
        self._modules = modules
        self.asked = []

    def __call__(self, request):
        self.asked.append(name := f"{request.source.name} {request.version or request.source.version}")
        if name not in self._modules:
            return Unread("there is no access")
        return Package(self._code(name), request.source.subdirectory or ".", name.split()[1])
