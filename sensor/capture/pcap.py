"""The classic pcap format (draft-ietf-opsawg-pcap)."""

import struct

from sensor.capture.container import LONGEST_RECORD, word
from sensor.decode.wire import le32
from sensor.jit import Array, Row, entry, kernel
from sensor.packet import SECOND

FILE_HEADER = 24
SLOPPY_LENGTH = 9216
"""Up to here, more may have been captured than the record says was on the wire."""

DAY = 86400 * SECOND

_VARIANTS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
"""Nanoseconds in a tick and bytes in a record's header: the usual, nanosecond and "modified" formats."""

MAGICS = {struct.pack(order + "I", magic): (order, *_VARIANTS[magic]) for magic in _VARIANTS for order in "<>"}


class Pcap:
    """Finds frames in a pcap stream. A file header may come again, as after `cat one.pcap two.pcap`."""

    def __init__(self) -> None:
        self.link_types: set[int] = set()
        self._format = (0, 0, 0)

    def walk(self, data: Array, cursor: Array, rows: Array) -> None:
        """Move the cursor over all the whole records in the data."""
        while not self._format[0] or _walk(data, cursor, rows, *self._format):
            at = int(cursor["at"][0])
            header = data[at : at + FILE_HEADER].tobytes()
            if len(header) < FILE_HEADER:
                return
            order, tick, record_header = MAGICS[header[:4]]
            link_type = struct.unpack_from(order + "I", header, 20)[0] & 0xFFFF
            self.link_types.add(link_type)
            self._format = tick, record_header, link_type
            cursor["at"], cursor["big_endian"], cursor["lost"] = at + FILE_HEADER, order == ">", False


_MAGIC_WORDS = tuple(int.from_bytes(magic, "little") for magic in MAGICS)
_VERSION_WORDS = (0x0004_0002, 0x0400_0200)


@entry
def _walk(data: Array, cursors: Array, rows: Array, tick: int, header: int, link_type: int) -> bool:
    """Returns whether it stopped at a file header."""
    cursor = cursors[0]
    at, big_endian = cursor.at, cursor.big_endian
    while at + header <= len(data):
        if le32(data, at + 4) in _VERSION_WORDS and le32(data, at) in _MAGIC_WORDS:
            cursor.at = at
            return True
        fraction = word(data, at + 4, big_endian) * tick
        time = word(data, at, big_endian) * SECOND + fraction
        captured, length = word(data, at + 8, big_endian), word(data, at + 12, big_endian)
        whole = at + header + captured <= len(data)
        if not is_record(cursor, time, fraction, captured, length) or (cursor.ended and not whole):
            cursor.lost = True
            cursor.damaged += 1
            at += 1
            continue
        if not whole:
            break
        row = rows[cursor.frames]
        row.time, row.start, row.captured, row.length, row.link_type = time, at + header, captured, length, link_type
        cursor.frames += 1
        cursor.time, cursor.lost = time, False
        at += header + captured
    cursor.at = at
    return False


@kernel
def is_record(cursor: Row, time: int, fraction: int, captured: int, length: int) -> bool:
    """Writers are sloppy, so little is asked of a record. After damage, it has to look right in every way."""
    if not cursor.lost:
        return captured <= max(length, SLOPPY_LENGTH) <= LONGEST_RECORD and (time > 0 or captured > 0)
    soon = cursor.time == 0 or abs(time - cursor.time) < DAY
    return soon and fraction < SECOND and 0 < captured <= length <= LONGEST_RECORD
