"""The sensor on a live link."""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from bus.links import Links
from bus.loop import Change
from bus.messages import BatchHeader
from config.sensor import SensorSettings
from config.settings import Settings
from sensor.capture.live import LiveCapture, check_filter
from sensor.evidence.sampling import Sample
from sensor.jit import Array, zeros
from sensor.packet import PACKET, SECOND, SYN, TCP, Block
from sensor.runner import LAYOUT, SensorRunner
from sensor.stage import Sensor

log = logging.getLogger("weir")

TICK_SECONDS = 0.15
"""How often the detector is told the time and the counters."""


def warm_up(settings: SensorSettings) -> None:
    """Take one connection through every kernel, so that they compile now and not while the ring fills."""
    sensor = Sensor(settings, keep=lambda _sample: None)
    packets = zeros(1, PACKET)
    packets["time"], packets["proto"], packets["tcp_flags"], packets["ip_id"] = SECOND, TCP, SYN, 1
    packets["src"]["low"], packets["dest"]["low"], packets["src_port"], packets["dest_port"] = 1, 2, 40000, 80
    list(sensor.process(Block(np.zeros(1, np.uint8), packets, SECOND)))
    list(sensor.finish())


class LiveSensorRunner(SensorRunner):
    """It never waits. While the detector is behind or away it keeps what fits, and counts the rest as shed."""

    def __init__(self, links: Links, settings: Settings, capture: LiveCapture) -> None:
        super().__init__(links, settings, capture)
        self._live, self._settings = capture, settings.sensor
        self._limit = settings.bus.queue_megabytes * 1e6
        self._next_tick = 0.0
        self._told_time = self._told_drops = 0

    def finish(self) -> None:
        self._live.stop()
        while not self.hurry and self.step():  # what is still in the ring
            pass
        super().finish()

    def prepare(self, settings: Settings) -> Change:
        wanted = settings.sensor.filter
        check_filter(wanted)
        if replace(settings.sensor, filter=self._settings.filter) != self._settings:
            log.warning("of the sensor's settings a reload takes only the filter; restart it for the others")
        return lambda: self._live.set_filter(wanted)

    def counters(self) -> dict[str, int]:
        levels = {"queued_record_bytes": self._queued_bytes, "connections_limit": self._settings.max_connections}
        return super().counters() | levels

    def _hand_over(self, work: Callable[[Any], None], piece: Any) -> None:
        work(piece)  # live blocks are small, and one thread costs less for each

    def _offer(self, records: Array) -> None:
        if self._live.counts["dropped"][0] != self._told_drops:  # loss must be known before an alert that it fakes
            self._tell(self._told_time)
        if self._queued_bytes > self._limit:
            self._shed += len(records)
        else:
            self._enqueue(records.copy() if records.base is not None else records)  # a slice would pin all its base
        self._send(wait=False)

    def _offer_sample(self, sample: Sample) -> None:
        if self._queued_bytes < self._limit / 4:  # records come first
            super()._offer_sample(sample)

    def _tick(self, now: int) -> None:
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + TICK_SECONDS
            self._tell(now)
        self._send(wait=False)

    def _tell(self, now: int) -> None:
        if self._queue and self._queue[-1][1] is None:
            self._queue.pop()
        counters = self.counters()
        self._told_time, self._told_drops = now, counters["dropped"]
        self._queue.append((BatchHeader(LAYOUT, now, counters), None))
