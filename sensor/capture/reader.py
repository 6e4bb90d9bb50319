"""Reads the frames of one capture."""

import itertools
import logging
import shlex
from collections.abc import Iterator

import numpy as np

from config.errors import WeirError
from sensor.capture.container import CURSOR, LONGEST_RECORD, BadHeader
from sensor.capture.pcap import MAGICS, Pcap
from sensor.capture.pcapng import MAGIC, Pcapng
from sensor.capture.stream import Stream
from sensor.decode.frame import FRAME, Frames
from sensor.decode.layers import LINK_TYPES
from sensor.jit import Array, zeros

READ_SIZE = 4 << 20
"""Large enough that Python's part is small, and small enough that a block stays in the processor's last cache."""

PROBE_SIZE = 1 << 14
SHORTEST_RECORD, LONGEST_HEADER = 12, 24

_RELICS = {
    b"snoop\0": "Solaris snoop",
    b"GMBU": "Microsoft Network Monitor",
    b"RTSS": "Microsoft Network Monitor",
    b"XCP\0": "NetXray",
    b"TRSNIFF": "Sniffer",
    b"iptrace": "AIX iptrace",
    b"\x7fver": "OmniPeek",
}

log = logging.getLogger("weir")


def container_of(stream: Stream) -> Pcap | Pcapng:
    if stream.magic[:4] in MAGICS:
        return Pcap()
    if stream.magic[:4] == MAGIC:
        return Pcapng()
    for magic, name in _RELICS.items():
        if stream.magic.startswith(magic):
            command = f"editcap -F pcapng {shlex.quote(stream.name)} out.pcapng"
            raise WeirError(f"{stream.name} is in the {name} format; convert it with: {command}")
    if stream.magic.startswith(b"PK\3\4"):
        raise WeirError(f"{stream.name} is a zip archive; unzip it, and name the captures inside")
    cause = f"cannot be read ({stream.fault})" if stream.fault else "is not a capture" if stream.magic else "is empty"
    raise WeirError(f"{stream.name} {cause}; give a pcap or pcapng file, as tcpdump -w writes")


def first_time(stream: Stream) -> int:
    """When the capture starts, or 0 if it has no packet."""
    frames = next(_batches(stream, zeros(1, CURSOR), 1, PROBE_SIZE), None)
    return int(frames.rows["time"][0]) if frames else 0


def read_frames(stream: Stream, kept: int = 1, size: int = READ_SIZE) -> Iterator[Frames]:
    """Batches, none empty. The rows of one last until the next, and its data is overwritten `kept` batches later."""
    cursor = zeros(1, CURSOR)
    yield from _batches(stream, cursor, kept, size)
    if damaged := int(cursor["damaged"][0]):
        log.warning("%s is damaged: %d bytes were passed over, and the packets around them read", stream.name, damaged)
    if stream.fault:
        log.warning("%s is cut off or damaged (%s); all packets before that were read", stream.name, stream.fault)
    elif cursor["cut_off"][0]:
        log.warning("%s is cut off in the middle of a record; all packets before that were read", stream.name)


def _batches(stream: Stream, cursor: Array, kept: int, size: int) -> Iterator[Frames]:
    container = container_of(stream)
    buffers = itertools.cycle(np.empty(LONGEST_RECORD + LONGEST_HEADER + size, np.uint8) for _ in range(kept))
    buffer = next(buffers)
    rows, rest = zeros(len(buffer) // SHORTEST_RECORD, FRAME), buffer[:0]

    def walk(data: Array) -> Frames:
        cursor["frames"] = 0
        try:
            container.walk(data, cursor, rows)
        except BadHeader as error:
            raise WeirError(f"{stream.name}: {error}; try to repair the file with pcapfix") from None
        if count := cursor["frames"][0]:
            _refuse_unknown_links(stream.name, container.link_types)
        return Frames(data, rows[:count])

    while filled := stream.fill(buffer.data[len(rest) : len(rest) + size]):
        frames = walk(buffer[: len(rest) + filled])
        used = min(int(cursor["at"][0]), len(frames.data))
        cursor["at"] -= used
        if len(frames.rows):
            yield frames
            buffer = next(buffers)
        rest = frames.data[used:]
        buffer[: len(rest)] = rest
    if len(rest) or cursor["at"][0]:  # Either the stream is cut off, or a damaged length reaches past its end.
        cursor["ended"], damaged, lost = True, cursor["damaged"][0], cursor["lost"][0]
        if len((frames := walk(buffer[: len(rest)])).rows):
            yield frames
        elif not lost:
            cursor["cut_off"], cursor["damaged"] = True, damaged


def _refuse_unknown_links(name: str, link_types: set[int]) -> None:
    """If only some interfaces are of an unknown type, their packets are counted as skipped."""
    if link_types.isdisjoint(LINK_TYPES):
        from scapy import data

        number = min(link_types)
        names = [key[4:] for key, value in vars(data).items() if key.startswith("DLT_") and value == number]
        raise WeirError(
            f"{name} has link type {number}{f' ({names[0]})' if names else ''}, which Weir does not read; if it holds "
            f"IP after N bytes of header, convert it with: editcap -L -C N -T rawip {shlex.quote(name)} out.pcapng"
        )
