"""Answers as HTML and JSON. Whatever a template prints is escaped, and its control characters are spelled out."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec import json
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from console import alert_text, suppression
from console.options import CLASS_NAMES
from console.terminal import clock, printable

SEVERITIES = {1: "Critical", 2: "High", 3: "Medium", 4: "Low"}


def link(path: str, query: Mapping[str, Any] | None = None, /, **changes: Any) -> str:
    values = {name: value for name, value in {**(query or {}), **changes}.items() if value not in (None, "")}
    return f"{path}?{urlencode(values)}" if values else path


def local_path(text: str) -> str:
    """Where to send the browser: never to another host."""
    return text if re.fullmatch(r"/(?![/\\])[!-~]*", text) else "/"


def _choices(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def _as_sentence(message: str) -> Markup:
    """An error's text, with its `commands` set as code."""
    pieces = printable(f"{message[:1].upper()}{message[1:]}.").split("`")
    return Markup().join(Markup("<code>%s</code>") % text if at % 2 else text for at, text in enumerate(pieces))


@lru_cache(maxsize=100)
def _once(value: Hashable, macro: Callable[[Any], Markup]) -> Markup:
    """A macro's output for one of a few values. Calling it for every row would be most of a list's time."""
    return macro(value)


def _as_text(value: object) -> object:
    """Markup, a subclass of str, comes from macros, which have done this already."""
    return printable(value) if type(value) is str else value


_templates = Environment(
    loader=PackageLoader("console.web"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"link": link, "say": alert_text, "suppression": suppression}
_templates.globals |= {"CLASSES": CLASS_NAMES, "SEVERITIES": SEVERITIES, "choices": _choices}
_templates.filters |= {
    "clock": clock,
    "span": alert_text.span,
    "number": "{:,.0f}".format,
    "hundredths": "{:.2f}".format,
}
_templates.filters |= {
    "source": alert_text.source,
    "target": alert_text.target,
    "as_sentence": _as_sentence,
    "once": _once,
}


def html(template: str, status: int = HTTPStatus.OK, /, **context: Any) -> Response:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(context), status)


def as_json(value: object, status: int = HTTPStatus.OK) -> Response:
    return Response(json.encode(value), status, media_type="application/json")


def wants_json(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def failure(request: Request, status: HTTPStatus, message: str) -> Response:
    if wants_json(request):
        response = as_json({"error": printable(message)}, status)
    else:
        response = html("failure", status, status=status, message=message)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
