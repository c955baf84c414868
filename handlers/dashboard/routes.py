"""Everything under `/dashboard`."""

from urllib.parse import urlsplit

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, NotFound

from bot.basics.errors import UnavailableError
from bot.workflows.session import Services
from handlers.browser import wants_a_page
from handlers.dashboard.access import Access
from handlers.dashboard.pages import Pages
from handlers.dashboard.rendering import HEADERS, Renderer


def dashboard_routes(services: Services, access: Access) -> Blueprint:
    routes = Blueprint("dashboard", __name__, url_prefix="/dashboard", static_folder="static")
    renderer = Renderer(f"{urlsplit(services.public_url or '').path}/dashboard")
    pages = Pages(services, access, renderer)
    routes.add_url_rule("/", "home", pages.home, strict_slashes=False)
    routes.add_url_rule("/repository", "repository", pages.repository)
    access.add_routes(routes)

    @routes.before_app_request
    def unknown_address() -> ResponseReturnValue | None:
        """No route matched, so the blueprint's own handlers are not asked."""
        is_ours = request.path.startswith("/dashboard/")
        if not isinstance(request.routing_exception, NotFound) or not (is_ours or wants_a_page()):
            return None
        page = renderer.page("error", viewer=None, message="There is no page at this address.")
        return page, 404, HEADERS

    @routes.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return renderer.page("error", viewer=None, message=error.description), error.code or 500

    @routes.errorhandler(UnavailableError)
    def unavailable(error: UnavailableError) -> ResponseReturnValue:
        return renderer.page("error", viewer=None, message=str(error)), 503

    @routes.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.endpoint != "dashboard.static":
            response.headers["Cache-Control"] = "no-store"
        return response

    return routes
