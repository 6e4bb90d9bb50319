"""The sensor stage: blocks of packets in, batches of complete records out."""

from collections.abc import Callable, Iterator

from config.sensor import SensorSettings
from sensor.connections.tracker import NOTHING, Tracker
from sensor.content.inspection import Content
from sensor.counters import COUNTERS
from sensor.evidence.sampling import Sample, take_sample
from sensor.features.windows import Windows
from sensor.hosts.behaviour import HostBehaviour
from sensor.jit import Array
from sensor.packet import Block


class Sensor:
    """With `export`, every connection gives a final record, even one that repeats its last.

    `keep` is given samples of the packets, each before the records that tell of them.
    """

    def __init__(
        self, settings: SensorSettings, export: bool = False, keep: Callable[[Sample], None] | None = None
    ) -> None:
        self._keep = keep
        self._tracker = Tracker(settings, export)
        self._content = Content(settings)
        self._windows = Windows(settings)
        self._hosts = HostBehaviour(settings)

    def process(self, block: Block) -> Iterator[Array]:
        return map(self.relate, self.follow(block))

    def follow(self, block: Block) -> Iterator[Array]:
        """The first half of `process`: what each connection shows by itself."""
        return self._read(block.data, self._tracker.track(block))

    def relate(self, records: Array) -> Array:
        """The second half, which may run in another thread: the features that span connections."""
        self._windows.fill(records)
        self._hosts.fill(records)
        return records

    def finish(self) -> Iterator[Array]:
        """End every connection."""
        return map(self.relate, self._read(NOTHING.data, self._tracker.finish()))

    def counters(self) -> dict[str, int]:
        counts = {name: int(self._tracker.counts[name][0] + self._windows.counts[name][0]) for name in COUNTERS}
        return counts | {"hosts_evicted": self._hosts.evicted, "connections_open": self._tracker.live}

    def _read(self, data: Array, runs: Iterator[tuple[Array, Array]]) -> Iterator[Array]:
        for packets, records in runs:
            was_read = self._content.inspect(data, packets, records)
            if self._keep and len(packets) and (sample := take_sample(data, packets, was_read)).packets:
                self._keep(sample)
            if len(records):
                yield records
