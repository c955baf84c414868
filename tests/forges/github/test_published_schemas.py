"""Stopbox's requests, and the sandbox's replies and webhooks, against the schemas that GitHub publishes."""

import json
import re
from urllib.parse import urlencode

import pytest

from bot.basics.refs import Account
from bot.forges.github import manifest, sign_in
from bot.forges.github.api import Host
from bot.records.pull import Check
from bot.sandbox.github import accounts, checks, graphql, pulls, reading, writing
from bot.sandbox.routing import Request
from bot.sandbox.server import start_sandbox
from tests.support.places import TOOLS

pytestmark = pytest.mark.stack
SCHEMAS = TOOLS / "share" / "github-schemas"
SLASHED_PARAMETERS = ("path", "ref", "basehead", "branch")


def use_everything(sandbox):
    sandbox.webhooks.hold()
    repo = sandbox.world.create_repo("acme/infra", {"old.tf": "old", "envs/main.tf": "a", "gone.tf": "gone"})
    repo.protect()
    repo.push("next", {"next.tf": "n"})
    repo.protect("next", pinned=True, ruleset=True)
    made = repo.open_pull("topic", {"old.tf": None, "new.tf": "old", "blob.bin": b"\0"}, base="next")
    made.retarget("main")
    made.post_status("atlantis/plan", "success", "Planned")
    made.edit_comment(made.comment("Plan", by="atlantis"), "Edited", by="maintainer")
    made.delete_comment(made.comment("Oops"))

    forge = sandbox.face.forge()
    forge.diagnose()
    list(forge.repos("acme"))
    remote = forge.open(forge.find("acme/infra"))
    pull = remote.pull(1)
    remote.diff(pull)
    remote.file(pull.head, "envs/main.tf")
    remote.file(pull.head, "envs")
    remote.file(pull.head, "blob.bin")
    tree = remote.tree(pull.head)
    tree.prefetch(tree.files)
    tree.read("blob.bin")
    sandbox.traffic.fail(on="/compare/|/git/trees/", status=404, times=3)
    remote.diff(pull)
    assert remote.tree("main").files
    sandbox.traffic.faults.clear()
    sandbox.traffic.fail(on="/compare/", status=404)
    assert remote.contains(pull.head, made.merge_base)
    remote.pushes(pull)
    sandbox.face.app.user_tokens["signed-in"] = "author"
    sign_in.provider(sandbox.face.api_url).reader_of("signed-in")
    remote.edit_comment(1, remote.post_comment(1, "Hello").id, "Again")
    remote.editors(1, remote.comments(1))
    remote.statuses(pull.head)
    remote.permission(Account(made.author.id, "author"))
    sandbox.world.create_team("acme/platform", "author")
    remote.team_members("acme/platform")
    sandbox.world.create_team("acme/platform", "maintainer")
    remote.team_members("acme/platform")
    remote.branches()
    remote.tip("main")
    repo.tag("v1")
    remote.tagged("v1")
    remote.diagnose()
    repo.default_branch = "next"
    remote.diagnose()
    remote.commit("topic", pull.head, {"a.tf": b"a", "gone.tf": None}, "Fix\n\nWhy")
    pull = remote.pull(1)
    if unfinished := remote.write_check(pull, Check("pending", "Wait"), via="status"):
        remote.update_check(unfinished, Check("failure", "Stop"))
    remote.write_check(pull, Check("success", "Fine", "More", "https://example.com"), via="status")
    for content in (b"a", b"\xff"):
        remote.start_branch("tidy", repo.resolve("main"), {"a.tf": content, "old.tf": None}, "Tidy")
    remote.open_pull("tidy", "main", "Tidy", "Why", labels=["terraform"])
    remote.request_review(2, ["maintainer"])
    remote.open_pulls()
    remote.pulls_from("tidy")
    remote.write_queue_check(made.enqueue(), Check("success", "Fine"))
    assert remote.queue_commits(1, "main")
    made.merge()
    remote.merged_pulls(made.created_at)
    repo.pulls[2].close()
    repo.pulls[2].reopen()
    repo.set_branch("topic", None)
    if made.check().is_run:
        sandbox.face.hooks.re_run(made)
        sandbox.face.hooks.install(repo)
        sandbox.face.hooks.uninstall(repo)

    form = urlencode({"manifest": json.dumps(manifest.manifest("stopbox", "https://example.com", "/back"))})
    sandbox.face.handle(Request("POST", "/settings/apps/new", "", {}, form.encode()))
    manifest.redeem(Host(sandbox.face.api_url, 5), next(iter(sandbox.face.app.manifests)))


@pytest.fixture(scope="module")
def recorded():
    calls, deliveries = [], []
    for auth in ("app", "token"):
        with start_sandbox("github", auth=auth) as sandbox:
            use_everything(sandbox)
            calls += sandbox.traffic.calls + sandbox.traffic.sign_ins
            deliveries += sandbox.webhooks.held
    return calls, deliveries


