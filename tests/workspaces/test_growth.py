import pytest

from bot.basics.errors import InputError
from bot.policy.model import Policy, WorkspaceSetting
from bot.workspaces.find import MOST_WORKSPACES, find_workspaces
from bot.workspaces.instances import chains, instances
from bot.workspaces.workspace import Target, Workspace, match
from tests.support.code import configuration, module_block
from tests.support.growing import calls_made

SHAPES = {
    "names": lambda n: (WorkspaceSetting("app", f"w{n}"), Target("app", f"w{n}")),
    "projects": lambda n: (WorkspaceSetting("app", project=f"p{n}"), Target(project=f"p{n}")),
    "aliases": lambda n: (WorkspaceSetting(f"envs/{n}", aliases=(f"a{n}",)), Target(label=f"a{n}")),
    "globs": lambda n: (WorkspaceSetting(f"**/envs/{n}", plan="after-merge"), Target(f"envs/{n}", label="x")),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_finding_and_matching_ten_times_the_workspaces_is_about_ten_times_the_work(shape):
    def work(number):
        settings, targets = zip(*map(shape, range(number)), strict=True)
        directories = ["app", *(f"envs/{n}" for n in range(number))]
        config = configuration({f"{directory}/main.tf": "" for directory in directories})
        found = find_workspaces(config, directories, Policy(workspaces=settings), seen=targets)
        assert all(len(match(target, found)) == 1 for target in targets)

    work(200)  # Compiles the globs.
    assert calls_made(lambda: work(200)) < 13 * calls_made(lambda: work(20))


def test_too_many_workspaces_are_refused_with_a_way_forward():
    settings = tuple(WorkspaceSetting("app", f"w{n}") for n in range(MOST_WORKSPACES + 1))
    with pytest.raises(InputError, match=r"more than 5,000 workspaces\. Split it"):
        find_workspaces(configuration({"app/main.tf": ""}), ["app"], Policy(workspaces=settings))


def wrappers(levels, labels="ab", inputs=""):
    """Each calls the next once for each label, down to `w0`."""
    files = {
        f"w{level}/main.tf": "".join(
            f'module "{label}" {{\n  source = "../w{level - 1}"\n{inputs}}}\n' for label in labels
        )
        for level in range(1, levels + 1)
    }
    return configuration(files | {"w0/main.tf": module_block("db", "acme/db/aws")})


def instances_below(config, levels):
    return instances(config, Workspace(f"w{levels}"), config.module("w0").calls[0])


def test_the_instances_below_wrappers_cost_the_same_each_at_any_depth():
    shallow, deep = wrappers(5), wrappers(9)
    assert len({each.modules for each in instances_below(shallow, 5)}) == 2**5
    assert len({each.modules for each in instances_below(deep, 9)}) == 2**9
    assert calls_made(lambda: instances_below(deep, 9)) < 2**4 * 1.2 * calls_made(lambda: instances_below(shallow, 5))


@pytest.mark.parametrize(
    ("levels", "labels", "inputs", "message"),
    [
        (40, "ab", "", "more than 10,000 ways"),
        (65, "a", "", "more than 64 levels"),
        (2, "a", "count = 9000\n", "more than 10,000 instances"),
        pytest.param(2, "ab", "count = 60\n", "more than 10,000 instances", marks=pytest.mark.stack),
    ],
)
def test_wrappers_past_a_limit_are_refused_without_being_walked(levels, labels, inputs, message):
    def refuse():
        with pytest.raises(InputError, match=message):
            instances_below(wrappers(levels, labels, inputs), levels)

    assert calls_made(refuse) < 500_000


def test_modules_that_all_call_each_other_are_not_walked_without_end():
    others = "".join(module_block(f"m{n}", f"../m{n}") for n in range(14))
    files = {f"m{n}/main.tf": others for n in range(14)}
    config = configuration(files | {"m0/more.tf": module_block("end", "../end"), "end/main.tf": ""})
    with pytest.raises(InputError, match="more than 10,000 ways"):
        chains(config, "m0", "end")
