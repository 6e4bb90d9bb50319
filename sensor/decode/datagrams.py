"""The table of fragmented datagrams: which bytes of each have been seen, and whether they fit together."""

from typing import NamedTuple

import numpy as np

from sensor.jit import Array, Row, kernel, zeros
from sensor.packet import PACKET, SECOND
from sensor.tables import INDEXED, new_buckets, new_seed

LIFETIME = 30 * SECOND
"""As long as Linux waits for the rest of a datagram."""

COPY_DELAY = SECOND // 100
"""A whole datagram is kept this long for a mirror's copies. After that its identity may be used again."""

REMEMBERED = 64
"""Fragments of one datagram that a new one is compared with. The longest datagram has 45 on Ethernet."""

HEAD = 16
"""The bytes of a TCP header that are put together when tiny fragments split it, as `nmap -f` does."""

DATAGRAM = np.dtype(
    [
        *INDEXED,
        ("expires", "i8"),
        ("fragments", "i8"),
        ("received", "i8"),
        ("length", "i8"),  # known from its last fragment
        ("first", PACKET),  # the packet with the transport header
        ("has_first", "?"),
        ("head_parts", "u1"),  # a bit for each half of its head that has been seen
        ("payload_from", "i8"),  # where the innermost payload lies in the datagram
        ("payload_to", "i8"),
        ("oldest_waiting", "i8"),
        ("newest_waiting", "i8"),
    ],
    align=True,
)
EXTENT = np.dtype([("offset", "u2"), ("length", "u2"), ("wrong", "?")], align=True)
WAITING = np.dtype([("packet", PACKET), ("offset", "i8"), ("datagram", "i8"), ("next", "i8")], align=True)
STATE = np.dtype([(name, "i8") for name in ("seed", "datagrams", "held", "freed", "emitted")])


class Fragments(NamedTuple):
    """Rows of `datagrams` and of `waiting` are used in turn, so a full table gives up its oldest."""

    state: Array
    buckets: Array
    datagrams: Array
    extents: Array
    heads: Array
    waiting: Array


def new_fragments(size: int) -> Fragments:
    state = zeros(1, STATE)
    state["seed"] = new_seed()
    rows = size + 1
    extents, heads = zeros(rows * REMEMBERED, EXTENT), np.zeros(rows * HEAD, np.uint8)
    return Fragments(state, new_buckets(size), zeros(rows, DATAGRAM), extents, heads, zeros(rows, WAITING))


@kernel
def in_turn(rows: Array, count: int) -> int:
    """The row to use after so many others."""
    return 1 + count % (len(rows) - 1)


@kernel
def restart(datagram: Row, time: int) -> None:
    datagram.expires = time + LIFETIME
    datagram.fragments = datagram.received = datagram.length = datagram.has_first = datagram.head_parts = 0


@kernel
def is_whole(datagram: Row) -> bool:
    return 0 < datagram.length <= datagram.received


@kernel
def fits(datagram: Row, extents: Array, piece: Row, time: int) -> bool:
    """Note a fragment, and say whether an honest sender could have made it. A copy is as good as its original."""
    end = piece.offset + piece.length
    overlaps = False
    for index in range(min(datagram.fragments, REMEMBERED)):
        seen = extents[index]
        if seen.offset == piece.offset and seen.length == piece.length:
            return not seen.wrong
        overlaps |= seen.offset < end and piece.offset < seen.offset + seen.length
    misaligned = piece.more and piece.length % 8 != 0
    extent = extents[datagram.fragments % REMEMBERED]
    extent.offset, extent.length = piece.offset, piece.length
    extent.wrong = overlaps or misaligned or piece.oversized
    datagram.fragments += 1
    datagram.received += 0 if extent.wrong else piece.length
    if not piece.more:
        datagram.length = end
    if is_whole(datagram):
        datagram.expires = time + COPY_DELAY
    return not extent.wrong
