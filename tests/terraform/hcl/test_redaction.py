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
        'credentials = { secret_arn = "arn:aws:secretsmanager:eu:1:secret:x", "enabled" = true }',
        'source = "git::ssh://git@git.example/a.git?ref=v1"',
        'environment = "prod"',
        'image = "repo/sensor:1.0@sha256:abc"',
    ],
)
def test_names_and_references_stay_readable(text):
    assert redact(text) == text


def test_a_recipe_can_name_more_secrets():
    assert redact('pin = "1234"', {"pin"}) == 'pin = "(masked)"'
