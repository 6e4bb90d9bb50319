"""One request as a view sees it: what was asked, and a database connection of its own."""

import time
from argparse import ArgumentTypeError
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from msgspec import json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from config.errors import WeirError
from config.settings import Settings
from console.options import duration
from console.web.rendering import as_json, html, local_path, wants_json
from storage.alerts import count_by_mark, get_alert
from storage.database import Database, open_database
from storage.eve import Alert
from storage.health import list_sensors

MAX_BODY_BYTES = 64 << 10


@dataclass(frozen=True)
class Visit:
    request: Request
    fields: Mapping[str, str]
    """From the query of a GET, or the body of a POST."""
    settings: Settings
    database: Database
    now: float

    def choice(self, name: str, choices: Collection[str], default: Any = None) -> Any:
        text = self.fields.get(name, "").strip().lower()
        if text and text not in choices:
            raise WeirError(f"{name} must be one of {', '.join(choices)}")
        return text or default

    def number(self, name: str) -> int | None:
        text = self.request.path_params.get(name) or self.fields.get(name)
        if text and not (text.isdecimal() and len(text) <= 18):
            raise WeirError(f"{name} must be a whole number of at most 18 digits")
        return int(text) if text else None

    def seconds(self, name: str, default: str) -> float:
        try:
            return duration(self.fields.get(name) or default)
        except ArgumentTypeError as error:
            raise WeirError(str(error)) from None

    def alert(self) -> Alert:
        """The one that the path names."""
        try:
            return get_alert(self.database, self.number("alert") or 0)
        except WeirError as error:
            raise HTTPException(HTTPStatus.NOT_FOUND, str(error)) from None

    def page(self, template: str, **context: Any) -> Response:
        waiting = count_by_mark(self.database)["none"]
        sensors = list_sensors(self.database, self.now)
        troubled = sum(bool(sensor.problems()) for sensor in sensors)
        query = self.request.url.query
        here = self.request.url.path + (f"?{query}" if query else "")
        return html(template, visit=self, here=here, waiting=waiting, sensors=sensors, troubled=troubled, **context)

    def done(self, message: str, **result: Any) -> Response:
        """The answer to an action: JSON, or for a plain form the page that it was on."""
        if wants_json(self.request):
            return as_json({"message": message, **result})
        return RedirectResponse(local_path(self.request.query_params.get("back", "")), HTTPStatus.SEE_OTHER)


def endpoint(view: Callable[[Visit], Response], settings: Settings) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, fields: Mapping[str, str]) -> Response:
        try:
            with open_database(settings.storage.database) as database:
                try:
                    return view(Visit(request, fields, settings, database, time.time()))
                except WeirError as error:
                    raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None
        except (WeirError, OSError) as error:
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None

    async def receive(request: Request) -> Response:
        fields = await _posted(request) if request.method == "POST" else request.query_params
        return await run_in_threadpool(answer, request, fields)

    return receive


async def _posted(request: Request) -> dict[str, str]:
    """A form's fields, or a JSON object's, as text."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a request may hold at most {MAX_BODY_BYTES >> 10} kB")
    try:
        if not body.lstrip().startswith(b"{"):
            return dict(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
        values = json.decode(body, type=dict[str, str | bool | int | None])
    except ValueError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"send a form or a flat JSON object: {error}") from None
    return {name: "" if value is None else str(value) for name, value in values.items()}
