from types import SimpleNamespace

import pytest

from bot.basics.errors import InputError
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire, worker_pool
from handlers.edge import Webhook

GITLAB = {"GITLAB_URL": "https://gitlab.example", "GITLAB_TOKEN": "hunter2", "GITLAB_WEBHOOK_SECRET": "hunter2"}
VAULT = {"GITLAB_TOKEN": "", "GITLAB_TOKEN_VAULT": "secret/stopbox#token", "VAULT_URL": "https://vault.example"}


def settings(**given):
    return Settings({f"STOPBOX_{name}": str(value) for name, value in given.items()})


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(**given):
        wiring = wire(settings(**{**GITLAB, **given}))
        web_app(wiring)
        worker_pool(wiring)
        return wiring

    return start


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"GITLAB_TOKEN": "", "GITLAB_WEBHOOK_SECRET": ""}, "No forge is configured"),
        ({"GITLAB_WEBHOOK_SECRET": " "}, "Set STOPBOX_GITLAB_WEBHOOK_SECRET"),
        ({"GITLAB_TOKEN": ""}, "need STOPBOX_GITLAB_TOKEN"),
        ({"GITLAB_TOKEN": "hunter2\nhunter2"}, "STOPBOX_GITLAB_TOKEN: must be one word"),
        ({"GITLAB_TOKEN_FILE": "token"}, "only one of STOPBOX_GITLAB_TOKEN and STOPBOX_GITLAB_TOKEN_FILE"),
        ({"GITLAB_SIGNING_TOKEN": "hunter2"}, "STOPBOX_GITLAB_SIGNING_TOKEN: must be `whsec_`"),
        ({"GITLAB_URL": "gitlab.example"}, "STOPBOX_GITLAB_URL: must be a URL"),
        ({"GITLAB_URL": "https://me:hunter2@gitlab.example"}, "STOPBOX_GITLAB_URL: must have no user"),
        ({"GITLAB_WEBHOOK_SECRET": "vault:secret/stopbox#hook"}, "in STOPBOX_GITLAB_WEBHOOK_SECRET_VAULT instead"),
        ({"GITHUB_WEBHOOK_SECRET": "hunter2"}, "needs STOPBOX_GITHUB_APP_ID or STOPBOX_GITHUB_TOKEN"),
        ({"GITHUB_APP_ID": "12"}, "with one of STOPBOX_GITHUB_PRIVATE_KEY and"),
        ({"GITHUB_APP_ID": "12", "GITHUB_PRIVATE_KEY": "hunter2"}, "STOPBOX_GITHUB_PRIVATE_KEY: must be an RSA"),
        ({"GITHUB_PRIVATE_KEY_FILE": "./absent.pem"}, "STOPBOX_GITHUB_PRIVATE_KEY_FILE: ./absent.pem: cannot be read"),
        ({"GITHUB_PRIVATE_KEY_FILE": "hunter2"}, "must be the path of a file"),
        ({"DATABASE_URL": "mysql://me:hunter2@db/stopbox"}, "STOPBOX_DATABASE_URL: The database must be"),
        ({"QUEUE_URL": "amqp://me:hunter2@queue"}, "STOPBOX_QUEUE_URL: must be a URL that starts with redis://"),
        ({"NOTIFY_URL": "hunter2"}, "STOPBOX_NOTIFY_URL: must be a URL"),
        ({"POLICY_FILE": "absent.yml"}, "STOPBOX_POLICY_FILE: absent.yml: cannot be read"),
        ({"RECIPES_DIR": "absent"}, "STOPBOX_RECIPES_DIR: absent: cannot be read"),
        ({"SWEEP_SECONDS": "15m"}, "STOPBOX_SWEEP_SECONDS: must be a number"),
        ({"LEASE_SECONDS": "nan"}, "STOPBOX_LEASE_SECONDS: must be a number"),
        ({"WORKER_THREADS": "1.5"}, "STOPBOX_WORKER_THREADS: must be a whole number"),
        ({**VAULT, "VAULT_URL": ""}, "STOPBOX_GITLAB_TOKEN_VAULT: needs STOPBOX_VAULT_URL"),
        ({**VAULT, "VAULT_TOKEN": "hunter2", "VAULT_ROLE": "bot"}, "exactly one way to log in"),
        ({**VAULT, "VAULT_TOKEN": "hunter2", "GITLAB_TOKEN_VAULT": "hunter2"}, "must be MOUNT/PATH#FIELD"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(start, given, complaint):
    with pytest.raises(InputError) as raised:
        start(**given)

    assert complaint in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_one_server_has_both_forges_and_starts_without_calling_either(start):
    wiring = start(GITHUB_URL="https://github.example/api/v3/", GITHUB_TOKEN="token", GITHUB_WEBHOOK_SECRET="hook")

    assert [forge.host for forge in wiring.services.forges] == ["github.example", "gitlab.example"]
    assert [webhook.forge for webhook in wiring.webhooks] == ["github", "gitlab"]


def test_a_forge_and_its_webhook_can_be_added_from_outside(tmp_path):
    forge = SimpleNamespace(name="toy", host="toy.example")
    webhook = Webhook("toy", lambda headers, body: True, lambda headers, body, now: [])

    wiring = wire(settings(DATABASE_URL=f"sqlite:///{tmp_path}/stopbox.db"), [lambda it: it.add_forge(forge, webhook)])

    assert wiring.services.forges == (forge,)
    assert web_app(wiring).test_client().post("/webhooks/toy").status_code == 202


@pytest.mark.parametrize("saved", [b"s3cret", b"s3cret\r\n", b"\xef\xbb\xbfs3cret\n\n", "s3cret\r\n".encode("utf-16")])
def test_a_secrets_file_is_read_however_it_was_saved(tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved)

    assert settings(X_FILE=tmp_path / "secret").secret("X")() == "s3cret"


def test_a_file_rotates_and_an_empty_or_missing_one_changes_nothing(tmp_path):
    file = tmp_path / "secret"
    file.write_text("old")
    secret = settings(X_FILE=file).secret("X")

    for change in (lambda: file.write_text(""), file.unlink, lambda: file.write_text("new")):
        assert secret.accepted() == ["old"]
        change()
        secret.refresh(older_than=0)

    assert (secret(), secret.accepted()) == ("new", ["new", "old"])


def test_a_misspelt_setting_is_noticed_and_a_strangers_is_not(start):
    wiring = start(SWEEP_SECOND="5", SERVICE_HOST="10.0.0.1", PORT="tcp://10.0.0.1:80")

    assert wiring.settings.misspelt() == {"STOPBOX_SWEEP_SECOND": "STOPBOX_SWEEP_SECONDS"}


def test_a_job_process_takes_a_rotated_secret_from_its_worker_while_the_source_is_down(tmp_path):
    file = tmp_path / "token"
    file.write_text("old")
    worker, job_process = (Settings({"STOPBOX_GITLAB_TOKEN_FILE": str(file)}) for _ in range(2))
    ours, theirs = worker.secret("GITLAB_TOKEN"), job_process.secret("GITLAB_TOKEN")
    file.write_text("new")
    ours.refresh(older_than=0)
    file.unlink()

    job_process.adopt_secrets(worker.current_secrets())

    assert (theirs(), theirs.accepted()) == ("new", ["new", "old"])
