"""The workspaces that only plans have named."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.terraform.configuration import Configuration
from bot.workspaces.variable_files import names_a_deleted_file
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
        [replace(each, project=tag, found_by="a posted plan") for tag in sorted(tags[each])]
        if len(tags[each]) > 1
        else [each]
        for each in declared
    ]
    return [*(each for group in split for each in group), *posted.values()]


def still_there(
    remembered: Iterable[Target], directory: str, declared: Workspaces, configs: Sequence[Configuration]
) -> list[Target]:
    """Less those that the repository has let go: a project that its tool's file no longer names, or a deleted file."""
    names_projects = any(one.project and one.found_by in ("atlantis.yaml", "digger.yml") for one in declared)
    return [
        target
        for target in remembered
        if not (names_projects and target.project and not match(target, declared))
        and not (target.label and names_a_deleted_file(target.label, directory, configs))
    ]


def forgettable(workspaces: Sequence[Workspace]) -> set[str]:
    """The ids of those that only plans have named. A directory's only state is its root module's, whoever names it."""
    states = Counter(workspace.directory for workspace in workspaces)
    posted = (workspace for workspace in workspaces if workspace.found_by == "a posted plan")
    return {one.id for one in posted if one.id != one.directory or states[one.directory] > 1}
