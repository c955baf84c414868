"""Changes that are not written in a call's own `source` or `version`, and code that cannot all be read."""

from tests.support.code import BACKEND, module_block
from tests.support.guide import NO_CHANGES, create_repo, post_plan
from tests.support.team import call, plan, real

KILLS_A_BUCKET = plan(("-", "aws_s3_bucket.logs"))
UNIT = 'terraform {\n  source = "git::https://example.com/acme/store.git?ref=${%s}"\n}\n'


def open_pull(stopbox, base, edits, settings=None):
    return create_repo(stopbox.sandbox, (), settings, base).open_pull("change", edits)


def test_a_range_with_no_upper_bound_gets_the_recipe(stopbox):
    after = real("eks-20-to-21", "after")
    widened = {path: text.replace("~> 21.19", ">= 20") for path, text in after.items()}
    pull = open_pull(stopbox, real("eks-20-to-21", "before"), widened)
    post_plan(pull, "envs/prod", text=real("eks-20-to-21", "plan-lost-pins.txt"))
    assert stopbox.check(pull) == "failure"
    assert "eks" in stopbox.comment(pull)


def test_a_bump_in_a_plain_file_is_judged(stopbox):
    base = {"live/store/terragrunt.hcl": UNIT % 'trimspace(file("../release"))', "live/release": "v1.0.0\n"}
    pull = open_pull(stopbox, base, {"live/release": "v2.0.0\n"})
    post_plan(pull, "live/store", text=KILLS_A_BUCKET)
    assert stopbox.check(pull) == "failure"


def test_a_bump_in_a_stack_is_judged(stopbox):
    stack = 'unit "db" {\n  source = "git::https://example.com/acme/units.git//db?ref=v%d.0.0"\n  path = "db"\n}\n'
    pull = open_pull(stopbox, {"prod/terragrunt.stack.hcl": stack % 2}, {"prod/terragrunt.stack.hcl": stack % 3})
    post_plan(pull, "prod/.terragrunt-stack/db", text=KILLS_A_BUCKET)
    assert stopbox.check(pull) == "failure"


def test_a_source_that_cannot_be_worked_out_is_named_in_the_title_alone(stopbox):
    unit = UNIT % 'get_env("RELEASE")'
    pull = open_pull(stopbox, {"store/terragrunt.hcl": unit}, {"store/terragrunt.hcl": unit + "inputs = { a = 1 }\n"})
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("success", None)
    assert "cannot work out" in pull.check().title


def test_a_repair_may_come_with_a_bump_and_beside_a_template(stopbox):
    root = BACKEND + module_block("dns", "./dns") + module_block("net", "./net")
    sound = {"app/dns/main.tf": call("dns", "1.0.0"), "app/net/main.tf": call("net", "2.0.0")}
    base = {"app/main.tf": root, "app/dns/main.tf": call("dns", "1.0.0") + "{", "app/net/main.tf": call("net", "1.0.0")}
    pull = open_pull(stopbox, base, sound | {"skeleton/main.tf": "{% if db %}"}, "exclude: [skeleton]")
    post_plan(pull, "app", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"
    assert "`app`" in stopbox.comment(pull)
