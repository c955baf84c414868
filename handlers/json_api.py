"""What the routes for CI and HCP Terraform share: bounded bodies, JSON replies, and refusals that say why."""

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from bot.basics.errors import InputError, UnavailableError
from bot.ci.replies import Refusal

MAX_WEBHOOK_BYTES = 1024 * 1024


def json_blueprint(name: str, url_prefix: str) -> Blueprint:
    blueprint = Blueprint(name, __name__, url_prefix=url_prefix)
    blueprint.register_error_handler(InputError, lambda error: reply(Refusal(str(error)), 400))
    blueprint.register_error_handler(UnavailableError, lambda error: reply(Refusal("try again shortly"), 503))
    blueprint.register_error_handler(HTTPException, lambda error: reply(Refusal(error.description), error.code))
    return blueprint


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, {"Cache-Control": "no-store"}, mimetype="application/json")


def read_body(limit: int) -> bytes:
    # A chunked body is cut at the maximum in silence, so one byte more is read to tell.
    request.max_content_length = limit + 1
    if (request.content_length or 0) > limit or len(body := request.get_data()) > limit:
        raise RequestEntityTooLarge(f"the body is larger than {limit // 2**20} MB")
    return body


def bearer_token() -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
