"""Who may ask. Every request passes these checks, and every answer leaves with these headers."""

import hmac
import re
from collections.abc import Iterable
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console.web.rendering import failure, local_path

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, proxy_hosts: Iterable[str]) -> None:
        self._app, self._token = app, token
        self._hosts = {*LOOPBACK_NAMES, *(host_name(host) for host in proxy_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if host_name(request.headers.get("host", "")) not in self._hosts:  # as after DNS rebinding
            return failure(request, HTTPStatus.FORBIDDEN, "unknown Host; use 127.0.0.1, or set web.proxy_hosts")
        if _is_cross_site(request):
            return failure(request, HTTPStatus.FORBIDDEN, "another site sent you here; enter the address yourself")
        if request.scope["path"].startswith("/static/"):
            return None
        if request.method == "GET" and "token" in request.query_params:
            return self._sign_in(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer.strip(), self._token):
            return None
        name, value = self._cookie(request)
        if not _same(request.cookies.get(name, ""), value):
            return failure(request, HTTPStatus.UNAUTHORIZED, "the console needs its token; `weir web --link` prints it")
        if request.method not in ("GET", "HEAD") and "origin" not in request.headers:
            return failure(request, HTTPStatus.FORBIDDEN, "a change needs an Origin header, or the bearer token")
        return None

    def _sign_in(self, request: Request) -> Response:
        """Trade the token for a cookie, and take it out of the address bar."""
        if not _same(request.query_params["token"].strip().rpartition("token=")[2], self._token):
            return failure(request, HTTPStatus.UNAUTHORIZED, "that is not the token; `weir web --link` prints it")
        rest = request.url.remove_query_params("token")
        response = RedirectResponse(local_path(rest.path + (f"?{rest.query}" if rest.query else "")), 303)
        response.set_cookie(*self._cookie(request), httponly=True, samesite="strict", secure=rest.scheme == "https")
        return response

    def _cookie(self, request: Request) -> tuple[str, str]:
        """Browsers share cookies among a host's ports, so each console's has its own name, and is not the token."""
        digest = hmac.new(self._token.encode(), request.headers["host"].encode(), "sha256").hexdigest()
        return f"weir-{digest[:8]}", digest[8:]


def host_name(host: str) -> str:
    """Without the port, which a tunnel may change."""
    return re.sub(r":\d+\Z", "", host.lower())


def _is_cross_site(request: Request) -> bool:
    """Another port of this host counts as another site."""
    own = [f"{scheme}://{request.headers['host']}" for scheme in ("http", "https")]
    site = request.headers.get("sec-fetch-site", "none")
    return site not in ("same-origin", "none") or request.headers.get("origin", own[0]) not in own


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
