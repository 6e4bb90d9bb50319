"""IPv4, IPv6 and its extension headers."""

import numpy as np

from sensor.decode.layers import AUTHENTICATION, BY_NEXT_HEADER, BY_PROTOCOL, MALFORMED, OPAQUE, Step
from sensor.decode.wire import be16, be32, be64, byte
from sensor.jit import Array, Row, kernel
from sensor.packet import ADDRESS, IPV4_MAPPED, TCP

PIECE = np.dtype(
    [
        ("src", ADDRESS),
        ("dest", ADDRESS),
        ("identity", "i8"),  # with the addresses, names the datagram
        ("start", "i8"),  # of its bytes in the frame
        ("offset", "i8"),  # of its bytes in the datagram
        ("length", "i8"),
        ("tunnels", "i8"),  # around it
        ("more", "?"),
        ("oversized", "?"),
    ],
    align=True,
)
"""What a fragment's header says."""

LONGEST_DATAGRAM = 65535
TINY = 8
"""A first fragment this short holds a TCP header's ports but not its flags."""


@kernel
def read_ipv4(frame: Array, at: int, walk: Row, packet: Row, pieces: Array) -> Step:
    size, length = (byte(frame, at) & 0xF) * 4, be16(frame, at + 2)
    if length == 0:  # left for the network card to fill in
        length, walk.offloaded = walk.limit - at, True
    if byte(frame, at) >> 4 != 4 or not 20 <= size <= length:
        return MALFORMED, at
    packet.src.high, packet.src.low = 0, IPV4_MAPPED | be32(frame, at + 12)
    packet.dest.high, packet.dest.low = 0, IPV4_MAPPED | be32(frame, at + 16)
    packet.ip_id, packet.proto = be16(frame, at + 4), byte(frame, at + 9)
    walk.end = at + length
    walk.limit = min(walk.limit, walk.end)
    fragment = be16(frame, at + 6)
    if fragment & 0x3FFF:
        piece = add_piece(at + size, (fragment & 0x1FFF) * 8, walk, packet, pieces)
        piece.identity = byte(frame, at + 9) << 16 | be16(frame, at + 4)
        piece.more, piece.oversized = fragment & 0x2000 != 0, piece.offset + length > LONGEST_DATAGRAM
        if lacks_header(piece, packet):
            return OPAQUE, at + size
    return BY_PROTOCOL[packet.proto], at + size


@kernel
def read_ipv6(frame: Array, at: int, walk: Row, packet: Row) -> Step:
    if byte(frame, at) >> 4 != 6:
        return MALFORMED, at
    packet.src.high, packet.src.low = be64(frame, at + 8), be64(frame, at + 16)
    packet.dest.high, packet.dest.low = be64(frame, at + 24), be64(frame, at + 32)
    packet.ip_id, packet.proto = 0, byte(frame, at + 6)
    walk.end = at + 40 + be16(frame, at + 4)
    if walk.end == at + 40 and walk.limit > at + 60:  # too long for the field, and for padding: a jumbogram
        walk.end, walk.offloaded = walk.limit, True
    walk.limit = min(walk.limit, walk.end)
    return BY_NEXT_HEADER[packet.proto], at + 40


@kernel
def read_extension(frame: Array, at: int, layer: int, packet: Row) -> Step:
    """Options, routing or authentication: only what follows matters."""
    packet.proto = byte(frame, at)
    units = byte(frame, at + 1)
    return BY_NEXT_HEADER[packet.proto], at + (4 * units + 8 if layer == AUTHENTICATION else 8 * units + 8)


@kernel
def read_ipv6_fragment(frame: Array, at: int, walk: Row, packet: Row, pieces: Array) -> Step:
    packet.ip_id, packet.proto = be16(frame, at + 6), byte(frame, at)
    fragment = be16(frame, at + 2)
    if fragment & 0xFFF9:
        if walk.pieces > 0 and pieces[walk.pieces - 1].tunnels == walk.tunnels:  # a fragment of a fragment
            return MALFORMED, at
        piece = add_piece(at + 8, fragment & 0xFFF8, walk, packet, pieces)
        piece.identity = be32(frame, at + 4)
        piece.more, piece.oversized = fragment & 1 != 0, piece.offset + piece.length > LONGEST_DATAGRAM
        if lacks_header(piece, packet):
            return OPAQUE, at + 8
    return BY_NEXT_HEADER[packet.proto], at + 8


@kernel
def add_piece(start: int, offset: int, walk: Row, packet: Row, pieces: Array) -> Row:
    """There is room for one piece in each tunnel, and one outside."""
    piece = pieces[walk.pieces]
    walk.pieces += 1
    piece.src, piece.dest = packet.src, packet.dest
    piece.start, piece.offset, piece.length, piece.tunnels = start, offset, walk.end - start, walk.tunnels
    return piece


@kernel
def lacks_header(piece: Row, packet: Row) -> bool:
    packet.later_fragment = piece.offset > 0 or (packet.proto == TCP and piece.length < 2 * TINY)
    return packet.later_fragment
