import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from bot.sandbox.server import start_sandbox
from bot.store.database import Store


@pytest.fixture(scope="module")
def gitlab():
    with start_sandbox("gitlab") as sandbox:
        yield sandbox, sandbox.repo(sandbox.world.create_repo("team/infra", {"main.tf": b""}))


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/stopbox.db"


@pytest.fixture
def token(gitlab, url):
    environment = {**gitlab[0].face.settings(), "STOPBOX_DATABASE_URL": url}
    return lambda *arguments: CliRunner().invoke(main, ["token", *arguments], env=environment)


def test_a_token_is_made_listed_and_revoked(token, gitlab, url):
    secret = token("create", "team/infra", "--name", "deploy", "--days", "30").stdout.strip()
    store = Store.open(url)
    made = store.tokens.verify(secret)
    assert store.repos.get(made.repo).ref == gitlab[1].ref
    assert abs(made.expires - made.created - timedelta(days=30)) < timedelta(minutes=1)

    table = token("list").stdout
    assert table.splitlines()[1].split()[:4] == [made.id, "gitlab", "team/infra", "deploy"]
    assert secret not in table
    assert json.loads(token("list", "team/other", "--json").stdout) == {"tokens": []}

    assert token("revoke", made.id).exit_code == 0
    assert (store.tokens.verify(secret), token("list").stdout) == (None, "No tokens.\n")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["create", "team/absent"], "not a repository that Stopbox can see"),
        (["create", "team/infra", "--forge", "github"], "No such forge"),
        (["create", "team/infra", "--name", "two\nlines"], "--name must be one line"),
        (["revoke", "0123456789ab"], "No token has that id"),
    ],
)
def test_a_wrong_call_exits_2(token, arguments, complaint):
    result = token(*arguments)

    assert result.exit_code == 2
    assert complaint in result.stderr
