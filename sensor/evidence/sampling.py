"""Copies the telling packets of every connection, because nobody knows yet which connections will matter.

A sample is one array of bytes: a row for each packet, and then their frames.
"""

from typing import NamedTuple

import numpy as np

from sensor.jit import Array, Row, entry, kernel, prefetch

FIRST_PACKETS = 6
"""A handshake, a request and its answer. After them, packets 8, 16, 32 and so on show how a connection went on."""
READ_PAYLOAD, OTHER_PAYLOAD = 1024, 64
"""Bytes of payload kept from a packet that the content rules read, and from any other."""
LONGEST_FRAME = 2048
AHEAD = 8

SAMPLED = np.dtype(
    [
        ("connection", "i8"),
        ("time", "i8"),
        ("ordinal", "u4"),
        ("length", "u4"),
        ("link_type", "u2"),
        ("payload_start", "u2"),
        ("tcp_flags", "u1"),
        ("from_originator", "?"),
        ("captured", "u2"),
    ],
    align=True,
)


class Sample(NamedTuple):
    packets: int
    data: Array

    def split(self) -> tuple[Array, Array]:
        """The rows and the frames."""
        size = self.packets * SAMPLED.itemsize
        return self.data[:size].view(np.dtype((np.record, SAMPLED))), self.data[size:]


def take_sample(data: Array, packets: Array, was_read: Array) -> Sample:
    """`was_read` says, for each tracked packet, whether the content rules read it."""
    chosen = np.empty((len(packets), 2), np.uint32)
    count, size = _choose(packets, was_read, chosen)
    sample = Sample(count, np.empty(count * SAMPLED.itemsize + size, np.uint8))
    _copy(data, packets, chosen[:count], *sample.split())
    return sample


@kernel
def _header_bytes(packet: Row) -> int:
    start = np.int64(packet.payload_start) - np.int64(packet.frame_start)
    return start if 0 < start <= packet.frame_captured else np.int64(packet.frame_captured)  # type: ignore[return-value]


@entry
def _choose(packets: Array, was_read: Array, chosen: Array) -> tuple[int, int]:
    """List the position of each packet to keep, and how many of its bytes. Gives the totals of both."""
    count = size = 0
    for position in range(len(packets)):
        packet = packets[position]
        ordinal = np.int64(packet.ordinal)
        telling = (ordinal < FIRST_PACKETS) | (ordinal & ordinal - 1 == 0) | was_read[position]
        keep = telling & (packet.connection != 0) & (packet.frame_captured > 0)
        wanted = _header_bytes(packet) + (READ_PAYLOAD if was_read[position] else OTHER_PAYLOAD)
        captured = min(wanted, np.int64(packet.frame_captured), LONGEST_FRAME)
        chosen[count, 0], chosen[count, 1] = position, captured
        count, size = count + keep, size + keep * captured
    return count, size


@kernel
def _copy_bytes(source: Array, target: Array) -> None:
    """Unsigned indices let the compiler copy many bytes at a time."""
    for index in range(min(len(source), len(target))):
        target[np.uint64(index)] = source[np.uint64(index)]


@entry
def _copy(data: Array, packets: Array, chosen: Array, rows: Array, frames: Array) -> None:
    at = 0
    for index in range(len(chosen)):
        if index + AHEAD < len(chosen):
            coming = packets[chosen[index + AHEAD, 0]].frame_start
            prefetch(data, coming)
            prefetch(data, coming + 64)
        packet, row, captured = packets[chosen[index, 0]], rows[index], np.int64(chosen[index, 1])
        row.connection, row.time, row.ordinal = packet.connection, packet.time, packet.ordinal
        row.length, row.link_type, row.captured = packet.frame_length, packet.link_type, captured
        row.payload_start = min(_header_bytes(packet), captured)
        row.tcp_flags, row.from_originator = packet.tcp_flags, packet.from_originator
        _copy_bytes(data[packet.frame_start :], frames[at : at + captured])
        at += captured  # type: ignore[assignment]
