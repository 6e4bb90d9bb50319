"""The responder's ways to the kernel: the host's network tools, and netlink's word that something has changed."""

import os
import shutil
import socket
import struct
import subprocess
from contextlib import suppress

from config.errors import WeirError

_PACKAGES = {"nft": "nftables", "ip": "iproute2"}

# A netlink protocol and a mask of its groups, from linux/rtnetlink.h and linux/netfilter/nfnetlink.h.
ADDRESSES_AND_ROUTES = (0, 0x10 | 0x40 | 0x100 | 0x400)
RULESET = (12, 0x40)

_CLAIM = "\0weir-firewall"
_FIRST_PERSON = 1000
"""Lower user ids are the system's."""


def run_tool(name: str, *arguments: str, text: str = "") -> str:
    """The tool's output, or a WeirError with the first line of its complaint."""
    path = shutil.which(name, path=os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin")
    if path is None:
        raise WeirError(f"the responder needs `{name}`; install the package {_PACKAGES[name]}")
    try:
        done = subprocess.run([path, *arguments], input=text, capture_output=True, errors="replace", timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WeirError(f"{name} failed: {error}") from None
    if done.returncode:
        complaint = done.stderr.partition("\n")[0].rpartition("Error: ")[2]
        raise WeirError(f"{name} failed: {complaint or f'status {done.returncode}'}")
    return done.stdout


def claim_firewall() -> socket.socket:
    """Two responders would each undo the other's blocks. Like the firewall, this name belongs to the network namespace.

    Any user could take the name, so only a system user's claim, or our own user's, keeps us from enforcing.
    """
    claim = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    try:
        claim.bind(_CLAIM)
        claim.listen(4096)
    except OSError:
        with suppress(OSError):
            claim.connect(_CLAIM)
            pid, user, _ = struct.unpack("iII", claim.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user < _FIRST_PERSON or user == os.geteuid():
                claim.close()
                raise WeirError(f"another responder, process {pid}, enforces on this host; stop it first") from None
    return claim


class Changes:
    """Tells whether the kernel has announced a change, so that nothing has to be polled."""

    def __init__(self, protocol: int, groups: int) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, protocol)
        self._socket.bind((0, groups))

    def happened(self) -> bool:
        """Since the last call."""
        for heard in range(10_000):
            try:
                self._socket.recv(1)
            except BlockingIOError:
                return heard > 0
            except OSError:  # there were more than the socket holds
                continue
        return True

    def close(self) -> None:
        self._socket.close()
