"""The headers that the decoder knows, and the numbers by which one names the next.

Decoding is a walk. Each step reads one header and returns the next layer and where it starts, until it returns an
outcome instead of a layer.
"""

import numpy as np

from sensor.jit import Array, kernel
from sensor.packet import ICMP, ICMPV6, SCTP, TCP, UDP

DECODED, NOT_IP, UNKNOWN_LINK, TRUNCATED, MALFORMED, TOO_DEEP = range(0, -6, -1)

# Link layers that end in an EtherType, then the other link layers, then IP and what it carries.
ETHERNET, VLAN, SLL, SLL2, CHDLC, VNTAG, BACKBONE, FABRICPATH, CISCO_METADATA, SNAP = range(1, 11)
RAW_IP, LOOPBACK, MPLS, PPPOE, PPP, FRAME_RELAY, NFLOG, RADIOTAP, PPI, WIFI, FDDI, PFLOG, PKTAP = range(11, 24)
IPV4, IPV6, IPV6_OPTIONS, IPV6_FRAGMENT, AUTHENTICATION, IP_IN_IP, GRE = range(24, 31)
TCP_HEADER, UDP_HEADER, ICMP_HEADER, SCTP_HEADER, OPAQUE = range(31, 36)

WALK = np.dtype(
    [
        ("end", "i8"),  # of the innermost IP packet, by its own header
        ("limit", "i8"),  # the nearest end that the frame or any header so far has declared
        ("payload", "i8"),  # where the walk ended
        ("tunnels", "i8"),  # entered so far
        ("tunnels_allowed", "i8"),
        ("pieces", "i8"),  # fragment headers met so far
        ("offloaded", "?"),
    ],
    align=True,
)
"""What the steps of one walk share."""

MAX_TUNNELS = 8


def indexed(size: int, default: int, values: dict[int, int]) -> Array:
    table = np.full(size, default, np.int16)
    table[list(values)] = list(values.values())
    return table


def listed(values: dict[int, int]) -> Array:
    """A table for `look_up`, with the commonest keys first."""
    return np.array(list(values.items()), np.int64)


@kernel
def look_up(table: Array, key: int, default: int) -> int:
    for row in range(len(table)):
        if table[row, 0] == key:
            return table[row, 1]
    return default


# fmt: off
LEAST_SIZE = indexed(OPAQUE + 1, 0, {
    ETHERNET: 14, VLAN: 4, SLL: 16, SLL2: 20, CHDLC: 4, VNTAG: 6, BACKBONE: 18, FABRICPATH: 16, CISCO_METADATA: 8,
    SNAP: 8, RAW_IP: 1, LOOPBACK: 4, MPLS: 4, PPPOE: 6, PPP: 2, FRAME_RELAY: 4, NFLOG: 4, RADIOTAP: 8, PPI: 8, WIFI: 2,
    FDDI: 15, PFLOG: 4, PKTAP: 12,
    IPV4: 20, IPV6: 40, IPV6_OPTIONS: 2, IPV6_FRAGMENT: 8, AUTHENTICATION: 2,
    TCP_HEADER: 14,  # as far as the flags
    UDP_HEADER: 8, ICMP_HEADER: 4, SCTP_HEADER: 12,
})
"""How much of each header must have been captured."""

LINK_TYPES = {
    1: ETHERNET, 113: SLL, 276: SLL2, 101: RAW_IP, 228: RAW_IP, 229: RAW_IP, 12: RAW_IP, 14: RAW_IP,
    0: LOOPBACK, 108: LOOPBACK, 9: PPP, 50: PPP, 51: PPPOE, 104: CHDLC, 107: FRAME_RELAY, 219: MPLS, 239: NFLOG,
    105: WIFI, 127: RADIOTAP, 192: PPI, 10: FDDI, 100: SNAP, 117: PFLOG, 258: PKTAP,
}
"""As in tcpdump.org/linktypes.html."""

BY_LINK_TYPE = listed(LINK_TYPES)

BY_ETHERTYPE = listed({
    0x0800: IPV4, 0x86DD: IPV6, 0x8100: VLAN, 0x88A8: VLAN, 0x9100: VLAN, 0x8847: MPLS, 0x8848: MPLS, 0x8864: PPPOE,
    0x8926: VNTAG, 0x88E7: BACKBONE, 0x8903: FABRICPATH, 0x8909: CISCO_METADATA, 0x6558: ETHERNET, 0x880B: PPP,
    0x8870: SNAP,
})

BY_PROTOCOL = indexed(256, OPAQUE, {
    TCP: TCP_HEADER, UDP: UDP_HEADER, ICMP: ICMP_HEADER, ICMPV6: ICMP_HEADER, SCTP: SCTP_HEADER,
    4: IP_IN_IP, 41: IP_IN_IP, 47: GRE, 51: AUTHENTICATION,
})
# fmt: on

BY_NEXT_HEADER = BY_PROTOCOL.copy()
BY_NEXT_HEADER[[0, 43, 60, 44]] = IPV6_OPTIONS, IPV6_OPTIONS, IPV6_OPTIONS, IPV6_FRAGMENT

Step = tuple[int, int]
"""The next layer or an outcome, and where in the frame the walk has come to."""
