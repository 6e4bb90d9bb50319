"""An incident in words: what happened, and in what order."""

from datetime import datetime
from typing import NamedTuple

from msgspec import json

from bus.incident import Incident
from console.alert_text import plural, source, span, target
from storage.events import Event

UPDATES_SHOWN = 4

_DEEDS = {
    "port-scan": "scanned the ports of",
    "sweep": "swept",
    "probe": "probed",
    "syn-flood": "sent a SYN flood to",
    "packet-flood": "sent a flood of packets to",
    "reflection": "sent a flood of unasked-for replies to",
    "request-flood": "sent a flood of requests to",
    "slow-http": "held slow HTTP requests open on",
    "bad-fragments": "sent malformed fragments to",
    "dos": "tried to deny service on",
    "password-guessing": "guessed passwords on",
    "r2l": "tried to get into",
    "root-shell": "showed signs of a root shell on",
    "u2r": "tried to gain privileges on",
    "anomaly": "had unusual traffic with",
    "target-anomaly": "sent unusual traffic to",
}

OUTCOMES = {
    "S0": "no answer",
    "S1": "open",
    "SF": "completed",
    "REJ": "refused",
    "S2": "closed by source",
    "S3": "closed by target",
    "RSTO": "reset by source",
    "RSTR": "reset by target",
    "RSTOS0": "given up",
    "RSTRH": "answered, then reset",
    "SH": "half open",
    "SHR": "half open",
    "OTH": "no handshake seen",
}
"""Zeek's connection states."""


class Moment(NamedTuple):
    time: float
    what: str
    detail: str = ""


def sentence(incident: Incident) -> str:
    who = source(incident) if incident.src_ip else source(incident).capitalize()
    extent = f"{plural(incident.connections, 'connection')} in {span(incident.last_seen - incident.first_seen)}"
    ending = " so far" if incident.state == "open" else ""
    return f"{who} {_DEEDS.get(incident.kind, 'attacked')} {target(incident)}, with {extent}{ending}."


def timeline(incident: Incident, revisions: list[Event]) -> list[Moment]:
    events = [json.decode(revision.body) for revision in revisions]
    sizes = [(datetime.fromisoformat(event["timestamp"]).timestamp(), event["weir"]["connections"]) for event in events]
    growth: dict[int, float] = {}
    for moment, connections in sizes[1:]:
        if sizes[0][1] < connections < incident.connections:
            growth.setdefault(connections, moment)
    updates = [Moment(moment, "Still going", plural(count, "connection")) for count, moment in growth.items()]
    is_open = incident.state == "open"
    moments = [
        Moment(incident.first_seen, "First connection"),
        Moment(incident.raised, "Alert raised", f"after {span(max(0, incident.raised - incident.first_seen))}"),
        *updates[:: len(updates) // UPDATES_SHOWN + 1],
        Moment(
            incident.last_seen, "Latest seen" if is_open else "Last seen", plural(incident.connections, "connection")
        ),
    ]
    return sorted(moments, key=lambda moment: moment.time) + ([] if is_open else [Moment(incident.time, "Closed")])
