"""The responder's two ways to the kernel: the host's network tools, and netlink's word that something has changed."""

import os
import shutil
import socket
import subprocess

from config.errors import WeirError

_PACKAGES = {"nft": "nftables", "ip": "iproute2"}

# A netlink protocol and a mask of its groups, from linux/rtnetlink.h and linux/netfilter/nfnetlink.h.
ADDRESSES_AND_ROUTES = (0, 0x10 | 0x40 | 0x100 | 0x400)
RULESET = (12, 0x40)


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
