"""HCP Terraform on loopback: only what Stopbox calls, with the plans behind a redirect to a second host."""

import hashlib
import hmac
import json
from contextlib import contextmanager

from flask import Flask, abort, redirect, request

from tests.support.loopback import serving

HMAC_KEY = "FAKE-hmac-key"
API_TOKEN = "FAKE-api-token"
TASK_TOKEN = "FAKE-task-token"


def sign(body, key=HMAC_KEY):
    return hmac.new(key.encode(), body, hashlib.sha512).hexdigest()


class FakeHcp:
    def __init__(self):
        self.url = self.archive_url = ""
        self.plan = None
        """None while the plan is not finished."""
        self.runs = {}
        self.workspaces = []
        self.results = []
        self.calls = []
        self.downloads = []
        """The headers of each request that reached the second host."""
        self.failing = {}
        """A status to answer with, by HTTP method."""
        self.next_page_host = None
        self.api = Flask("api")
        self.api.before_request(self._admit)
        self.api.get("/api/v2/plans/plan-1/json-output", endpoint="task_plan")(lambda: self._plan(TASK_TOKEN))
        self.api.get("/api/v2/runs/<_>/plan/json-output", endpoint="run_plan")(lambda _: self._plan(API_TOKEN))
        self.api.patch("/api/v2/task-results/<_>/callback")(self._callback)
        self.api.get("/api/v2/runs/<run_id>")(self._run)
        self.api.get("/api/v2/organizations/acme/workspaces")(self._workspaces)
        self.archive = Flask("archive")
        self.archive.before_request(self._download)

    def task(self, repository_url, commit, pull=None, **changes):
        """The body of a run task."""
        fields = {
            "payload_version": 1,
            "stage": "post_plan",
            "access_token": TASK_TOKEN,
            "is_speculative": pull is not None,
            "plan_json_api_url": f"{self.url}/api/v2/plans/plan-1/json-output",
            "run_app_url": f"{self.url}/app/acme/prod/runs/run-1",
            "run_id": "run-1",
            "task_result_callback_url": f"{self.url}/api/v2/task-results/1/callback",
            "task_result_id": "taskrs-1",
            "vcs_branch": "migrate" if pull else "main",
            "vcs_commit_url": f"{repository_url}/commit/{commit}",
            "vcs_pull_request_url": f"{repository_url}/pull/{pull}" if pull else None,
            "vcs_repo_url": repository_url,
            "workspace_name": "infra-prod",
            "workspace_working_directory": "/envs/prod",
        }
        return json.dumps({**fields, **changes}).encode()

    def add_run(self, commit_url, status, **attributes):
        """Returns the body of its notification."""
        run_id = f"run-{len(self.runs) + 1}"
        workspace = {"name": "infra-prod", "working-directory": "envs/prod"}
        flags = {"plan-only": False, "refresh-only": False, "is-destroy": False, "target-addrs": None}
        given = {name.replace("_", "-"): value for name, value in attributes.items()}
        self.runs[run_id] = {
            "data": {"type": "runs", "id": run_id, "attributes": {"status": status, **flags, **given}},
            "included": [
                {"type": "workspaces", "attributes": workspace},
                {"type": "configuration-versions", "attributes": {"source": "github"}},
                *([{"type": "ingress-attributes", "attributes": {"commit-url": commit_url}}] if commit_url else []),
            ],
        }
        trigger = "run:completed" if status in ("applied", "planned_and_finished") else "run:errored"
        return json.dumps({"run_id": run_id, "notifications": [{"trigger": trigger, "run_status": status}]}).encode()

    def _admit(self):
        self.calls.append(f"{request.method} {request.path}")
        if status := self.failing.get(request.method):
            abort(status)

    def _plan(self, token):
        _require(token)
        return redirect(f"{self.archive_url}/FAKE-signed-path", 307) if self.plan else ("", 204)

    def _download(self):
        self.downloads.append(dict(request.headers))
        return self.plan

    def _callback(self, _):
        _require(TASK_TOKEN)
        data = json.loads(request.data)["data"]
        well_formed = request.content_type == "application/vnd.api+json" and data["type"] == "task-results"
        if not well_formed or not 1 <= len(data["attributes"]["message"]) <= 1000:
            abort(422)
        self.results.append(data["attributes"])
        return {}

    def _run(self, run_id):
        _require(API_TOKEN)
        return self.runs.get(run_id) or abort(404)

    def _workspaces(self):
        _require(API_TOKEN)
        size, page = int(request.args.get("page[size]", 20)), int(request.args.get("page[number]", 1))
        more = f"{self.next_page_host or self.url}{request.path}?page[size]={size}&page[number]={page + 1}"
        return {
            "data": [{"attributes": workspace} for workspace in self.workspaces[(page - 1) * size : page * size]],
            "links": {"next": more if page * size < len(self.workspaces) else None},
        }


def _require(token):
    if request.headers.get("Authorization") != f"Bearer {token}":
        abort(401)


@contextmanager
def start_hcp():
    hcp = FakeHcp()
    with serving(hcp.api) as hcp.url, serving(hcp.archive) as hcp.archive_url:
        yield hcp
