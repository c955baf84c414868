"""`/stopbox fix` with no recipe, and what the comment shows of it beforehand."""

import re

import pytest

from bot.basics.optional_work import metered
from bot.workflows import proposing
from tests.support.forecasts import DROPS_A_KEY, LIMITS, SAME, db, publish
from tests.support.guide import create_repo, post_plan, source_swapped
from tests.support.installation import installed
from tests.support.registry import Registry
from tests.support.small_modules import call, queue, variable
from tests.support.team import plan

pytestmark = pytest.mark.stack

MAIN = "app/main.tf"
NAMED = variable("name") + queue("name = var.name")
TAGGED = variable("tags") + queue('name = "q"', "tags = var.tags")


@pytest.fixture
def registry():
    with Registry() as started:
        publish(started)
        yield started


@pytest.fixture(params=["github", "gitlab"])
def stopbox(request, tmp_path, registry):
    with installed(request.param, tmp_path, registry=registry) as installation:
        yield installation


@pytest.fixture
def runs(monkeypatch):
    """An entry for each time that a fix is worked out."""
    seen, real = [], proposing.fix
    monkeypatch.setattr(proposing, "fix", lambda *given: seen.append(given) or real(*given))
    return seen


def opened(stopbox, old, new, settings=None, paths=(MAIN,)):
    repo = create_repo(stopbox.sandbox, (), settings, dict.fromkeys(paths, old))
    return repo.open_pull("renovate/bump", dict.fromkeys(paths, new))


def drops_a_key(stopbox, **options):
    return opened(stopbox, db("1.0.0", LIMITS), db(DROPS_A_KEY, LIMITS), **options)


def bumped(stopbox, registry, old_module, new_module, *inputs):
    registry.publish("acme/m/aws", "1.0.0", {"main.tf": old_module})
    registry.publish("acme/m/aws", "2.0.0", {"main.tf": new_module})
    return opened(stopbox, call("1.0.0", *inputs), call("2.0.0", *inputs))


def fix(stopbox, pull):
    """The reply."""
    pull.comment("/stopbox fix", by="maintainer")
    return re.findall(r"`/stopbox fix` from `maintainer`: (.*)", stopbox.comment(pull))[-1]


def test_the_comment_shows_the_fix_and_the_command_commits_it_once(stopbox):
    pull = drops_a_key(stopbox)
    comment = stopbox.comment(pull)
    assert "**Next:** Comment `/stopbox fix`" in comment
    assert "+  limits = { size = 10, peak = 20 }" in re.sub(r"(?<=\w) +=", " =", comment)
    assert "`limits.burst` is now `limits.peak`" in comment
    assert "the forecast is an empty plan" in comment

    assert fix(stopbox, pull) == f"Pushed `{pull.head[:7]}`, with the fix in `{MAIN}`."
    head = pull.head
    assert ("peak = 20" in pull.files()[MAIN].decode(), stopbox.check(pull)) == (True, "success")
    assert (fix(stopbox, pull), pull.head) == ("There is nothing left that Stopbox can fix.", head)


def test_both_replies_name_what_is_left_for_a_person(stopbox, registry):
    new = (
        variable("title") + variable("key", "type = string") + queue("name = var.title", "kms_master_key_id = var.key")
    )
    pull = bumped(stopbox, registry, NAMED, new, 'name = "q"')
    first, head = fix(stopbox, pull), pull.head
    assert re.match(r"Pushed .* Left for a person: .*`key`", first)
    second = fix(stopbox, pull)
    assert (second.startswith("Nothing was pushed."), "for a person" in second, pull.head) == (True, True, head)


def test_a_line_that_would_switch_a_protection_off_is_offered_and_not_committed(stopbox, registry):
    module = queue('name = "q"', "sqs_managed_sse_enabled = var.encrypted")
    old, new = (variable("encrypted", f"default = {value}") + module for value in ("false", "true"))
    pull = bumped(stopbox, registry, old, new)
    head = pull.head
    assert "`encrypted = false` would keep things as they are" in stopbox.comment(pull)
    assert stopbox.comment(pull).count("encrypted = false") == 1
    fix(stopbox, pull)
    assert pull.head == head


def test_a_refactor_gets_its_blocks_before_any_plan(stopbox):
    pull = opened(stopbox, queue('name = "q"', name="old"), queue('name = "q"', name="new"))
    assert "Comment `/stopbox fix` to add it" in stopbox.comment(pull)
    assert "with the `moved` blocks in" in fix(stopbox, pull)
    assert "from = aws_sqs_queue.old" in b"".join(pull.files().values()).decode()
    assert stopbox.check(pull) != "failure"


def test_blocks_that_only_a_plan_reveals_are_committed(stopbox, registry):
    keys = "for_each = data.aws_sqs_queues.all.queue_urls", "name = each.key"
    pull = bumped(stopbox, registry, NAMED, NAMED.replace("this", "main"), *keys)
    assert fix(stopbox, pull).startswith("Nothing was pushed.")
    old, new = (f'module.m["a"].aws_sqs_queue.{name}' for name in ("this", "main"))
    post_plan(pull, "app", text=plan(("-", old), ("+", new)))
    assert "**Next:** Comment `/stopbox fix`" in stopbox.comment(pull)
    assert fix(stopbox, pull).startswith("Pushed")
    head = pull.head
    assert f"from = {old}\n  to   = {new}" in pull.files()["app/moved.tf"].decode()
    fix(stopbox, pull)
    assert pull.head == head
    post_plan(pull, "app", text=plan(("~", new)))
    assert (stopbox.check(pull), "Needs a person" in stopbox.comment(pull)) == ("success", False)


