"""A site's ordinary traffic, as the highest reading of each gauge, and the study that finds those."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from detector.models.scorers import Array, demand
from detector.site import gauges
from detector.site.rows import Rows
from sensor.packet import SECOND

MARGIN = 2.5
MIN_CONNECTIONS = 100
LONGEST_PAUSE = 600 * SECOND
"""A longer gap between connections is taken for one in the recording."""
AFTERMATH = 60 * SECOND

Amount = Annotated[float, Meta(ge=0, le=1e30)]


class Baseline(Struct, frozen=True):
    peaks: dict[str, Amount] = {}
    seconds: Amount = 0
    connections: int = 0

    def __post_init__(self) -> None:
        demand(self.peaks.keys() <= set(gauges.NAMES), "the baseline has an unknown feature")

    def limits(self) -> Array:
        """For each gauge, where an anomaly begins."""
        peaks = [gauges.projected(name, self.peaks.get(name, 0), self.seconds) for name in gauges.NAMES]
        return (MARGIN * np.array(peaks) + gauges.SLACK).astype(np.float32)


class Study:
    """Widens a baseline by batches of records. Attacks that the model knows are left out of it."""

    def __init__(self, start: Baseline) -> None:
        self._peaks = np.array([start.peaks.get(name, 0) for name in gauges.NAMES], np.float32)
        self._seconds, self._connections = start.seconds, start.connections
        self._now: int | None = None
        self._flooded: dict[int, int] = {}  # a target, and until when its readings are a flood's

    def add(self, records: Array, ordinary: Array, flooding: Array) -> None:
        """`ordinary` and `flooding` are the model's view of each record."""
        rows, times = Rows.of_records(records), records["time"]
        steps = np.diff(times, prepend=times[0] if self._now is None else self._now)
        self._seconds += int(steps.clip(0, LONGEST_PAUSE).sum()) / SECOND
        self._connections += int(np.count_nonzero(records["first"] & ordinary))
        self._now = int(times[-1])
        targets = rows.target[:, 0] ^ rows.target[:, 1]
        self._flooded = {target: until for target, until in self._flooded.items() if until > times[0]}
        self._flooded |= dict.fromkeys(np.unique(targets[flooding]).tolist(), self._now + AFTERMATH)
        readings = gauges.readings(rows.X)
        readings[np.ix_(np.isin(targets, np.array(list(self._flooded), "u8")), gauges.AT_TARGET)] = 0
        self._peaks = np.maximum(self._peaks, readings[ordinary].max(axis=0, initial=0))

    def baseline(self) -> Baseline:
        return Baseline(dict(zip(gauges.NAMES, self._peaks.tolist(), strict=True)), self._seconds, self._connections)
