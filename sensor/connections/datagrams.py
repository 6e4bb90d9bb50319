"""Packets of every protocol but TCP: whether they get an answer, and whether they say anything new."""

import numpy as np

from sensor.connections.icmp import HEADER_BYTES, number
from sensor.connections.identity import is_icmp
from sensor.jit import Array, Row, kernel
from sensor.tables import mix

MARKED_BYTES = 32
"""Protocols put a counter or an identifier this early."""


@kernel
def count_datagram(connection: Row, side: Row, packet: Row, data: Array) -> None:
    side.bytes += packet.payload_length
    if is_icmp(packet.proto) and not packet.later_fragment:
        side.bytes += HEADER_BYTES  # as KDD counts it
    if side.packets == 0 and connection.orig.packets + connection.resp.packets > 0:
        connection.working, connection.futile_packets, connection.copies = True, 0, 0
    if not connection.working:
        mark = payload_mark(packet, data)
        connection.futile_packets += 1
        connection.copies += mark == connection.payload_mark
        connection.payload_mark = mark


@kernel
def payload_mark(packet: Row, data: Array) -> int:
    """The same for payloads that start and end alike. One that the capture left out is like no other."""
    start, length = np.int64(packet.payload_start), np.int64(packet.payload_captured)
    mark = mix(0 if length >= min(packet.payload_length, 8) else packet.time, np.int64(packet.payload_length) + 1)
    for offset in range(0, min(int(length) - 7, MARKED_BYTES), 8):
        mark = mix(mark, number(data, start + offset, 8))
    tail = min(length, 8)
    return np.uint32(mix(mark, number(data, start + length - tail, tail)))  # type: ignore[return-value]
