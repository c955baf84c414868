"""Where a new module needs a later Terraform or provider than the caller's constraints or lock file allow."""

from collections.abc import Iterator

from bot.basics.errors import InputError
from bot.forecast.modules import Expansion
from bot.terraform.configuration import Configuration
from bot.terraform.floors import floors_of, held_below
from bot.terraform.module import Module, Requirement


def unmet_requirements(base: Expansion, head: Expansion) -> Iterator[str]:
    """Sentences. They do not name the workspace's directory, since workspaces share a forecast."""
    was = floors_of(_modules(base, are_own=False))
    floors = floors_of(_modules(head, are_own=False))
    raised = {source: floor for source, floor in floors.items() if source not in was or floor > was[source]}
    if not raised:
        return
    root, program = head.workspace.directory, "terragrunt" if head.root.module.unit else "terraform"
    own = (one for module in _modules(head, are_own=True) for one in module.requirements)
    for one, floor in held_below(own, raised):
        yield (
            f"The new module needs `{one.name}` {floor} or later, but `{one.file.removeprefix(f'{root}/')}` holds it "
            f"to `{one.version}`. `{program} init` fails until that allows {floor}."
        )
    for one, floor in held_below(locked(head.root.code, root), raised):
        yield (
            f"The new module needs `{one.name}` {floor} or later, but the lock file has {one.version}. Run "
            f"`{program} init -upgrade`, and commit the lock file. What the new provider changes is not forecast."
        )


def locked(code: Configuration, directory: str) -> tuple[Requirement, ...]:
    """A lock file that cannot be read spoils no forecast."""
    try:
        return code.locked_providers(directory)
    except InputError:
        return ()


def _modules(side: Expansion, *, are_own: bool) -> list[Module]:
    instances = (side.root, *filter(None, (call.inside for call in side.calls())))
    return [*{id(one.module): one.module for one in instances if one.is_own == are_own}.values()]
