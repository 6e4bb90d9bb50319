"""Captures on disk or in a pipe, as one stream of decoded blocks."""

from collections.abc import Iterator

from config.sensor import SensorSettings
from sensor.capture.reader import read_frames
from sensor.capture.stream import Stream
from sensor.decode.decoder import Decoder
from sensor.packet import Block
from sensor.tables import new_counts

AHEAD = 2
KEPT = AHEAD + 2


class CaptureFiles:
    def __init__(self, paths: list[str], settings: SensorSettings) -> None:
        self.counts = new_counts()
        self._paths = paths
        self._decoder = Decoder(settings, self.counts, KEPT)

    def progress(self) -> tuple[int, int | None]:
        return 0, None

    def __iter__(self) -> Iterator[Block]:
        time = 0
        for path in self._paths:
            with Stream(path) as stream:
                for frames in read_frames(stream, KEPT):
                    time = int(frames.rows["time"][-1])
                    yield self._decoder.decode(frames, time)
        yield self._decoder.flush(time)
