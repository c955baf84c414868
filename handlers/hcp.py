"""HCP Terraform's run task and run notifications. Each is stored and answered at once; a worker does the rest."""

from datetime import timedelta

from flask import Blueprint, Response, request
from werkzeug.exceptions import Unauthorized

from bot.basics.errors import InputError
from bot.hcp import jobs, webhooks
from bot.hcp.jobs import seal
from bot.hcp.settings import Hcp
from bot.store.database import Store
from handlers.body import read_body
from handlers.json_api import MAX_WEBHOOK_BYTES, json_blueprint, reply

# HCP Terraform gives up on a task after ten minutes.
_TASK_LIFETIME = timedelta(minutes=10)


def hcp_routes(store: Store, hcp: Hcp) -> Blueprint:
    routes = json_blueprint("hcp", "/webhooks/hcp")

    @routes.post("/run-task")
    def add_run_task() -> Response:
        task = webhooks.read_run_task(_signed_body(hcp, webhooks.TASK_SIGNATURE))
        if task is None:
            return reply({})
        if not hcp.api.owns(task.task_result_callback_url):
            raise InputError(f"the callback is not on {hcp.api.url}; check STOPBOX_HCP_URL")
        job = jobs.task_job(task.task_result_id)
        if not store.notices.seen(job.subject):
            now = store.now()
            store.encrypted_blobs.put(
                job.subject, seal(webhooks.WaitingTask(task, now), hcp.hmac_keys()), now + _TASK_LIFETIME
            )
            store.jobs.enqueue(job)
            # Last, so that a delivery that fails half way is taken when it is sent again.
            store.notices.record(job.subject)
        return reply({})

    @routes.post("/notifications")
    def add_notification() -> Response:
        body = _signed_body(hcp, webhooks.NOTIFICATION_SIGNATURE)
        if hcp.token is None:
            raise InputError("notifications need STOPBOX_HCP_TOKEN, to read the run")
        if run_id := webhooks.finished_run(body):
            store.jobs.enqueue(jobs.run_job(run_id))
        return reply({})

    return routes


def _signed_body(hcp: Hcp, header: str) -> bytes:
    body = read_body(MAX_WEBHOOK_BYTES)
    if not webhooks.authentic(request.headers.get(header), body, hcp.hmac_keys()):
        raise Unauthorized(f"{header} is not a signature by STOPBOX_HCP_HMAC_KEY")
    return body
