"""Detection and workspace search in a repository of 1,000 root modules, as a ratio to parsing all of its files.

Run with `python benchmarks/large_repository.py`. Exits 1 if a ratio is over its limit.
"""

import sys
import time

from bot.changes.detect import detect
from bot.policy.model import Policy
from bot.recipes.loading import built_in
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.parsing import parse
from bot.terraform.tree import MemoryTree
from bot.workspaces.find import find_workspaces

ROOTS = 1000
CALL = 'module "network" {{\n  source  = "acme/network/aws"\n  version = "{version}"\n  name    = "{name}"\n}}\n'
ROOT = 'terraform {{\n  backend "s3" {{ key = "{name}" }}\n}}\nmodule "base" {{ source = "../../modules/base" }}\n'
RESOURCE = (
    'resource "aws_s3_bucket" "b{index}" {{\n  bucket = "${{var.prefix}}-{name}"\n  tags   = {{ team = "a" }}\n}}\n'
)


def repository(run):
    """Every run has its own contents, so that none finds another's files in the cache."""
    files = {"modules/base/main.tf": CALL.format(version="1.0.0", name=run)}
    for number in range(ROOTS):
        name = f"{run}-{number}"
        files[f"envs/{number}/main.tf"] = ROOT.format(name=name) + CALL.format(version="1.0.0", name=name)
        files[f"envs/{number}/buckets.tf"] = "".join(RESOURCE.format(index=index, name=name) for index in range(10))
    return files


def parse_everything():
    files = repository("baseline")
    started = time.process_time()
    for content in files.values():
        parse(content)
    return time.process_time() - started


def review(path, book):
    files = repository(path)
    before = Configuration(MemoryTree(files))
    after = Configuration(MemoryTree(files | {path: files[path].replace("1.0.0", "2.0.0")}))
    started = time.process_time()
    changed = [each.new.directory for each in detect(before, after, book).without_recipe]
    workspaces = find_workspaces(after, changed, Policy())
    return len(workspaces), time.process_time() - started


def main():
    book = built_in()
    baseline = parse_everything()
    print(f"parse every file: {baseline:.2f} s")
    within_limits = True
    for path, expected, limit in (("envs/7/main.tf", 1, 0.2), ("modules/base/main.tf", ROOTS, 1.5)):
        found, seconds = review(path, book)
        print(f"change {path}: {found} workspaces, {seconds:.2f} s, ratio {seconds / baseline:.2f} (limit {limit})")
        within_limits &= found == expected and seconds / baseline <= limit
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
