"""A capture at the pace of its own clock, or a multiple of it."""

import time
from collections.abc import Iterator

import numpy as np

from sensor.packet import SECOND, Block
from sensor.runner import Capture

SLICE_SECONDS = 0.05
LONGEST_GAP = 3600 * SECOND
"""A longer silence is a step of the clock, and is not waited for."""


class Paced:
    def __init__(self, capture: Capture, speed: float) -> None:
        self._capture, self._speed = capture, speed
        self.counts = capture.counts

    def __iter__(self) -> Iterator[Block]:
        now, woke = -2 * LONGEST_GAP, time.monotonic()
        for block in self._capture:
            times, done = np.maximum.accumulate(block.packets["time"]), 0
            while done < len(times):
                if abs(int(times[done]) - now) > LONGEST_GAP:
                    now = int(times[done])
                if times[-1] > now:
                    time.sleep(max(0, woke + SLICE_SECONDS - time.monotonic()))
                    earlier, woke = woke, time.monotonic()
                    now = min(now + int((woke - earlier) * self._speed * SECOND), int(times[-1]))
                due = int(np.searchsorted(times, now, side="right"))
                yield Block(block.data, block.packets[done:due], now)
                done = due
            if not len(times):
                yield block