@pytest.fixture(scope="module")
def rest():
    return json.loads((SCHEMAS / "rest.json").read_bytes(), object_hook=as_github_means_it)


def as_github_means_it(schema):
    """To GitHub, `nullable` allows null beside any `enum` or `allOf`, and `oneOf` decides without a discriminator."""
    if "oneOf" in schema:
        schema.pop("discriminator", None)
    if schema.get("nullable") is True and schema.keys() & {"enum", "allOf"}:
        return {"nullable": True, "anyOf": [schema, {"type": "string", "nullable": True, "enum": [None]}]}
    return schema


def operation_of(rest, request):
    def pattern(template):
        return re.sub(r"\{([\w-]+)\}", lambda name: ".*" if name[1] in SLASHED_PARAMETERS else "[^/]+", template)

    method, path = request.method.lower(), request.path.removeprefix("/api/v3")
    fitting = [name for name, item in rest["paths"].items() if method in item and re.fullmatch(pattern(name), path)]
    return rest["paths"][max(fitting, key=lambda name: len(re.sub(r"\{.*?\}", "", name)))][method]


def resolved(document, item):
    if "$ref" not in item:
        return item
    _, _, kind, name = item["$ref"].split("/")
    return document["components"][kind][name]


def faults(validator, document, schema, value):
    found = validator({**schema, "components": document["components"]}).iter_errors(value)
    return [f"{error.json_path}: {(error.context or [error])[0].message[-150:]}" for error in found]


def test_rest_requests_and_replies_fit(rest, recorded):
    from openapi_schema_validator import OAS30Validator

    problems = set()
    for call in (call for call in recorded[0] if call.request.path != "/api/graphql"):
        operation = operation_of(rest, call.request)
        known = {resolved(rest, parameter)["name"] for parameter in operation.get("parameters", [])}
        found = [f"unknown parameter {name}" for name in call.request.query.keys() - known]
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            found += faults(OAS30Validator, rest, schema, call.request.json())
        response = resolved(rest, operation["responses"][str(call.reply.status)])
        if call.reply.status < 300:
            schema = response["content"]["application/json"]["schema"]
            found += faults(OAS30Validator, rest, schema, call.reply.body)
        problems |= {f"{operation['operationId']} {fault}" for fault in found}
    assert not problems, "\n".join(sorted(problems))


def test_the_recording_reaches_every_endpoint(recorded):
    modules = (accounts, checks, pulls, reading, writing)
    reached = set()
    for call in recorded[0]:
        path = call.request.path.removeprefix("/api/v3")
        for module in modules:
            found = module.routes.find(
                call.request.method, path if module is accounts else path[len("/repos/acme/infra") :]
            )
            reached.add(found and found[0])
    assert {handler for module in modules for _, _, handler in module.routes._routes} - reached == set()


def test_webhooks_fit(recorded):
    from jsonschema import Draft202012Validator

    document = json.loads((SCHEMAS / "webhooks.json").read_bytes())
    problems, names = set(), set()
    for delivery in recorded[1]:
        payload = json.loads(delivery.body)
        name = "-".join(filter(None, ["webhook", delivery.event, payload.get("action")])).replace("_", "-")
        names.add(name)
        schema = document["components"]["schemas"][name]
        problems |= {f"{name} {fault}" for fault in faults(Draft202012Validator, document, schema, payload)}
    assert not problems, "\n".join(sorted(problems))
    assert len(names) == 13


def test_graphql_queries_are_valid_and_their_replies_have_the_shape_asked_for(recorded):
    from graphql import build_schema, graphql_sync

    def by_alias(source, info, **_):
        value = source[info.path.key]
        if info.field_name == "object" and value:
            return value | {"__typename": "Blob"}
        if info.field_name == "timelineItems":
            return {"nodes": [node | {"__typename": "BaseRefChangedEvent"} for node in value["nodes"]]}
        return value

    schema = build_schema((SCHEMAS / "schema.graphql").read_text(), assume_valid=True)
    operations = set()
    for call in (call for call in recorded[0] if call.request.path == "/api/graphql"):
        request, data = call.request.json(), call.reply.body["data"]
        operations.add(re.search(r"\w+ (\w+)", request["query"])[1])
        result = graphql_sync(
            schema, request["query"], data, variable_values=request["variables"], field_resolver=by_alias
        )
        assert (result.errors, result.data) == (None, data)
    assert operations == set(graphql._OPERATIONS)


def test_the_manifest_asks_for_permissions_that_exist(rest):
    known = rest["components"]["schemas"]["app-permissions"]["properties"]
    assert {name: level for name, level in manifest.PERMISSIONS.items() if level not in known[name]["enum"]} == {}
