"""The console on its socket."""

import errno
import logging
import os
import signal
import socket
import sys

import uvicorn

from bus.notify import notify
from config.errors import WeirError
from config.settings import Settings
from console.web.app import build_app
from console.web.token import ADDRESS, sign_in_link
from storage.database import open_database

log = logging.getLogger("weir")


def serve(settings: Settings, token: str) -> None:
    """Until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        build_app(settings, token),
        log_level="error",  # the access log would hold the token
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=200,
        timeout_graceful_shutdown=3,
    )
    # Held open, or every request would build SQLite's write-ahead log and take it down again.
    with open_database(settings.storage.database, create=True), _listen(settings.web.port) as listener:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has stopped
        _announce(settings, listener.getsockname()[1], token)
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        running = ", or see if the console is running already: `weir web --link`" * (error.errno == errno.EADDRINUSE)
        cause = os.strerror(error.errno or 0)
        raise WeirError(f"cannot listen on {ADDRESS}:{port}: {cause}; choose another with --port{running}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(settings: Settings, port: int, token: str) -> None:
    if "NOTIFY_SOCKET" in os.environ:  # more people can read the journal than the token's file
        log.info("The console is on port %d; `weir web --link` prints the link that signs in.", port)
    else:
        log.info("The console for %s is running; Ctrl-C ends it. Open this link:", settings.storage.database)
        print(sign_in_link(port, token), flush=True)
    notify("READY=1")
