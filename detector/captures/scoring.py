"""How a model does from capture to alert."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from bus.incident import Incident
from config.costs import CLASSES
from config.settings import Settings
from detector.captures.manifest import Capture, covers
from detector.kinds import KINDS
from detector.models import Model
from detector.stage import Detector
from sensor.jit import Array


class Outcome(NamedTuple):
    capture: Capture
    incidents: list[Incident]

    @property
    def found(self) -> bool:
        return any(is_right(self.capture, incident) for incident in self.incidents)

    @property
    def verdict(self) -> str:
        """The capture's class if it was found, or else that of its gravest alert."""
        if self.found:
            return self.capture.attack_class
        wrong = [item for item in self.incidents if item.attack_class in set(CLASSES) - {self.capture.attack_class}]
        if wrong:
            return max(wrong, key=lambda incident: incident.cost_if_ignored).attack_class
        return "probe" if any(incident.attack_class == "anomaly" for incident in self.incidents) else "normal"


class Tally(Struct, frozen=True):
    """The captures of one class."""

    captures: int
    found: int
    """In the right class and with the right attacker."""
    with_alerts: int
    alerts: int
    median_alerts: float
    """Over the captures that have any."""


def detect(model: Model, settings: Settings, batches: Iterable[Array]) -> list[Incident]:
    """The final state of each incident."""
    detector = Detector(model, settings)
    revisions = [incident for records in batches if len(records) for incident in detector.process(records, 0)]
    return list({incident.key: incident for incident in revisions + detector.finish()}.values())


def is_right(capture: Capture, incident: Incident) -> bool:
    """The right class, and the right attacker. An attack from many must name its victim, and may name no source."""
    if incident.attack_class != capture.attack_class:
        return False
    if KINDS[incident.kind].per_target and not (incident.dest_ip and covers(capture.victims, incident.dest_ip)):
        return False
    if incident.src_ip is None:
        return sum(network.num_addresses for network in capture.attackers) != 1
    return covers(capture.attackers, incident.src_ip)


def tally(outcomes: Sequence[Outcome]) -> dict[str, Tally]:
    """By class, for the classes that occur."""
    tallies = {}
    for name in CLASSES:
        if members := [outcome for outcome in outcomes if outcome.capture.attack_class == name]:
            alerts = [len(outcome.incidents) for outcome in members if outcome.incidents]
            found = sum(outcome.found for outcome in members)
            tallies[name] = Tally(len(members), found, len(alerts), sum(alerts), median(alerts or [0]))
    return tallies
