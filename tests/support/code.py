"""Small repositories of Terraform code, written in place."""

from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree

BACKEND = 'terraform {\n  backend "s3" {}\n}\n'


def configuration(files):
    return Configuration(MemoryTree(files))


def module_block(label, source, *arguments):
    lines = "".join(f"  {argument}\n" for argument in (f'source = "{source}"', *arguments))
    return f'module "{label}" {{\n{lines}}}\n'


def moved_block(source, target):
    return f"moved {{\n  from = {source}\n  to   = {target}\n}}\n"


class CountingTree(MemoryTree):
    """Notes every prefetch, and every read of a file that was not prefetched."""

    def __init__(self, contents):
        super().__init__(contents)
        self.prefetches = []
        self.surprises = []

    def prefetch(self, paths):
        self.prefetches.append(set(paths))

    def read(self, path):
        if not any(path in paths for paths in self.prefetches):
            self.surprises.append(path)
        return super().read(path)
