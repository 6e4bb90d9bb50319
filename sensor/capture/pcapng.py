"""The pcapng format (draft-ietf-opsawg-pcapng). Packets are found by a kernel, the rare other blocks by Python."""

import struct

import numpy as np

from sensor.capture.container import LONGEST_RECORD, BadHeader, word
from sensor.decode.wire import be16, be32, le16
from sensor.jit import Array, Row, entry, kernel, zeros
from sensor.packet import SECOND

MAGIC = b"\n\r\r\n"
SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, PACKET, SECRETS = 0x0A0D0D0A, 1, 2, 3, 6, 10
BIG_ENDIAN, LITTLE_ENDIAN = 0x1A2B3C4D, 0x4D3C2B1A
RESOLUTION, TIME_OFFSET = 9, 14
MAX_INTERFACES = 1 << 16
LONGEST_BLOCK = 1 << 28
LATEST_SECOND = 1 << 32

_INTERFACE = np.dtype([(name, "i8") for name in ("link_type", "snap_length", "offset")] + [("ticks", "u8")])
_MAY_BE_LONG = (4, SECRETS, 0x0BAD, 0x4000_0BAD)  # names, keys and custom data


class Pcapng:
    """Finds frames in a pcapng stream."""

    def __init__(self) -> None:
        self.link_types: set[int] = set()
        self._interfaces = zeros(MAX_INTERFACES, _INTERFACE)
        self._count = 0

    def walk(self, data: Array, cursor: Array, rows: Array) -> None:
        """Move the cursor over all the whole blocks in the data."""
        while size := _walk(data, cursor, rows, self._interfaces[: self._count]):
            end = int(cursor["at"][0])
            block = data[end - size : end].tobytes()
            if block.startswith(MAGIC):
                self._count = 0
            else:
                self._add_interface(block, ">" if cursor["big_endian"][0] else "<")

    def _add_interface(self, block: bytes, order: str) -> None:
        if len(block) < 20 or self._count == MAX_INTERFACES:
            raise BadHeader("an interface's description is damaged")
        link_type, snap_length = struct.unpack_from(order + "H2xI", block, 8)
        ticks, offset, at = 10**6, 0, 16
        while at + 8 <= len(block):
            code, size = struct.unpack_from(order + "HH", block, at)
            value = block[at + 4 : at + 4 + size]
            if code == RESOLUTION and len(value) == 1:
                ticks = 2 ** (value[0] & 0x7F) if value[0] & 0x80 else 10 ** value[0]
            elif code == TIME_OFFSET and len(value) == 8:
                (offset,) = struct.unpack(order + "q", value)
            at += 4 + (size + 3 & ~3)
        if ticks >= 1 << 64 or abs(offset) > LATEST_SECOND:
            raise BadHeader("an interface's clock is damaged")
        self._interfaces[self._count] = link_type, snap_length or LONGEST_RECORD, offset, ticks
        self._count += 1
        self.link_types.add(link_type)


@entry
def _walk(data: Array, cursors: Array, rows: Array, interfaces: Array) -> int:
    """Returns the size of the section or interface block after which it stopped, or 0 at the end of the data."""
    cursor = cursors[0]
    at = cursor.at
    while at + 12 <= len(data):
        kind = word(data, at, cursor.big_endian)
        if kind == SECTION and be32(data, at + 8) in (BIG_ENDIAN, LITTLE_ENDIAN):
            cursor.big_endian = be32(data, at + 8) == BIG_ENDIAN
        size = word(data, at + 4, cursor.big_endian)
        if LONGEST_RECORD < size <= LONGEST_BLOCK and kind in _MAY_BE_LONG and not cursor.lost:
            at += size
            continue
        plausible = 12 <= size <= LONGEST_RECORD and (not cursor.lost or kind in (PACKET, SECTION))
        if plausible and at + size > len(data) and not cursor.ended:
            break
        cursor.lost = not plausible or word(data, at + size - 4, cursor.big_endian) != size
        if cursor.lost:
            cursor.damaged += 1
            at += 1
            continue
        if kind in (PACKET, SIMPLE_PACKET, OLD_PACKET):
            if read_packet(data, at, kind, size, cursor, rows[cursor.frames], interfaces):
                cursor.frames += 1
            else:
                cursor.damaged += size
        at += size
        if kind in (SECTION, INTERFACE):
            cursor.at = at
            return size
    cursor.at = at
    return 0


@kernel
def read_packet(data: Array, at: int, kind: int, size: int, cursor: Row, row: Row, interfaces: Array) -> bool:
    big_endian = cursor.big_endian
    number = word(data, at + 8, big_endian) if kind == PACKET else 0
    if kind == OLD_PACKET:
        number = be16(data, at + 8) if big_endian else le16(data, at + 8)
    if number >= len(interfaces):
        return False
    interface = interfaces[number]
    if kind == SIMPLE_PACKET:  # It has no time of its own.
        header, length = 12, word(data, at + 8, big_endian)
        captured = min(length, interface.snap_length)
    else:
        header, captured, length = 28, word(data, at + 20, big_endian), word(data, at + 24, big_endian)
        high, low = np.uint64(word(data, at + 12, big_endian)), np.uint64(word(data, at + 16, big_endian))
        cursor.time = nanoseconds(high << np.uint64(32) | low, interface)
    row.time, row.start, row.captured, row.length = cursor.time, at + header, captured, min(length, LONGEST_RECORD)
    row.link_type = interface.link_type
    return header + captured + 4 <= size


@kernel
def nanoseconds(ticks: np.uint64, interface: Row) -> int:
    seconds = np.int64(min(ticks // interface.ticks, np.uint64(LATEST_SECOND))) + interface.offset
    fraction = int(np.float64(ticks % interface.ticks) * (SECOND / interface.ticks))
    return min(max(int(seconds), 0), LATEST_SECOND) * SECOND + fraction
