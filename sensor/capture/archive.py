"""Many captures as one: finds the files, and reads them in time order whatever their names."""

import logging
import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from config.errors import WeirError
from sensor.capture.merge import interleave, split
from sensor.capture.reader import first_time, read_frames
from sensor.capture.stream import STDIN, Stream
from sensor.decode.frame import NO_FRAMES, Frames

MAX_OVERLAPPING = 16
"""Files that are read side by side. One more waits its turn, even if its packets then come late."""

log = logging.getLogger("weir")


@dataclass
class Capture:
    path: str
    size: int | None
    """None for a pipe, which can be read only once."""
    start: int = 0
    bytes_read: int = 0

    def batches(self, kept: int) -> Iterator[Frames]:
        with Stream(self.path) as stream:
            for frames in read_frames(stream, kept):
                self.bytes_read = stream.bytes_read
                yield frames
            self.bytes_read = stream.bytes_read


def find_captures(paths: list[str]) -> list[Capture]:
    """A named file must be a capture. In a folder, other files are passed over with a warning."""
    found: dict[str, Capture] = {}
    for path in paths:
        captures = _search(path) if path != STDIN and os.path.isdir(path) else [_probe(path)]
        found |= {os.path.realpath(capture.path): capture for capture in captures}
    return sorted(found.values(), key=lambda capture: (capture.start, _natural(capture.path)))


def _search(folder: str) -> list[Capture]:
    captures = []
    for file in sorted(Path(folder).rglob("*")):
        if file.is_file():
            try:
                captures.append(_probe(str(file)))
            except WeirError as error:
                log.warning("passing over a file: %s", error)
    if not captures:
        raise WeirError(f"there is no readable capture in {folder}; name a folder with pcap or pcapng files")
    return captures


def _probe(path: str) -> Capture:
    if path == STDIN or (os.path.exists(path) and not os.path.isfile(path)):
        return Capture(path, None)
    with Stream(path) as stream:
        return Capture(path, os.path.getsize(path), first_time(stream))


def _natural(path: str) -> list[str | int]:
    """Sorts cap9 before cap10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", path))]


def read_in_order(captures: list[Capture], kept: int) -> Iterator[Frames]:
    """A file is opened when the clock reaches its first packet, so only files that overlap are open together."""
    waiting = deque(captures)
    reading: list[_Reading] = []
    while waiting or reading:
        if not reading:
            reading.append(_Reading(waiting.popleft().batches(kept)))
        if not (reading := [file for file in reading if file.refill()]):
            continue
        horizon = min(int(file.pending.rows["time"].max()) for file in reading)
        overlaps = bool(waiting) and waiting[0].start < horizon and len(reading) < MAX_OVERLAPPING
        frames = interleave([file.take(waiting[0].start if overlaps else horizon) for file in reading])
        if len(frames.rows):
            yield frames
        if overlaps:
            reading.append(_Reading(waiting.popleft().batches(kept)))


@dataclass
class _Reading:
    batches: Iterator[Frames]
    pending: Frames = NO_FRAMES

    def refill(self) -> bool:
        """Returns whether the file has frames left."""
        if not len(self.pending.rows):
            self.pending = next(self.batches, NO_FRAMES)
        return len(self.pending.rows) > 0

    def take(self, horizon: int) -> Frames:
        taken, self.pending = split(self.pending, horizon)
        return taken
