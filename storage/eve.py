"""Alerts and health as Suricata's EVE events, with what is ours under `weir`."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, to_builtins

from bus.incident import Incident
from bus.messages import Health


class Alert(Struct, frozen=True):
    """An incident as it is stored."""

    id: int
    seq: int
    store: str
    """Names the database, in which `id` and `seq` count."""
    replayed: bool
    mark: bool | None
    incident: Incident
    blocked: bool = False


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f%z")


def alert_event(alert: Alert) -> dict[str, Any]:
    """Everything but the example connections, which stay in the database."""
    incident = alert.incident
    event = {
        "timestamp": timestamp(incident.time),
        "event_type": "alert",
        "host": incident.sensor,
        "src_ip": incident.src_ip,
        "dest_ip": incident.dest_ip,
        "dest_port": incident.dest_port,
        "proto": incident.proto,
        "alert": {
            "action": "blocked" if alert.blocked else "allowed",
            "gid": 1,
            "signature_id": incident.signature_id,
            "rev": 1,
            "signature": incident.signature,
            "category": incident.category,
            "severity": incident.severity,
            "metadata": {"mitre_technique_id": [incident.technique] if incident.technique else []},
        },
        "weir": {
            "id": alert.id,
            "seq": alert.seq,
            "store": alert.store,
            "class": incident.attack_class,
            "kind": incident.kind,
            "state": incident.state,
            "first_seen": timestamp(incident.first_seen),
            "last_seen": timestamp(incident.last_seen),
            "connections": incident.connections,
            "probability": round(incident.probability, 4),
            "cost_if_ignored": round(incident.cost_if_ignored, 4),
            "model": incident.model,
            "reasons": [reason.text for reason in incident.reasons],
            "source_proven": incident.source_proven,
            "source_is_peer": incident.source_is_peer,
            "source_only_answered": incident.source_only_answered,
            "replayed": alert.replayed,
            **({} if alert.mark is None else {"mark": alert.mark}),
        },
    }
    return {name: value for name, value in event.items() if value is not None}


def stats_event(health: Health, now: float) -> dict[str, Any]:
    packets, dropped, size = (health.counters.get(name, 0) for name in ("packets", "dropped", "bytes"))
    return {
        "timestamp": timestamp(now),
        "event_type": "stats",
        "host": health.sensor,
        "stats": {
            "uptime": int(health.uptime),
            "capture": {"kernel_packets": packets + dropped, "kernel_drops": dropped},
            "decoder": {"pkts": packets, "bytes": size},
        },
        "weir": to_builtins(health),
    }
