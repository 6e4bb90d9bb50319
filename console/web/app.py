"""Every address of the console."""

from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from config.settings import Settings
from console.web.guard import Guard
from console.web.rendering import failure
from console.web.views import blocks, inbox, incident, learning, overview, packets, rules
from console.web.visit import endpoint

READS = {
    "/": overview.page,
    "/alerts": inbox.page,
    "/alerts/{alert}": incident.page,
    "/alerts/{alert}/packets/{packet}": packets.page,
    "/alerts/{alert}/evidence.pcapng": packets.download,
    "/blocks": blocks.page,
    "/rules": rules.page,
    "/learning": learning.page,
    "/api/status": overview.data,
    "/api/alerts": inbox.data,
    "/api/alerts/{alert}": incident.data,
    "/api/alerts/{alert}/evidence.pcapng": packets.download,
    "/api/blocks": blocks.data,
    "/api/rules": rules.data,
    "/api/learning": learning.data,
}

ACTIONS = {
    "/alerts/{alert}/mark": incident.mark,
    "/blocks": blocks.add,
    "/blocks/remove": blocks.remove,
    "/rules": rules.add,
    "/rules/{rule}/remove": rules.remove,
    "/learning/retrain": learning.retrain,
    "/learning/baseline": learning.baseline,
    "/learning/cancel": learning.cancel,
    "/learning/forget": learning.forget,
    "/learning/rollback": learning.roll_back,
}
"""Each is also under /api, where it answers with JSON."""


def build_app(settings: Settings, token: str) -> ASGIApp:
    routes = [
        Mount("/static", StaticFiles(packages=[("console.web", "static")])),
        *(Route(path, endpoint(view, settings)) for path, view in READS.items()),
        *(
            Route(prefix + path, endpoint(action, settings), methods=["POST"])
            for path, action in ACTIONS.items()
            for prefix in ("", "/api")
        ),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refuse})
    return Guard(app, token, settings.web.proxy_hosts)


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return failure(request, HTTPStatus(error.status_code), error.detail)
