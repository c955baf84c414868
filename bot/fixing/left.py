"""What a fix leaves for a person, as the forecast of its result shows it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.changes.detect import detect
from bot.fixing.model import Code
from bot.forecast.addresses import is_in_call
from bot.forecast.model import Forecast
from bot.forecast.sides import reason_of
from bot.forecast.wording import call_name
from bot.terraform.address import Address, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.variable_files import automatic_files
from bot.terraform.module import ModuleCall
from bot.verdict.call import PlanContext, migrated_calls
from bot.verdict.problems import NO_MOVED_BLOCK, is_harmless, problem_findings
from bot.workspaces.instances import label_paths
from bot.workspaces.workspace import Workspace


def what_is_left(
    code: Code, final: Configuration, left: Mapping[Workspace, Forecast], said: Sequence[str], *, asks_for_moves: bool
) -> Iterator[str]:
    """The problems that no sentence in `said` names, and the losses that no written recipe speaks for."""
    if not any(one.problems or one.has_loss for one in left.values()):
        return
    detection = detect(code.before, final, code.book)
    for workspace, one in left.items():
        context = PlanContext((*detection.migrations, *detection.without_recipe), code.before, final, workspace)
        for finding in problem_findings(one, context):
            if finding.action != NO_MOVED_BLOCK and not is_named(finding.attributes[0], said):
                yield f"In {call_name(finding.address or '')}: {finding.message}"
        yield from _left_to_a_recipe(one, context, said)
        with_recipe = {each for bump in detection.migrations for each in addresses_of(final, workspace, bump.new)}
        losses = [row for row in one.rows if row.is_loss and not any(is_in_call(row.address, at) for at in with_recipe)]
        # A block has moved it to a key that the code does not show, or a person is asked for one.
        losses = [
            row
            for row in losses
            if row.sure or not (row.action == "delete" and (row.previous_address or asks_for_moves))
        ]
        if harmful := [row for row in losses if not is_harmless(row)]:
            sure = [row for row in harmful if row.sure]
            lost = listed([row.address for row in sure or harmful], 3)
            yield f"The plan {'still loses' if sure else 'may lose'} {lost}, and Stopbox found no edit that avoids it."


def _left_to_a_recipe(left: Forecast, context: PlanContext, said: Sequence[str]) -> Iterator[str]:
    """`problem_findings` leaves out a problem that a written recipe's own finding is about."""
    for call in migrated_calls(context) if left.problems else ():
        for finding in call.call_findings if call.has_recipe else ():
            inputs = [one.input for one in left.problems if one.input and is_named(one.input, [finding.message])]
            if inputs and not any(is_named(name, said) for name in (*inputs, *finding.attributes)):
                yield f"In {call_name(finding.address or '')}: {finding.message}"


def unread_variable_files(config: Configuration, workspaces: Iterable[Workspace]) -> Iterator[str]:
    passed = (path for one in workspaces for path in (*automatic_files(config.files, one.directory), *one.var_files))
    for path in sorted(config.tree.files.keys() & passed):
        try:
            config.files.document(path)
        except InputError as error:
            yield f"{reason_of(error)}, so the edit is not proved for its values."


def is_named(path: str, sentences: Sequence[str]) -> bool:
    """Whether one of them is about this input, or about a key inside it."""
    name = path.partition(".")[0].partition("[")[0]
    return any(f"`{name}{end}" in sentence for sentence in sentences for end in "`.")


def addresses_of(config: Configuration, workspace: Workspace, call: ModuleCall) -> set[str]:
    """Without keys, as a forecast names a call."""
    return {str(Address(tuple(map(ModuleStep, labels)))) for labels in label_paths(config, workspace.directory, call)}
