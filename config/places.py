"""Where files and sockets are when the settings do not say: the service has its folders, and so has each user."""

import os
from pathlib import Path
from typing import NamedTuple

from config.errors import WeirError

SERVICE_CONFIG = Path("/etc/weir/weir.toml")


class Places(NamedTuple):
    state: Path
    runtime: Path


SERVICE_PLACES = Places(Path("/var/lib/weir"), Path("/run/weir"))


def user_places() -> Places:
    """Sockets sit beside the database, not in XDG_RUNTIME_DIR, which differs between one user's shells and jobs."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "weir"
    return Places(state, state)


def service_is_here() -> bool:
    """Whether the service is installed, and this user is one of its operators."""
    return os.access(SERVICE_CONFIG, os.R_OK) and os.access(SERVICE_PLACES.state, os.R_OK | os.X_OK)


def make_folder(folder: Path) -> None:
    """Create a folder, for this user alone, unless it is there."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise WeirError(f"cannot create {folder}: {error.strerror}; choose a place that you can write to") from None


def private_mode(path: Path) -> int:
    """The mode for a new file: its owner's alone, or its group's too if the folder is made for that (rwxrwx---)."""
    return 0o660 if path.parent.stat().st_mode & 0o777 == 0o770 else 0o600


def open_private(path: Path, flags: int) -> int:
    """Open a file. If it is new, so may its folder be, and it gets the private mode whatever the umask."""
    make_folder(path.parent)
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(path, flags)
    os.fchmod(descriptor, private_mode(path))
    return descriptor
