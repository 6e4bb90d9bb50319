"""Alerts for a person to read."""

from collections.abc import Iterable
from typing import Any

from msgspec import json

from bus.incident import Incident
from console.terminal import clock, printable, table
from storage.eve import Alert, alert_event

VERDICTS = {"true": True, "false": False, "none": None}
_MARKS = {None: "", True: "true", False: "false"}


def json_line(alert: Alert) -> str:
    return json.encode(alert_event(alert)).decode()


def whole_event(alert: Alert) -> dict[str, Any]:
    """With the reasons' values and the example connections."""
    event = alert_event(alert)
    event["weir"] |= {"features": alert.incident.reasons, "examples": alert.incident.examples}
    return event


def endpoint(address: str, port: int | None) -> str:
    if port is None:
        return address
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def source(incident: Incident) -> str:
    return incident.src_ip or "many sources"


def target(incident: Incident) -> str:
    if incident.dest_ip:
        return endpoint(incident.dest_ip, incident.dest_port)
    return "many hosts" + ("" if incident.dest_port is None else f", port {incident.dest_port}")


def span(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(alert: Alert) -> str:
    incident = alert.incident
    return printable(f"#{alert.id} {incident.signature}: {source(incident)} -> {target(incident)}")


def summary(alert: Alert) -> str:
    """What happened, when, and why it is an alert."""
    incident = alert.incident
    facts = (
        f"{clock(incident.first_seen)} UTC",
        f"{plural(incident.connections, 'connection')} in {span(incident.last_seen - incident.first_seen)}",
        f"{incident.attack_class}, severity {incident.severity}",
        incident.technique,
    )
    lines = [" | ".join(filter(None, facts)), *(f"- {reason.text}" for reason in incident.reasons)]
    return "\n".join([headline(alert), *(f"   {printable(line)}" for line in lines)])


def listing(alerts: Iterable[Alert]) -> str:
    header = ("ID", "FIRST SEEN (UTC)", "CLASS", "SEV", "ALERT", "SOURCE", "TARGET", "CONNS", "STATE", "MARK")
    return table(header, map(_row, alerts))


def _row(alert: Alert) -> tuple[object, ...]:
    incident = alert.incident
    what = (incident.attack_class, incident.severity, incident.signature, source(incident), target(incident))
    return (alert.id, clock(incident.first_seen), *what, incident.connections, incident.state, _MARKS[alert.mark])


def details(alert: Alert) -> str:
    incident = alert.incident
    facts = {
        "Class": f"{incident.attack_class}, severity {incident.severity} ({incident.category})",
        "ATT&CK": incident.technique,
        "State": incident.state + ("" if alert.mark is None else f", marked {_MARKS[alert.mark]}"),
        "First seen": f"{clock(incident.first_seen)} UTC",
        "Last seen": f"{clock(incident.last_seen)} UTC",
        "Connections": f"{incident.connections:,}",
        "Source": "proven by a TCP handshake" if incident.source_proven else "not proven: it could be forged",
        "Decision": f"probability {incident.probability:.2f}, expected cost if ignored {incident.cost_if_ignored:.2f}",
        "Seen by": f"{incident.sensor}{', in a replay' if alert.replayed else ''}, with the model {incident.model}",
    }
    reasons = ((reason.text, reason.feature, reason.value, reason.ordinary) for reason in incident.reasons)
    connections = (
        (
            clock(example.start),
            example.proto,
            endpoint(example.src_ip, example.src_port),
            endpoint(example.dest_ip, example.dest_port),
            example.conn_state,
            example.orig_bytes,
            example.resp_bytes,
        )
        for example in sorted(incident.examples, key=lambda example: example.start)
    )
    parts = (
        headline(alert),
        "\n".join(f"{name:<13}{printable(text)}" for name, text in facts.items() if text),
        table(("REASON", "FEATURE", "VALUE", "ORDINARY"), reasons),
        table(("CONNECTION (UTC)", "PROTO", "FROM", "TO", "STATE", "SENT", "RECEIVED"), connections),
    )
    return "\n\n".join(parts)
