import pytest

from bot.basics.errors import InputError
from bot.policy.loading import OperatorPolicy, load_operator_policy
from bot.policy.model import CleanupPolicy, Policy

OPERATOR = load_operator_policy(
    b"""
repositories:
  - match: "*"
    policy:
      mode: observe
      posters: [atlantis, 42]
      cleanup: {wait_hours: 24}
  - match: [acme/prod-*, acme/payments/*]
    policy:
      mode: enforce
    locked: [mode, self_approval, cleanup.wait_hours]
  - match: acme/frozen
    locked: [cleanup]
""",
    "policy.yml",
)


@pytest.mark.parametrize("text", [None, b"", b"# nothing yet\n", b"cleanup:\nworkspaces:\n"])
def test_with_nothing_set_the_defaults_hold(text):
    assert OperatorPolicy().for_repo("acme/infra", text) == Policy()


def test_a_bare_off_is_a_mode():
    policy = OperatorPolicy().for_repo("acme/infra", b"mode: off\nno_recipe: off\nself_approval: no")
    assert (policy.mode, policy.no_recipe, policy.self_approval) == ("off", "off", False)


def test_each_layer_changes_only_the_keys_that_it_writes():
    policy = OPERATOR.for_repo("acme/infra", b"cleanup: {mode: manual}\nposters:\n")
    assert policy == Policy(mode="observe", posters=("atlantis", 42), cleanup=CleanupPolicy("manual", wait_hours=24))


def test_a_repository_can_go_back_to_a_default():
    assert OPERATOR.for_repo("acme/infra", b"mode: enforce").mode == "enforce"


@pytest.mark.parametrize("path", ["acme/prod-eu", "ACME/Prod-EU", "acme/payments/eu/infra"])
def test_a_locked_key_keeps_the_operators_value(path):
    text = b"mode: off\nself_approval: true\nteam: core\ncleanup: {wait_hours: 0, mode: never}"
    policy = OPERATOR.for_repo(path, text)
    assert (policy.mode, policy.team, policy.cleanup) == ("enforce", "core", CleanupPolicy("never", wait_hours=24))
    assert OPERATOR.overruled(path, text) == ("mode", "cleanup.wait_hours")


def test_locking_a_section_locks_all_of_its_keys():
    assert OPERATOR.for_repo("acme/frozen", b"cleanup: {mode: never}").cleanup.mode == "auto"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"team: a\nmdoe: off", ".stopbox.yml:2: .*`mode`"),
        (b"mode: enforced", ".stopbox.yml:1: .*`enforce`"),
        (b"cleanup:\n  wait_hours: -1", ".stopbox.yml:2: `wait_hours`"),
        (b"workspaces:\n  - dir: a\n  - dir: ../b", ".stopbox.yml:3: `dir` leads outside"),
        (b"promote: [prod/*]", ".stopbox.yml:1: .*two environments"),
        (b"promote:\n- dev/*\n- ''", ".stopbox.yml:3: .*no glob"),
        (b"promote:\n- dev/*\n- ../prod", ".stopbox.yml:3: .*no glob"),
        (b"promote:\n- envs/*\n- ./envs/prod/*", ".stopbox.yml:3: .*comes first"),
        (b"- mode", ".stopbox.yml:1: "),
    ],
)
def test_a_mistake_in_a_repositorys_file_has_a_line(text, message):
    with pytest.raises(InputError, match=message):
        OperatorPolicy().for_repo("acme/infra", text)


def test_a_misspelt_lock_is_refused():
    with pytest.raises(InputError, match=r"policy\.yml:4: .*`approvers`"):
        load_operator_policy(b"repositories:\n  - match: a\n    locked:\n      - aprovers", "policy.yml")


def test_the_operator_can_lock_the_order_of_environments():
    operator = load_operator_policy(
        b"repositories: [{match: a, policy: {promote: [x/*, y/*]}, locked: [promote]}]", "p"
    )
    assert operator.for_repo("a", b"promote: []").promote == ("x/*", "y/*")
