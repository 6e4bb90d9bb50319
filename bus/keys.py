"""CURVE keys. A host's key folder holds:

host.key, host.key_secret   its own pair
server.key                  the public key of the host that it connects to, unless that is itself
subscribers/*.key           hosts that may read alerts
stages/*.key                hosts that may also report: sensors, detectors and responders
"""

import logging
import os
from pathlib import Path

import zmq
from zmq.auth import create_certificates, load_certificate

from config.errors import WeirError
from config.places import make_folder, private_mode

log = logging.getLogger("weir")

AUDIENCES = ("subscribers", "stages")


def make_keys(folder: Path) -> Path:
    """Make a host's pair, unless it has one. Returns the public file, which is for other hosts."""
    make_folder(folder)
    for audience in AUDIENCES:
        (folder / audience).mkdir(exist_ok=True)
    secret = folder / "host.key_secret"
    if not secret.exists():
        umask = os.umask(0o077)
        try:
            create_certificates(folder, "host")
        finally:
            os.umask(umask)
        secret.chmod(private_mode(secret) & 0o640)
        (folder / "host.key").chmod(0o644)
    return folder / "host.key"


class Keys:
    """A key folder in use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.public, secret = _load(folder / "host.key_secret")
        if secret is None:
            raise WeirError(f"{folder / 'host.key_secret'} holds no secret key; remove it and run `weir keys {folder}`")
        self.secret = secret
        self._refused: set[bytes] = set()

    def serve(self, socket: zmq.Socket[bytes], audience: str) -> None:
        socket.curve_secretkey = self.secret
        socket.curve_server = True
        socket.zap_domain = audience.encode()

    def join(self, socket: zmq.Socket[bytes]) -> None:
        server = self.folder / "server.key"
        socket.curve_publickey, socket.curve_secretkey = self.public, self.secret
        socket.curve_serverkey = _load(server)[0] if server.exists() else self.public

    def callback(self, audience: str, key: bytes) -> bool:
        """Whether a client may connect. The files are read each time, so a new key needs no restart."""
        if key == self.public:
            return True
        for path in {path for name in (audience, "stages") for path in (self.folder / name).glob("*.key")}:
            try:
                if _load(path)[0] == key:
                    return True
            except WeirError as error:
                log.warning("%s", error)
        if key not in self._refused and len(self._refused) < 100:
            self._refused.add(key)
            log.warning("refused the key %s, which is not in %s", key.decode(), self.folder / audience)
        return False


def _load(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = load_certificate(path)
    except (OSError, ValueError, IndexError) as error:
        raise WeirError(f"cannot read the key {path}: {error}; `weir keys FOLDER` makes keys") from None
    if len(public) != 40 or len(secret or public) != 40:
        raise WeirError(f"{path} is damaged: a key has 40 characters; copy or make it again")
    return public, secret
