"""The workspaces that only plans have named."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from bot.workspaces.workspace import Target, Workspace, Workspaces, match


def with_posted(declared: Workspaces, directory: str, targets: Iterable[Target]) -> list[Workspace]:
    posted: dict[str, Workspace] = {}
    tags: dict[Workspace, set[str]] = defaultdict(set)
    for target in targets:
        tag = target.project or target.label
        same = match(target, declared)
        if not same:
            workspace = Workspace(directory, target.name or "default", tag, found_by="a posted plan")
            posted[workspace.id] = workspace
        elif tag and len(same) == 1 and not same[0].project and not match(Target(label=tag), same):
            tags[same[0]].add(tag)
    # A declaration with no project stands for every project that posts under it, and each needs its own plan.
    split = [
        [replace(each, project=tag) for tag in sorted(tags[each])] if len(tags[each]) > 1 else [each]
        for each in declared
    ]
    return [*(each for group in split for each in group), *posted.values()]
