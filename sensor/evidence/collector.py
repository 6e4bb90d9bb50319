"""Picks the packets of each incident's example connections out of the recent history, as its revisions come."""

from dataclasses import dataclass, field

import numpy as np

from bus.evidence import Packet
from bus.incident import Connection, Incident
from config.evidence import EvidenceSettings
from sensor.evidence.history import History
from sensor.evidence.sampling import Sample
from sensor.jit import Array
from sensor.packet import SECOND

OPENING, LATEST = 16, 48
"""Of a connection with more new packets than this, a revision takes the first and the last."""
CLOCK_SLACK = 1
"""Seconds. A restarted sensor uses the same ids again, so a packet must also fit its connection's time."""


@dataclass
class _Taken:
    """What an open incident has been given."""

    room: int
    examples: dict[int, Connection] = field(default_factory=dict)
    next_ordinal: dict[int, int] = field(default_factory=dict)


class Collector:
    def __init__(self, settings: EvidenceSettings) -> None:
        self._room = settings.packets
        self._history = History(settings.history_megabytes)
        self._taken: dict[str, _Taken] = {}

    def warm_up(self) -> None:
        """Compile the search now, not when the first alert waits for it."""
        self._history.locate({0})

    def add(self, sample: Sample) -> None:
        self._history.add(sample)

    def collect(self, incidents: list[Incident]) -> list[list[Packet]]:
        """For each revision, the packets that its incident has not been given yet."""
        news = [self._news(incident) for incident in incidents]
        wanted = {example.id for _, examples in news for example in examples}
        places = self._history.locate(wanted) if wanted else {}
        return [
            [p for example in examples if example.id in places for p in self._take(taken, example, places[example.id])]
            for taken, examples in news
        ]

    def _news(self, incident: Incident) -> tuple[_Taken, list[Connection]]:
        """The examples that are new or have changed, newest first: those are what raised the alert."""
        taken = self._taken.pop(incident.key, None) or _Taken(self._room)
        if incident.state == "open":
            self._taken[incident.key] = taken
        changed = [example for example in incident.examples if taken.room and taken.examples.get(example.id) != example]
        taken.examples |= {example.id: example for example in changed}
        return taken, changed[::-1]

    def _take(self, taken: _Taken, example: Connection, places: Array) -> list[Packet]:
        places = places[self._history.ordinals(places) >= taken.next_ordinal.get(example.id, 0)]
        if len(places) > OPENING + LATEST:
            places = np.concatenate([places[:OPENING], places[-LATEST:]])
        packets = [self._history.packet(*place) for place in places[: taken.room].tolist()]
        packets = [packet for packet in packets if packet.time / SECOND >= example.start - CLOCK_SLACK]
        if packets:
            taken.room -= len(packets)
            taken.next_ordinal[example.id] = packets[-1].ordinal + 1
        return packets
