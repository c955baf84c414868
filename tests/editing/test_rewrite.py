import codecs
import json

import pytest

from tests.support.judging import lab_files
from tests.support.migrating import RUNTIME, SENSOR, config, migrated, rewritten, upwind, widget, widget_book
from tests.support.places import LAB

PLANS = LAB / "plans"
ARN = "secret_arn = var.arn\n"


def without_blank_lines(files):
    return {path: text.replace("\n\n", "\n") for path, text in files.items()}


@pytest.mark.parametrize("scenario", ["guide-example", "for-each", "nested", "terragrunt-unit", "secret-arn"])
def test_the_result_is_the_code_that_the_lab_planned(scenario):
    outcome = migrated(lab_files(scenario, "before"))
    assert without_blank_lines(outcome.files) == without_blank_lines(lab_files(scenario, "after"))
    assert outcome.problems == []


def test_finished_migrations_are_left_alone():
    index = json.loads((PLANS / "index.json").read_text())
    for scenario in (name for name, entry in index.items() if entry["verdict"] == "pass"):
        assert rewritten(lab_files(scenario, "after")).calls == (), scenario


def test_comments_heredocs_and_meta_arguments_survive():
    before = f"""\
module "upwind" {{ # ours
  source = "{SENSOR}" # pinned
  providers = {{ aws = aws.eu }}

  # Where the secret is.
  secret_arn = "${{var.prefix}}-x" // beside
  # No longer used?
  upwind_domain = "x" # old
  tags = "${{var.tags}}"
  image_sensor = <<-EOT
      repo/${{var.image}}
  EOT
  cluster_manager_replicas = (
  var.big ? 3 /* three */ : 1
  )
  depends_on = [aws_ecs_cluster.this]
  # The end.
}}
"""
    after = f"""\
module "upwind" {{ # ours
  source    = "{RUNTIME}" # pinned
  providers = {{ aws = aws.eu }}

  # No longer used?
  # old
  tags = var.tags

  credentials = {{
    # Where the secret is.
    secret_arn = "${{var.prefix}}-x" // beside
  }}

  sensor = {{
    image = <<-EOT
      repo/${{var.image}}
  EOT
  }}

  cluster_manager = {{
    replicas = (
      var.big ? 3 /* three */ : 1
    )
  }}

  depends_on = [aws_ecs_cluster.this]
  # The end.
}}
"""
    assert migrated(before).text.partition("\n")[2] == after.partition("\n")[2]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "codec"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_the_rest_of_the_file_stays_byte_for_byte(newline, mark, codec):
    def saved(call):
        return mark + f'locals   {{\n\ta="é"  \n}}\n{call}\n\n#  no line end'.replace("\n", newline).encode(codec)

    files = rewritten({"main.tf": saved(upwind(ARN))}).files
    assert files["main.tf"] == saved(migrated(upwind(ARN)).text)
    assert files["moved.tf"].count(b"\n") == files["moved.tf"].count(newline.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("s3::https://s3.example/b/aws-ecs-sensor-0.9.0.zip", "s3::https://s3.example/b/aws-ecs-runtime-1.5.1.zip"),
        ("https://h.example/aws-ecs-sensor-<version>.tar.gz", "https://h.example/aws-ecs-runtime-1.5.1.tar.gz"),
        ("../vendor/aws-ecs-sensor", "../vendor/aws-ecs-runtime"),
    ],
)
def test_the_callers_host_and_spelling_are_kept(old, new):
    assert f'source = "{new}"' in migrated(upwind(ARN, old)).text


def test_a_git_source_gets_the_new_tag():
    call = 'module "w" { source = "git@git.example:acme/terraform-aws-widget.git?ref=v1.2.0" }\n'
    assert "terraform-aws-widget.git?ref=v2.3.0" in migrated(call, widget_book()).text


@pytest.mark.parametrize(
    ("old", "new"), [("1.2.0", "2.3.0"), ("~> 1.0", "~> 2.3"), ("~> 1.4.0", "~> 2.3.0"), (">= 1.1, < 2", "~> 2.3")]
)
def test_a_constraint_keeps_its_style(old, new):
    assert migrated(widget(version=old), widget_book()).text == widget(version=new)


