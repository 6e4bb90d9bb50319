"""The most recent samples, in two rings of fixed size, and the search for a connection's packets in them."""

from collections import defaultdict

import numpy as np

from bus.evidence import Packet
from sensor.evidence.sampling import SAMPLED, Sample
from sensor.jit import Array, entry, zeros

FRAME_BYTES = 96
"""What is set aside for a frame, on average."""
_SIEVE = 1 << 16


def _append(ring: Array, written: int, values: Array) -> None:
    kept = values[-len(ring) :]
    start = (written + len(values) - len(kept)) % len(ring)
    first = kept[: len(ring) - start]
    ring[start : start + len(first)], ring[: len(kept) - len(first)] = first, kept[len(first) :]


class History:
    def __init__(self, megabytes: int) -> None:
        size = (megabytes << 20) // (SAMPLED.itemsize + FRAME_BYTES)
        self._rows, self._frames = zeros(size, SAMPLED), np.zeros(size * FRAME_BYTES, np.uint8)
        self._found = np.empty((size, 3), np.int64)
        self._rows_written = self._bytes_written = 0

    def add(self, sample: Sample) -> None:
        rows, frames = sample.split()
        if len(rows) != sample.packets or rows["captured"].sum() != len(frames):
            raise ValueError("its sample of packets is damaged")
        _append(self._rows.view(np.uint8), self._rows_written * SAMPLED.itemsize, rows.view(np.uint8))
        _append(self._frames, self._bytes_written, frames)
        self._rows_written += len(rows)
        self._bytes_written += len(frames)

    def locate(self, connections: set[int]) -> dict[int, Array]:
        """Where the packets of these connections are: for each, rows of (row, start of the frame), oldest first."""
        sieve = np.zeros(_SIEVE, np.bool_)
        sieve[[connection % _SIEVE for connection in connections]] = True
        found = self._found
        ends = self._rows_written, self._bytes_written, len(self._frames)
        places = defaultdict(list)
        for connection, row, start in found[: _search(self._rows, *ends, sieve, min(connections), found)].tolist():
            places[connection].append((row, start))
        return {connection: np.array(places[connection][::-1]) for connection in connections & places.keys()}

    def ordinals(self, places: Array) -> Array:
        return self._rows["ordinal"][places[:, 0]]

    def packet(self, row: int, start: int) -> Packet:
        *facts, captured = self._rows[row].item()
        start %= len(self._frames)
        frame = self._frames[start : start + captured].tobytes()
        return Packet(*facts, frame + self._frames[: captured - len(frame)].tobytes())  # type: ignore[call-arg]


@entry
def _search(rows: Array, written: int, end: int, room: int, sieve: Array, oldest: int, found: Array) -> int:
    """Go back in time, until frames have been overwritten or the oldest connection had not begun: ids only grow."""
    count, start, position = 0, end, written % len(rows)
    for _ in range(min(written, len(rows))):
        position = (position if position else len(rows)) - 1
        row = rows[position]
        start -= row.captured
        if end - start > room:
            break
        if sieve[row.connection % _SIEVE]:
            found[count, 0], found[count, 1], found[count, 2] = row.connection, position, start
            count += 1
        if row.ordinal == 0 and row.connection <= oldest:
            break
    return count
