"""A decoded packet: what capture and decoding hand to connection tracking."""

from typing import Any, NamedTuple

import numpy as np

SECOND = 1_000_000_000
"""Every time in the sensor is in nanoseconds since the epoch."""

ICMP, TCP, UDP, ICMPV6, SCTP = 1, 6, 17, 58, 132
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32

ADDRESS = np.dtype([("high", "u8"), ("low", "u8")], align=True)
"""The two halves of an IPv6 address, as numbers. IPv4 is mapped into it: high 0, low `IPV4_MAPPED` | address."""

IPV4_MAPPED = 0xFFFF << 32

PACKET = np.dtype(
    [
        ("time", "i8"),
        ("src", ADDRESS),  # of the innermost IP header, like all that follows
        ("dest", ADDRESS),
        ("seq", "u4"),  # for ICMP, the second word of its header
        ("ack", "u4"),
        ("payload_start", "u4"),  # in the block's data
        ("payload_captured", "u4"),
        ("payload_length", "u4"),  # on the wire, without padding; for ICMP, what follows the 8-byte header
        ("frame_start", "u4"),
        ("frame_captured", "u4"),
        ("frame_length", "u4"),
        ("link_type", "u2"),
        ("src_port", "u2"),  # for ICMP, the type; 0 for protocols without ports
        ("dest_port", "u2"),  # for ICMP, the code
        ("window", "u2"),
        ("checksum", "u2"),  # of the transport header: never verified, but it tells copies from repeats
        ("ip_id", "u2"),
        ("vlan", "u2"),
        ("proto", "u1"),
        ("tcp_flags", "u1"),
        ("later_fragment", "?"),  # more payload of a datagram; it carries that datagram's ports, if they are known
        ("wrong_fragment", "?"),  # overlaps another, is misaligned, or ends beyond 65,535 bytes
        ("tunnelled", "?"),  # it came inside another IP packet, which anyone could have made up
        # Tracking fills in the rest.
        ("from_originator", "?"),
        ("after_gap", "?"),  # TCP payload before this packet's was not seen
        ("fresh_bytes", "u4"),  # how much of the end of its TCP payload is new: 0 for a retransmission
        ("ordinal", "u4"),  # 0 for the first packet of a connection
        ("slot", "u4"),
        ("connection", "i8"),  # the id of its connection, or 0 for a duplicate
    ],
    align=True,
)


class Block(NamedTuple):
    """Packets in order of arrival, with the bytes that they point into."""

    data: np.ndarray[Any, Any]
    packets: np.ndarray[Any, Any]
    time: int
    """How far the clock has come. On a quiet link, a block without packets moves it on."""
