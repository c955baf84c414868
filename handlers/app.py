"""The Flask application. Every error is answered as `{"error": "..."}`."""

import logging
import math

from flask import Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from bot.basics.errors import UnavailableError
from handlers.body import MAX_BODY_BYTES
from handlers.browser import wants_a_page
from handlers.edge import Edge
from handlers.health import health_routes
from handlers.metrics import metrics_routes
from handlers.webhooks import webhook_routes

_log = logging.getLogger(__name__)


def create_app(edge: Edge) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    for blueprint in (webhook_routes(edge), health_routes(edge.store), metrics_routes(edge.store), *edge.blueprints):
        app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(UnavailableError, _unavailable)
    app.register_error_handler(Exception, _crashed)
    return app


def _refused(error: HTTPException) -> ResponseReturnValue:
    if error.code in (404, 405) and wants_a_page():
        return error.get_response()
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    return {"error": error.description}, error.code or 500, headers


def _unavailable(error: UnavailableError) -> ResponseReturnValue:
    _log.warning("request not served", extra={"route": request.endpoint, "reason": str(error)})
    return {"error": str(error)}, 503, {"Retry-After": str(math.ceil(error.retry_after or 5))}


def _crashed(error: Exception) -> ResponseReturnValue:
    _log.error("request crashed", exc_info=error, extra={"route": request.endpoint})
    return {"error": "Stopbox met an internal error. Its log has the details."}, 500
