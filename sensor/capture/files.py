"""Captures on disk or in a pipe, as one stream of decoded blocks."""

import queue
import threading
from collections.abc import Iterator

from config.sensor import SensorSettings
from sensor.capture.archive import find_captures, read_in_order
from sensor.decode.decoder import Decoder
from sensor.decode.frame import NO_FRAMES
from sensor.jit import zeros
from sensor.packet import PACKET, Block
from sensor.tables import new_counts

SILENCE = 0.25

AHEAD = 2
"""Blocks that may be ready and waiting."""

KEPT = AHEAD + 2
"""Those, the one in use and the one being made."""


class CaptureFiles:
    """The blocks of files, folders and "-" (standard input). Each is valid until the next is asked for."""

    def __init__(self, paths: list[str], settings: SensorSettings) -> None:
        self.counts = new_counts()
        self._settings = settings
        self._captures = find_captures(paths)

    def progress(self) -> tuple[int, int | None]:
        """Bytes done, and bytes in all unless one of the captures is a pipe."""
        sizes = [capture.size for capture in self._captures if capture.size is not None]
        done = sum(capture.bytes_read for capture in self._captures)
        return done, sum(sizes) if len(sizes) == len(self._captures) else None

    def __iter__(self) -> Iterator[Block]:
        """While a pipe is silent there are empty blocks, so that the reader can notice a signal."""
        time, piped = 0, self.progress()[1] is None
        for block in _read_ahead(self._blocks(), SILENCE if piped else None):
            time = block.time if block else time
            yield block or Block(NO_FRAMES.data, zeros(0, PACKET), time)

    def _blocks(self) -> Iterator[Block]:
        batches = read_in_order(self._captures, KEPT)
        decoder, time, wanted = Decoder(self._settings, self.counts, KEPT), 0, None
        if self._settings.filter.strip():
            from sensor.capture.bpf import FileFilter  # Most replays are spared its imports.

            wanted = FileFilter(self._settings.filter, self.counts)
        for frames in batches:
            if wanted:
                frames = wanted.apply(frames)
            time = int(frames.rows["time"][-1]) if len(frames.rows) else time
            yield decoder.decode(frames, time)
        if len((last := decoder.flush(time)).packets):
            yield last


def _read_ahead(blocks: Iterator[Block], timeout: float | None) -> Iterator[Block | None]:
    """Make the blocks in a thread. It is a daemon because a read from a silent pipe cannot be interrupted."""
    ready: queue.SimpleQueue[Block | BaseException | None] = queue.SimpleQueue()
    room, abandoned = threading.Semaphore(AHEAD), threading.Event()

    def produce() -> None:
        try:
            for block in blocks:
                room.acquire()
                if abandoned.is_set():
                    return
                ready.put(block)
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    threading.Thread(target=produce, name="capture", daemon=True).start()
    try:
        while True:
            try:
                item = ready.get(timeout=timeout)
            except queue.Empty:
                yield None
                continue
            if item is None:
                return
            if isinstance(item, BaseException):
                raise item
            room.release()
            yield item
    finally:
        abandoned.set()
        room.release()
