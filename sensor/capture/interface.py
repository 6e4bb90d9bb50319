"""What the kernel says about a network interface, asked through a socket in its namespace (netdevice(7))."""

import fcntl
import socket
import struct
from typing import NamedTuple

from config.errors import WeirError

SIOCGIFFLAGS, SIOCGIFMTU, SIOCGIFHWADDR, SIOCGIFINDEX = 0x8913, 0x8921, 0x8927, 0x8933
IFF_RUNNING = 0x40
ARPHRD_ETHER, ARPHRD_LOOPBACK, ARPHRD_RADIOTAP = 1, 772, 803
LONGEST_NAME = 15
ETHERNET, RAW_IP, RADIOTAP = 1, 101, 127

_LINK_TYPES = {ARPHRD_ETHER: ETHERNET, ARPHRD_LOOPBACK: ETHERNET, ARPHRD_RADIOTAP: RADIOTAP}


class Interface(NamedTuple):
    number: int
    """The kernel's index. It changes when the interface is deleted and made again."""
    up: bool
    mtu: int
    hardware: int

    @property
    def link_type(self) -> int:
        """Frames of other hardware, such as tunnels and PPP, are taken from their IP header on."""
        return _LINK_TYPES.get(self.hardware, RAW_IP)


def look_at(name: str, through: socket.socket) -> Interface | None:
    """None if there is no such interface."""

    def ask(request: int, answer: str) -> int:
        return struct.unpack_from(answer, fcntl.ioctl(through, request, struct.pack("40s", name.encode())), 16)[0]

    if len(name.encode()) > LONGEST_NAME:
        return None
    try:
        up = bool(ask(SIOCGIFFLAGS, "H") & IFF_RUNNING)
        return Interface(ask(SIOCGIFINDEX, "i"), up, ask(SIOCGIFMTU, "i"), ask(SIOCGIFHWADDR, "H"))
    except OSError:
        return None


def find_interface(name: str, through: socket.socket) -> Interface:
    if interface := look_at(name, through):
        return interface
    raise WeirError(f"there is no interface {name!r}; name one that `ip link` lists")
