"""Fake secrets of many shapes go into one migration, and none may come out anywhere."""

import json
import logging
import re

import pytest

from bot.basics.logs import JsonFormatter
from bot.server.wiring import add_open_dashboard
from tests.support import ci_job
from tests.support.dashboard import replica
from tests.support.guide import code, create_repo, post_apply, post_plan, recorded
from tests.support.installation import installed
from tests.support.team import BAD, PROD, bump, plan

MAIN = "envs/prod/main.tf"
SECRETS = """
    tls      = <<-EOT
      -----BEGIN RSA PRIVATE KEY-----
      LEAKMIIEowIBAAKCAQEA
      -----END RSA PRIVATE KEY-----
    EOT
    wrapped        = sensitive("leak")
    pairs          = [{ name = "DB_PASSWORD", value = "leak" }]
    db_pass        = "leak" # It was leak before.
    encryption_key = "leak"
    pin            = 7357735
    alerts         = "https://hooks.slack.com/services/T000/B000/LEAK"
    flags          = ["--token", "leak"]
    database       = "postgres://app:leak@db.example/app"
    innocent       = "LEAK9xQ2vL7pZ4kW"
    settings       = jsonencode({ auth = { user = "leak" } })
    LEAK9xQ2vL7pZ4kW = "alice"
    size           = "large"
"""
INPUTS = f'  proxy_configuration = {{{SECRETS}  }}\n  tags = {{ left_alone = "leak" }}\n'
OTHER = 'module "other" {{\n  source = "https://user:leak@files.example/dl/{}/LEAK9xQ2vL7pZ4k{}?archive=zip&code=leak"\n}}\n'


def with_secret_inputs(text):
    return text.replace("var.upwind_client_secret", '"leak"').replace("  vpc_id ", f"{INPUTS}  vpc_id ", 1)


def with_secret_source(text):
    return text.replace("get.upwind.io/", "get.upwind.io/LEAK9xQ2vL7pZ4kW/").replace(".tar.gz", ".tar.gz?key=leak")


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_no_secret_gets_out_by_any_way(forge, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with installed(forge, tmp_path) as stopbox:
        said = []

        def listen(pull):
            said.extend([stopbox.comment(pull), pull.check().title, repr(pull.check())])

        old = with_secret_source(with_secret_inputs(code("before", PROD)[MAIN]))
        swapped = old.replace("sensor-1.0.0", "runtime-1.5.1").replace("ecs-sensor", "ecs-runtime")
        repo = create_repo(stopbox.sandbox, PROD, more={MAIN: old, "envs/prod/other.tf": OTHER.format("1.0.0", "A")})
        pull = repo.open_pull("migrate", {MAIN: swapped, "envs/prod/other.tf": OTHER.format("2.0.0", "B")})
        listen(pull)
        assert re.search(r'\+ +client_secret += "\(masked\)"', said[0])
        assert "left_alone" not in said[0]

        for path, broken in [
            ("envs/prod/broken.tf", 'password = "leak" leak\n'),
            (".stopbox.yml", "mode: https://hooks.slack.com/services/T000/B000/LEAK\n"),
            (".stopbox.yml", "LEAK9xQ2vL7pZ4kW: 1\n"),
            (".stopbox.yml", 'mode: "leak\n'),
        ]:
            pull.push({path: broken})
            listen(pull)
            assert path in said[-3]
            pull.push({path: None})

        pull.comment("/stopbox fix")
        listen(pull)
        fixed = pull.files()[MAIN].decode()
        assert 'client_secret = "leak"' in fixed
        assert "(masked)" not in fixed
        assert '"large"' in said[-3]
        assert re.search(r'db_pass += "\(masked\)"', said[-3])

        post_plan(pull, "envs/prod", text=BAD)
        listen(pull)
        assert stopbox.notices
        saved = with_secret_source(recorded("guide-example", "plan.json")).replace("FAKE-", "LEAK-")
        assert "LEAK9" in json.dumps(json.loads(saved)["configuration"])
        said.append(repr(stopbox.upload(repo, "envs/prod", pull.head, plan=saved, pull=pull)))
        listen(pull)

        url = f"{stopbox.sandbox.url}/{repo.path}/{'pull' if forge == 'github' else '-/merge_requests'}/{pull.number}"
        explained = ci_job.stopbox("explain", url, env=stopbox.sandbox.face.settings())
        assert "envs/prod" in explained.output
        post_apply(pull, "envs/prod")
        pull.merge(bypass=True, by="admin")
        listen(pull)
        said += [explained.output, *stopbox.notices, *(one.body for one in stopbox.cleanups(repo))]
        said += map(JsonFormatter().format, caplog.records)
        dashboard = replica(stopbox, {}, add_open_dashboard).test_client()
        page = f"/dashboard/repository?recipe=upwind-ecs-sensor-to-runtime&repo={stopbox.sandbox.repo(repo).ref}"
        said += [dashboard.get("/dashboard").text, dashboard.get(page).text]
        assert "envs/prod" in said[-1]
        said += [file.read_bytes().decode("latin-1") for file in tmp_path.iterdir()]

    leaks = [
        text[max(at - 80, 0) : at + 40]
        for text in said
        for word in ("leak", "7357735")
        if (at := text.lower().find(word)) >= 0
    ]
    assert leaks == []


def test_a_credential_in_a_key_stays_out_of_findings_and_notices(stopbox):
    pull = bump(stopbox)
    lost = 'module.db.aws_db_instance.this["postgres://app:leak@db/app?token=leak"]'
    post_plan(pull, "app", text=plan(("-", lost), ("+", lost.replace("this", "main"))))
    said = [stopbox.comment(pull), repr(pull.check()), *stopbox.notices]
    said.append(repr(stopbox.store.progress.in_repo(stopbox.sandbox.repo(pull.repo).ref)))
    assert "db/app" in said[0]
    assert "leak" not in " ".join(said)
