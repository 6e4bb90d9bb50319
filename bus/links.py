"""Sockets with safe options: ipc:// behind file modes, and tcp:// beyond loopback only with CURVE."""

import fcntl
import os
from contextlib import ExitStack
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Self

import zmq

from config.errors import WeirError
from config.places import make_folder, open_private, private_mode

if TYPE_CHECKING:
    from zmq.auth.thread import ThreadAuthenticator

    from bus.keys import Keys

Socket = zmq.Socket[bytes]

MAX_MESSAGE_BYTES = 256 << 20
_ANY_ADDRESS = {"*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


class EndpointBusy(WeirError):
    """Another process is bound there."""


class Links:
    """One process's sockets. Closing it closes them all, and waits only as long as each one's `linger`."""

    def __init__(self, keys: str = "") -> None:
        self._key_folder = keys
        self._context: zmq.Context[Socket] = zmq.Context()
        self._sockets: list[Socket] = []
        self._cleanup = ExitStack()
        self._authenticator: ThreadAuthenticator | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        for socket in self._sockets:
            socket.close()
        if self._authenticator:
            self._authenticator.stop()
        self._context.term()
        self._cleanup.close()

    def bind(self, kind: int, endpoint: str, audience: str = "stages", **options: int) -> Socket:
        """Listen. Over CURVE, `audience` names the folder of keys that may connect."""
        path = _ipc_path(endpoint)
        if path:
            self._claim(path)
        if endpoint.startswith("tcp://") and audience == "stages" and not self._key_folder:
            remedy = "use ipc://, or run `weir keys FOLDER` and set bus.keys"
            raise WeirError(f"{endpoint} needs keys, or whoever reaches it could forge alerts; {remedy}")
        socket = self._socket(kind, endpoint, options)
        if self._needs_curve(endpoint):
            self._authenticate()
            self._keys.serve(socket, audience)
        try:
            socket.bind(self._ipc_address(path) if path else endpoint.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            socket.close()
            failure = EndpointBusy if error.errno == zmq.EADDRINUSE else WeirError
            raise failure(f"cannot listen on {endpoint}: {error.strerror}; choose another") from None
        if path:
            path.chmod(private_mode(path))
            self._cleanup.callback(path.unlink, missing_ok=True)
        return socket

    def connect(self, kind: int, endpoint: str, **options: int) -> Socket:
        """Connect now or whenever the other end appears, and again after every break."""
        if endpoint.startswith("tcp://"):
            host = _host(endpoint)
            endpoint = endpoint.replace(host, _ANY_ADDRESS.get(host, host), 1)
        socket = self._socket(kind, endpoint, options)
        if self._needs_curve(endpoint):
            self._keys.join(socket)
        path = _ipc_path(endpoint)
        if path and os.path.exists(path.parent) and not os.access(path.parent, os.X_OK):
            raise WeirError(f"no permission to reach {path}; join the group that owns its folder")
        try:
            socket.connect(self._ipc_address(path) if path else endpoint)
        except zmq.ZMQError as error:
            raise WeirError(f"cannot connect to {endpoint}: {error.strerror}; check its spelling") from None
        return socket

    def _socket(self, kind: int, endpoint: str, options: dict[str, int]) -> Socket:
        socket = self._context.socket(kind)
        self._sockets.append(socket)
        defaults = {"linger": 0, "maxmsgsize": MAX_MESSAGE_BYTES, "ipv6": "[" in endpoint}
        keepalive = {"tcp_keepalive": 1, "tcp_keepalive_idle": 10, "tcp_keepalive_intvl": 5, "tcp_keepalive_cnt": 3}
        for name, value in (defaults | keepalive | options).items():
            setattr(socket, name, value)
        return socket

    def _claim(self, path: Path) -> None:
        """ZeroMQ would silently take the path from whoever has it, or delete a file that is there."""
        if path.exists() and not path.is_socket():
            raise WeirError(f"{path} exists and is not a socket; choose another endpoint")
        lock = open_private(path.with_name(path.name + ".lock"), os.O_RDWR)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise EndpointBusy(f"another Weir is listening on {path}; stop it, or choose another endpoint") from None
        self._cleanup.callback(os.close, lock)

    def _ipc_address(self, path: Path) -> str:
        """A socket's address holds 107 bytes, so one in a deep folder is reached through a descriptor."""
        if len(bytes(path)) > zmq.IPC_PATH_MAX_LEN:
            make_folder(path.parent)
            folder = os.open(path.parent, os.O_PATH)
            self._cleanup.callback(os.close, folder)
            return f"ipc:///proc/self/fd/{folder}/{path.name}"
        return f"ipc://{path}"

    def _needs_curve(self, endpoint: str) -> bool:
        if not endpoint.startswith("tcp://"):
            return False
        if not self._key_folder and not _is_loopback(_host(endpoint)):
            raise WeirError(f"{endpoint} is beyond loopback, so it needs keys; run `weir keys FOLDER` and set bus.keys")
        return bool(self._key_folder)

    @cached_property
    def _keys(self) -> "Keys":
        from bus.keys import Keys

        return Keys(Path(self._key_folder))

    def _authenticate(self) -> None:
        """Without an authenticator, running before the socket is bound, CURVE lets in any key."""
        if not self._authenticator:
            from zmq.auth.thread import ThreadAuthenticator  # brings in asyncio, which is slow to import

            authenticator = ThreadAuthenticator(self._context)
            for audience in ("subscribers", "stages"):
                authenticator.configure_curve_callback(audience, self._keys)
            authenticator.start()
            self._authenticator = authenticator


def history_endpoint(publish: str) -> str:
    """Where a subscriber asks for what it missed: the next TCP port, or a socket file beside the first."""
    if publish.startswith("tcp://"):
        start, _, port = publish.rpartition(":")
        return f"{start}:{int(port) + 1}"
    return publish + ".history"


def is_unclaimed(endpoint: str) -> bool:
    """Whether it is plain at once that nobody listens there: a socket file is removed when its owner stops."""
    path = _ipc_path(endpoint)
    return path is not None and not path.exists()


def _ipc_path(endpoint: str) -> Path | None:
    return Path(endpoint.removeprefix("ipc://")).absolute() if endpoint.startswith("ipc://") else None


def _host(endpoint: str) -> str:
    return endpoint.removeprefix("tcp://").rpartition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
