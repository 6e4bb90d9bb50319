"""The console's secret. Whoever may read its file may use the console."""

import fcntl
import os
import re
import secrets
from pathlib import Path

from config.errors import WeirError
from config.places import open_private

ADDRESS = "127.0.0.1"


def read_token(path: Path) -> str:
    """The token in a file, which is made if it is not there."""
    with open(open_private(path, os.O_RDONLY), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if os.fstat(file.fileno()).st_mode & 0o007:
            raise WeirError(f"{path} is open to every user; delete it, and a new token is made")
        if not (text := file.read(1024)):
            text = secrets.token_urlsafe(32).encode()
            path.write_bytes(text + b"\n")
    if not re.fullmatch(rb"[\w-]{20,200}", text.strip()):
        raise WeirError(f"{path} must hold 20 to 200 letters, digits, - and _; delete it, and a new token is made")
    return text.strip().decode()


def sign_in_link(port: int, token: str) -> str:
    return f"http://{ADDRESS}:{port}/?token={token}"