@pytest.mark.parametrize(
    ("body", "kept", "gone"),
    [
        (ARN + 'region = "eu"\nupwind_region = "us"', 'region = "eu"', '"us"'),
        (ARN + 'region = null\nupwind_region = "us"', 'region = "us"', "null"),
        (ARN + "create_secret = false\nupwind_client_id = var.id", "var.arn", "var.id"),
        (ARN + "create_secret = true\nupwind_client_id = var.id\nupwind_client_secret = var.s", "var.id", "var.arn"),
        (ARN + "create_secret = var.create\nmulti_cluster = true", "var.arn", "multi_cluster"),
    ],
)
def test_the_guides_special_cases(body, kept, gone):
    outcome = migrated(upwind(body))
    assert kept in outcome.text
    assert gone not in outcome.text
    assert outcome.problems == []


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (ARN + "image_sensr = var.image", "Did you mean `image_sensor`?"),
        (ARN + "upwind_client_id = var.id\ncreate_secret = var.create", "depends on `create_secret`, `secret_arn`"),
        (ARN + "upwind_client_id = var.id\nupwind_client_secret = var.secret", "refuses `credentials.secret_arn`"),
        (ARN + "upwind_region = var.a\nregion = var.nullable", "depends on `region`"),
        ("vpc_id = var.vpc", "needs `credentials.client_id`"),
    ],
)
def test_what_cannot_be_known_is_reported_and_no_value_is_dropped(body, problem):
    outcome = migrated(upwind(body) + 'variable "nullable" {\n  default = null\n}\n')
    assert any(problem in each for each in outcome.problems), outcome.problems
    assert all(line.partition("= ")[2] in outcome.text for line in body.splitlines())


def test_a_bumped_call_is_translated_like_an_old_one():
    body = ARN + "create_scanner = true"
    assert migrated(upwind(body, RUNTIME)).files == migrated(upwind(body)).files


def test_a_partly_translated_call_is_finished():
    body = "credentials = { secret_arn = var.arn }\nregistry_credentials = true\n" + ARN
    text = migrated(upwind(body, RUNTIME)).text
    assert "credentials = { secret_arn = var.arn, registry_auth_enabled = true }" in text
    assert text.count("secret_arn") == 1


REUSED = "inputs: [rename: {a: b, b: c, x: y}, set: {pinned: 1}]"


def test_a_reused_name_in_a_bumped_call_is_translated_when_all_else_is_old():
    text = migrated(widget("a = 1\nb = 2", "2.3.0"), widget_book(REUSED)).text
    assert text == widget("b      = 1\nc      = 2\npinned = 1", "2.3.0")


def test_a_reused_name_in_a_partly_translated_call_needs_a_person():
    outcome = migrated(widget("b = 1\nc = 2\nx = 3", "2.3.0"), widget_book(REUSED))
    assert outcome.text == widget("b = 1\nc = 2\ny = 3", "2.3.0")
    assert "`b` is a name in both modules" in outcome.problems[0]


def test_history_tells_that_a_bumped_call_is_untranslated():
    book, bumped = widget_book(REUSED), widget("b = 2", "2.3.0")
    assert migrated(bumped, book).text == bumped
    assert migrated(bumped, book, history=[config(widget("b = 2"))]).text == widget("c      = 2\npinned = 1", "2.3.0")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"main.tf.json": json.dumps({"module": {"u": {"source": SENSOR}}})}, "written in JSON"),
        ({"main.tf": upwind(ARN), "override.tf": 'module "upwind" { region = "eu" }'}, "`override.tf` overrides"),
        ({"terragrunt.hcl": f'terraform {{ source = "{SENSOR}" }}\ninputs = local.all'}, "built by an expression"),
    ],
)
def test_a_call_that_cannot_be_edited_is_left_whole(files, reason):
    outcome = migrated(files)
    assert outcome.result.files == {}
    assert reason in outcome.problems[0]


def test_a_units_templated_source_and_merged_inputs_are_edited_in_place():
    def unit(version, inputs):
        return (
            'locals {\n  base   = "git::https://git.example/acme/terraform-aws-widget.git"\n  common = {}\n}\n'
            f'terraform {{\n  source = "${{local.base}}?ref=v{version}"\n}}\ninputs = merge(local.common, {inputs})\n'
        )

    outcome = migrated({"terragrunt.hcl": unit("1.0.0", "{ a = 1 }")}, widget_book("inputs: [rename: {a: b}]"))
    assert outcome.files["terragrunt.hcl"] == unit("2.3.0", "{ b = 1 }")
    assert outcome.problems == []