def test_workspaces_that_need_different_moves_each_get_their_commands(stopbox):
    old = variable("names") + queue("count = length(var.names)", "name = var.names[count.index]")
    new = variable("names") + queue("for_each = toset(var.names)", "name = each.key")
    values = {f"app/{name}.tfvars": f'names = ["{name}"]\n' for name in ("dev", "prod")}
    pull = create_repo(stopbox.sandbox, (), None, {MAIN: old, **values}).open_pull("keys", {MAIN: new})
    head, comment = pull.head, stopbox.comment(pull)
    assert "**Next:** Run each workspace's `state mv` commands" in comment
    for name in ("dev", "prod"):
        assert f"""terraform state mv 'aws_sqs_queue.this[0]' 'aws_sqs_queue.this["{name}"]'""" in comment
    assert ("run the `state mv` commands of" in fix(stopbox, pull), pull.head) == (True, head)


def test_forty_workspaces_show_the_fix_once(stopbox):
    paths = [f"envs/e{number}/main.tf" for number in range(40)]
    pull = drops_a_key(stopbox, paths=paths)
    comment = stopbox.comment(pull)
    assert (comment.count("```diff"), comment.count("is now `limits.peak`")) == (1, 1)
    fix(stopbox, pull)
    assert all("peak" in pull.files()[path].decode() for path in paths)


def test_the_diff_masks_secrets_and_keeps_text_inside_its_fence(stopbox, registry):
    tags = 'tags = { password = "leak", a = "LEAK9xQ2vL7pZ4kW", size = "large", b = "```" } # leak'
    before = "note = <<-EOT\n    leak\n    leak\n  EOT"
    old, new = TAGGED + variable("note"), TAGGED.replace('"tags"', '"labels"').replace(".tags", ".labels")
    pull = bumped(stopbox, registry, old, new, before, tags)
    comment = stopbox.comment(pull)
    [(fence, diff)] = re.findall(r"(?ms)^(`{3,})diff\n(.*?)^\1$", comment)
    assert re.search(r'^\+ +labels += .*"large"', diff, re.MULTILINE)
    assert ("leak" in comment.lower(), fence in diff) == (False, False)
    fix(stopbox, pull)
    assert 'password = "leak"' in pull.files()[MAIN].decode()


def test_a_fork_sees_the_fix_and_gets_no_push(stopbox):
    repo = create_repo(stopbox.sandbox, (), None, {MAIN: db("1.0.0", LIMITS)})
    pull = repo.open_pull("main", {MAIN: db(DROPS_A_KEY, LIMITS)}, by="stranger", source=repo.fork("stranger"))
    head = pull.head
    assert "**Next:** Run `stopbox migrate . --write`" in stopbox.comment(pull)
    assert ("cannot push to a fork" in fix(stopbox, pull), pull.head) == (True, head)


def test_a_bump_that_needs_nothing_derives_nothing(stopbox, runs):
    pull = opened(stopbox, db("1.0.0", LIMITS), db(SAME, LIMITS))
    assert (stopbox.comment(pull), stopbox.check(pull), runs) == (None, "success", [])


@pytest.mark.parametrize("setting", ["quiet", '"off"'])
def test_the_looser_settings_derive_and_fetch_nothing(stopbox, registry, runs, setting):
    pull = drops_a_key(stopbox, settings=f"no_recipe: {setting}\n")
    head = pull.head
    fix(stopbox, pull)
    assert (pull.head, registry.requests, runs) == (head, [], [])


def test_the_same_commits_are_worked_on_once(stopbox, runs):
    pull = drops_a_key(stopbox)
    for text in ("Looks fine.", "Does it?"):
        pull.comment(text)
        stopbox.sweep(pull.repo)
        post_plan(pull, "app", text=plan(("~", "module.db.terraform_data.settings")))
        assert "```diff" in stopbox.comment(pull)
    assert len(runs) == 1
    pull.push({MAIN: db(DROPS_A_KEY, LIMITS.replace("20", "21"))})
    assert ("peak = 21" in stopbox.comment(pull), len(runs)) == (True, 2)


def test_when_the_budget_runs_out_midway_the_verdict_is_written_and_a_recheck_tries_again(stopbox, runs):
    pull = drops_a_key(stopbox)
    head = pull.head
    with metered(lambda: 0.9 if runs else 0.1):
        comment = stopbox.comment(pull)
        assert (stopbox.check(pull), "```diff" in comment, "limits.burst" in comment) == ("failure", False, True)
        assert "Stopbox worked out no fix, because that needs more time" in comment
        assert ("worked out no fix" in fix(stopbox, pull), pull.head) == (True, head)
    pull.comment("/stopbox recheck")
    assert "```diff" in stopbox.comment(pull)


def test_a_crash_costs_neither_the_verdict_nor_the_advice_of_a_written_recipe(stopbox, monkeypatch):
    monkeypatch.setattr(proposing, "fix", lambda *_: {}["leak"])
    pull = create_repo(stopbox.sandbox).open_pull("migrate", source_swapped())
    comment = stopbox.comment(pull)
    assert (stopbox.check(pull), "Downtime" in comment, "leak" in comment) == ("pending", True, False)
    assert "worked out no fix, because of an internal error" in comment


def test_nothing_is_pushed_while_a_module_may_yet_be_read(stopbox, registry):
    registry.serve(f"/v1/modules/acme/db/aws/{DROPS_A_KEY}/download", status=503)
    pull = drops_a_key(stopbox)
    assert "Comment again in a few minutes" in fix(stopbox, pull)
    registry.replies.popitem()
    assert fix(stopbox, pull).startswith("Pushed")
