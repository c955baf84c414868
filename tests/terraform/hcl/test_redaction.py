import random
import string

import pytest

from bot.terraform.hcl.redaction import redact


@pytest.mark.parametrize(
    "text",
    [
        'client_secret = "FAKE"',
        'credentials = { "anything" : ["FAKE"] }',
        'api_key = var.on ? "FAKE" : "FAKE-${var.x}"',
        'password = <<EOT\nFAKE\nFAKE\nEOT\nname = "x"',
        'password = get_env("NAME", "FAKE")',
        'extra_env = {\n  ANYTHING = "FAKE"\n}',
        'environment = [{ name = "DB", value = "FAKE" }]',
        'variable "db_password" {\n  default = "FAKE"\n}',
        'proxy = "http://user:FAKE/x@proxy.example"',
        'proxy = "user:FAKE@proxy.example:3128"',
        'source = "https://h.example/m.zip?archive=zip&token=FAKE"',
        '# client_secret = "FAKE"',
        r'json = "{\"password\": \"FAKE\"}"',
        "script = <<EOT\nexport DB_PASSWORD=FAKE\nEOT\n",
        "motd = <<EOT\nFAKE\nEOT\n",
        'anything = sensitive("FAKE")',
        'list = [{ value = "FAKE", name = "DB_PASSWORD" }]',
        'db_pass = "FAKE"',
        'encryptionKey = "FAKE"',
        'flags = ["--token", "FAKE"]',
        'flags = ["-p", "FAKE"]',
        'x = {\n  for k, v in var.x :\n  k => "FAKE-value"\n}',
        'tokens = { "FAKE-one" = "alice" }',
        'owners = { FAKE9xQ2vL7pZ4kW = "alice" }',
        "x = 1 /* FAKE\nFAKE */",
        'module "a" {\n  source = "https://user:FAKE${var.x}@h.example/a.zip"\n}',
        'module "a" {\n  source = "https://h.example/FAKE9xQ2vL7pZ4kW/a.zip?key=FAKE&code=FAKE"\n}',
    ],
)
def test_a_literal_that_may_be_secret_is_masked_and_lines_stay(text):
    assert "FAKE" not in redact(text)
    assert redact(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        'client_secret = var.secrets["upwind"]\nregion = "eu"',
        'client_secret = get_env("TF_VAR_secret")',
        'credentials = { secret_arn = aws_secretsmanager_secret.x.arn, "enabled" = true }',
        'module "secrets" {\n  source = "git::ssh://git@git.example/a.git?ref=v1"\n  version = "~> 5.0"\n}',
        'module "a" {\n  source = "terraform-aws-modules/secrets-manager/aws"\n  port = 443\n}',
        'environment = "prod"',
        'x = ["us-east-1a", "m6gd.2xlarge", "ON_DEMAND", "AL2023_x86_64_STANDARD", "10.0.0.0/16", "HTTPS", ""]',
        'tags = { "kubernetes.io/role/elb" = "1", Name = "${var.name}-public" }',
    ],
)
def test_names_and_references_stay_readable(text):
    assert redact(text) == text


def test_a_recipe_can_name_more_secrets():
    assert redact('pin = "1234"', {"pin"}) == 'pin = "(masked)"'


def test_a_recipes_own_values_are_shown():
    assert redact('http_tokens = "required"', public={"required"}) == 'http_tokens = "required"'


@pytest.mark.parametrize("value", ['"hunter2"', '"Summer-2024!"', '"correct-horse-battery-staple"', "123456789012"])
def test_an_innocent_name_shows_only_plain_values(value):
    assert "(masked)" in redact(f"greeting = {value}")


@pytest.mark.parametrize(
    "alphabet", [string.hexdigits[:16], string.ascii_letters + string.digits, string.ascii_lowercase]
)
def test_no_random_value_is_shown(alphabet):
    draw = random.Random(1)
    for length in (16, 24, 40) * 100:
        assert redact(f'x = "{"".join(draw.choices(alphabet, k=length))}"') == 'x = "(masked)"'
