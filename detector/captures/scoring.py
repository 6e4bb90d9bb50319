"""How a model does from capture to alert."""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from bus.incident import Incident
from config.costs import CLASSES
from config.settings import Settings
from detector.captures.manifest import Capture, covers
from detector.captures.rows import sense
from detector.kinds import KINDS
from detector.models import Model
from detector.parallel import run_jobs
from detector.stage import Detector
from sensor.jit import Array


class Outcome(NamedTuple):
    capture: Capture
    incidents: list[Incident]

    @property
    def found(self) -> bool:
        return any(is_right(self.capture, incident) for incident in self.incidents)


class Tally(Struct, frozen=True):
    """The captures of one class."""

    captures: int
    found: int
    """In the right class and with the right attacker."""
    with_alerts: int
    alerts: int
    median_alerts: float
    """Over the captures that have any."""


def score(model: Model, settings: Settings, captures: Sequence[Capture]) -> list[Outcome]:
    """Each capture through a sensor and a detector of its own."""
    return list(run_jobs(partial(_outcome, model, settings), captures))


def _outcome(model: Model, settings: Settings, capture: Capture) -> Outcome:
    return Outcome(capture, detect(model, settings, sense(capture.path, settings.sensor)))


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


def tally_table(tallies: dict[str, Tally]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [name, str(t.captures), "-" if name == "normal" else str(t.found), str(t.with_alerts), f"{t.median_alerts:g}"]
        for name, t in tallies.items()
    ]
    return ["class", "captures", "found", "with alerts", "median alerts"], rows
