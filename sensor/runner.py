"""The sensor on the bus: blocks from a capture in, batches of records out."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import numpy as np
import zmq
from msgspec import msgpack

from bus.links import Links
from bus.loop import Runner
from bus.messages import BatchHeader
from config.settings import Settings
from sensor.counters import COUNTERS
from sensor.evidence.sampling import SAMPLED, Sample
from sensor.jit import Array
from sensor.packet import Block
from sensor.record import RECORD
from sensor.stage import Sensor

LAYOUT = zlib.crc32(str((RECORD, SAMPLED)).encode())
SOCKET_QUEUE = 4
"""Batches that each end of the link holds."""
HANDED_OVER = 9
"""Pieces of work that may wait for the second thread: those of about three blocks."""


class Capture(Iterable[Block], Protocol):
    counts: Array


def all_counters(capture: Capture, sensor: Sensor) -> dict[str, int]:
    counters = sensor.counters()
    return counters | {name: counters.get(name, 0) + int(capture.counts[name][0]) for name in COUNTERS}


class SensorRunner(Runner):
    """For replay: it waits for the detector, and shares its work between two threads."""

    def __init__(self, links: Links, settings: Settings, capture: Capture) -> None:
        self._socket = links.connect(zmq.PUSH, settings.bus.records, sndhwm=SOCKET_QUEUE, immediate=True, linger=1000)
        self._capture, self._blocks = capture, iter(capture)
        keep = partial(self._hand_over, self._offer_sample) if settings.evidence.packets else None
        self._sensor = Sensor(settings.sensor, keep=keep)
        self._second = ThreadPoolExecutor(1, "relate")
        self._handed_over: deque[Future[None]] = deque()
        self._queue: deque[tuple[BatchHeader, Array | None]] = deque()
        self._queued_bytes = 0
        self._shed = 0

    def step(self) -> bool:
        block = next(self._blocks, None)
        if block is None:
            return False
        for records in self._sensor.follow(block):
            self._hand_over(self._complete, records)
        self._hand_over(self._tick, block.time)
        return True

    def finish(self) -> None:
        self._catch_up(0)
        self._second.shutdown()
        for records in self._sensor.finish():
            SensorRunner._offer(self, records)
        self._send(wait=True)

    def counters(self) -> dict[str, int]:
        return all_counters(self._capture, self._sensor) | {"records_shed": self._shed}

    def _hand_over(self, work: Callable[[Any], None], piece: Any) -> None:
        self._handed_over.append(self._second.submit(work, piece))
        self._catch_up(HANDED_OVER)

    def _catch_up(self, still_waiting: int) -> None:
        while len(self._handed_over) > still_waiting:
            self._handed_over.popleft().result()

    def _complete(self, records: Array) -> None:
        self._offer(self._sensor.relate(records))

    def _offer(self, records: Array) -> None:
        self._enqueue(records)
        self._send(wait=True)

    def _offer_sample(self, sample: Sample) -> None:
        self._queue.append((BatchHeader(LAYOUT, 0, sampled=sample.packets), sample.data))
        self._queued_bytes += sample.data.nbytes

    def _tick(self, now: int) -> None:
        self._queue.append((BatchHeader(LAYOUT, now), None))
        self._send(wait=True)

    def _enqueue(self, records: Array) -> None:
        self._queue.append((BatchHeader(LAYOUT, int(records["time"][-1])), records))
        self._queued_bytes += records.nbytes

    def _send(self, wait: bool) -> None:
        while self._queue:
            if self._socket.poll(100 if wait and not self.hurry else 0, zmq.POLLOUT):
                header, records = self._queue[0]
                payload = b"" if records is None else records.view(np.uint8).data
                try:
                    self._socket.send_multipart([msgpack.encode(header), payload], zmq.NOBLOCK, copy=False)
                except zmq.Again:
                    continue
                self._queue.popleft()
                self._queued_bytes -= len(payload)
            elif self.hurry or not wait:
                return
