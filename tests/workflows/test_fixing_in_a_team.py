"""`/stopbox fix` where things are untidy: rebases, modules that cannot be read, several states, secret defaults."""

import re

import pytest

from tests.support.guide import NO_CHANGES, create_repo, post_plan
from tests.support.installation import installed
from tests.support.registry import Registry
from tests.support.small_modules import block, call, queue, variable
from tests.support.team import plan

pytestmark = pytest.mark.stack

MAIN = "app/main.tf"
BACKEND = 'terraform {\n  backend "s3" {}\n}\n'
NAMED = variable("name") + queue("name = var.name")
RENAMED = NAMED.replace("this", "main")
TITLED = variable("title") + queue("name = var.title", name="main")
NAME = 'name = "q"'
UNKNOWN_KEYS = "for_each = data.aws_sqs_queues.all.queue_urls", "name = each.key"


@pytest.fixture
def registry():
    with Registry() as started:
        yield started


@pytest.fixture(params=["github", "gitlab"])
def stopbox(request, tmp_path, registry):
    with installed(request.param, tmp_path, registry=registry) as installation:
        yield installation


def publish(registry, old, new, to="2.0.0"):
    registry.publish("acme/m/aws", "1.0.0", {"main.tf": old})
    registry.publish("acme/m/aws", to, {"main.tf": new})


def opened(stopbox, old, new, settings=None):
    return create_repo(stopbox.sandbox, (), settings, old).open_pull("renovate/bump", new)


def bump(stopbox, *inputs, to="2.0.0", settings=None):
    return opened(stopbox, {MAIN: call("1.0.0", *inputs)}, {MAIN: call(to, *inputs)}, settings)


def fix(stopbox, pull):
    """The reply."""
    pull.comment("/stopbox fix", by="maintainer")
    return re.findall(r"`/stopbox fix` from `maintainer`: (.*)", stopbox.comment(pull))[-1]


def test_a_pinned_default_is_masked_like_any_value(stopbox, registry):
    def module(seed, key):
        defaults = variable("seed", f'default = "{seed}"') + variable("hash_key", f'default = "{key}"')
        return defaults + queue("name = var.seed", "policy = var.hash_key")

    publish(registry, module("hunter", "id"), module("swordfish", "pk"))
    comment = stopbox.comment(bump(stopbox))
    assert re.search(r'\+ +seed += "\(masked\)"', comment)
    assert ("hunter" in comment, '`hash_key = "id"` is added' in comment) == (False, True)


@pytest.mark.parametrize(("old", "declared"), [("password", ()), ("motd", ("sensitive = true",))])
def test_a_secret_stays_masked_under_its_new_name(stopbox, registry, old, declared):
    publish(registry, *(variable(name, *declared) + queue(f"policy = var.{name}") for name in (old, "banner")))
    comment = stopbox.comment(bump(stopbox, f'{old} = "hunter"'))
    assert (bool(re.search(r'\+ +banner += "\(masked\)"', comment)), "hunter" in comment) == (True, False)


def test_the_value_of_a_sensitive_variable_is_masked_in_its_file(stopbox, registry):
    publish(registry, *(variable("q", "type = any") + queue(f"name = var.q.{key}") for key in ("label", "title")))
    old, new = (variable("c", "sensitive = true") + call(at, "q = var.c") for at in ("1.0.0", "2.0.0"))
    pull = opened(stopbox, {MAIN: old, "app/terraform.tfvars": 'c = { label = "hunter" }\n'}, {MAIN: new})
    comment = stopbox.comment(pull)
    assert ('+c = { title = "(masked)" }' in comment, "hunter" in comment) == (True, False)


def test_a_literal_credential_alone_gets_no_comment(stopbox, registry):
    module = variable("password") + queue("policy = var.password")
    publish(registry, module, module + variable("unused", "default = 1"), to="1.1.0")
    pull = bump(stopbox, 'password = "LEAK9xQ2vL7pZ4kW"', to="1.1.0")
    assert (stopbox.comment(pull), stopbox.check(pull)) == (None, "success")


def test_a_rebase_that_keeps_the_fix_does_not_overwrite_it(stopbox, registry):
    publish(registry, NAMED, TITLED)
    pull = bump(stopbox, NAME)
    fix(stopbox, pull)
    pull.repo.push("main", {"notes.txt": "Later."})
    pull.rebase()
    stopbox.settle()
    pull.push({"app/moved.tf": None})
    assert "overwritten" not in stopbox.comment(pull)
    assert fix(stopbox, pull).startswith("Pushed")
    pull.push({MAIN: call("2.0.0", NAME)}, onto=pull.repo.branches["main"])
    assert fix(stopbox, pull).startswith("Not pushed again")


