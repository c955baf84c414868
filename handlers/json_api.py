"""What the routes for CI and HCP Terraform share."""

import msgspec
from flask import Blueprint, Response, request

from bot.basics.errors import InputError
from bot.ci.replies import Refusal

MAX_WEBHOOK_BYTES = 1024 * 1024


def json_blueprint(name: str, url_prefix: str) -> Blueprint:
    """On its routes, bad input is answered 400 with the reason."""
    blueprint = Blueprint(name, __name__, url_prefix=url_prefix)
    blueprint.register_error_handler(InputError, lambda error: reply(Refusal(str(error)), 400))
    return blueprint


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, {"Cache-Control": "no-store"}, mimetype="application/json")


def bearer_token() -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