def test_a_module_that_is_not_read_does_not_hide_the_fix_of_another(stopbox, registry):
    publish(registry, NAMED, TITLED)
    old, new = (call(at, NAME) + call(at, label="x", source="acme/private/aws") for at in ("1.0.0", "2.0.0"))
    pull = opened(stopbox, {MAIN: old}, {MAIN: new})
    assert "**Next:** Comment `/stopbox fix`" in stopbox.comment(pull)
    fix(stopbox, pull)
    assert pull.check().title.endswith("(status 404)")
    assert "if it is private" in stopbox.comment(pull)


def test_a_guessed_rename_is_offered_and_not_committed(stopbox):
    pull = bump(stopbox, NAME)
    head = pull.head
    post_plan(pull, "app", text=plan(("-", "module.m.aws_sqs_queue.jobs"), ("+", "module.m.aws_sqs_queue.mail")))
    assert "If these are renames" in stopbox.comment(pull)
    assert ("cannot prove the `moved` blocks" in fix(stopbox, pull), pull.head) == (True, head)


def test_a_server_with_no_module_hosts_says_what_it_did_not_try_or_prove(tmp_path):
    with installed("github", tmp_path) as stopbox:
        old = call("1.0.0") + queue("count = length(data.aws_sqs_queues.all.queue_urls)")
        pull = opened(stopbox, {MAIN: old}, {MAIN: call("2.0.0") + queue(*UNKNOWN_KEYS)})
        assert "`STOPBOX_MODULE_HOSTS` is empty" in fix(stopbox, pull)
        lost, made = (f"aws_sqs_queue.this[{key}]" for key in ("0", '"a"'))
        post_plan(pull, "app", text=plan(("-", lost), ("+", made)))
        assert re.match("Pushed .* No forecast has proved", fix(stopbox, pull))


@pytest.mark.parametrize("setting", ["quiet", "off"])
def test_the_reply_names_the_setting_that_forbids_deriving(stopbox, setting):
    pull = bump(stopbox, NAME, settings=f'no_recipe: "{setting}"\n')
    assert f"because `no_recipe` is `{setting}`" in fix(stopbox, pull)


def test_the_request_for_a_plan_goes_once_its_blocks_are_committed(stopbox, registry):
    publish(registry, NAMED, TITLED)
    pull = bump(stopbox, *UNKNOWN_KEYS)
    assert "plan this change" in fix(stopbox, pull)
    old, new = (f'module.m["a"].aws_sqs_queue.{name}' for name in ("this", "main"))
    post_plan(pull, "app", text=plan(("-", old), ("+", new)))
    fix(stopbox, pull)
    comment = stopbox.comment(pull)
    assert (comment.count("Pushed"), "plan this change" in comment) == (2, False)


def test_the_plan_of_one_state_does_not_show_that_the_others_were_moved(stopbox):
    old = variable("names") + queue("count = length(var.names)", "name = var.names[count.index]")
    new = variable("names") + queue("for_each = toset(var.names)", "name = each.key")
    values = {f"app/{name}.tfvars": f'names = ["{name}"]\n' for name in ("dev", "prod")}
    pull = opened(stopbox, {MAIN: old, **values}, {MAIN: new})
    assert len(set(re.findall(r"state pull > (\S+)", stopbox.comment(pull)))) == 2
    stopbox.upload(pull.repo, "app", pull.head, plan=NO_CHANGES, pull=pull)
    assert (stopbox.check(pull), "which variable file's state" in stopbox.comment(pull)) == ("failure", True)
    pull.comment("/stopbox accept both are moved", by="maintainer")
    assert stopbox.check(pull) == "success"


def local_call(folder):
    return BACKEND + block('module "m"', f'source = "../{folder}"', NAME)


def test_a_module_that_loses_its_last_caller_is_no_workspace(stopbox):
    before = {MAIN: local_call("queue"), "queue/main.tf": NAMED}
    pull = opened(stopbox, before, {MAIN: BACKEND + queue(NAME), "queue/main.tf": RENAMED})
    assert "| `queue` |" not in stopbox.comment(pull)
    assert fix(stopbox, pull).endswith("with the `moved` blocks in `app/moved.tf`.")


def test_a_block_counts_in_the_folder_that_a_call_now_points_at(stopbox):
    before = {MAIN: local_call("v1"), "v1/main.tf": NAMED}
    pull = opened(stopbox, before, {MAIN: local_call("v2"), "v2/main.tf": RENAMED})
    assert stopbox.check(pull) == "failure"
    assert ("`v2/moved.tf`" in fix(stopbox, pull), stopbox.check(pull)) == (True, "success")
