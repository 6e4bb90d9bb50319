"""Writing incidents. Call these inside a transaction."""

from msgspec import json, msgpack
from msgspec.structs import replace

from bus.messages import Finding
from storage.alerts import get_alert
from storage.database import Database, fact
from storage.eve import Alert, alert_event
from storage.events import head
from storage.evidence import store_packets


def store_finding(database: Database, finding: Finding, now: float) -> tuple[Alert, bool]:
    """Store a revision unless it is stored already. Returns it as an alert, and whether it was news."""
    incident = finding.incident
    known = database.execute(
        "SELECT id FROM alerts WHERE key = ? AND sensor = ? AND replayed = ?",
        (incident.key, incident.sensor, finding.replayed),
    ).fetchone()
    stored = get_alert(database, known[0]) if known else None
    if stored and incident.revision <= stored.incident.revision:
        # The same packets can end otherwise under another model or matrix, or if the last replay was interrupted.
        ends_otherwise = finding.replayed and incident.state == "closed" and incident != stored.incident
        if not ends_otherwise:
            return replace(stored, incident=incident), False
    alert = _write(database, finding, stored, now)
    store_packets(database, alert.id, incident.revision, finding.packets, now)
    return alert, True


def close_orphans(database: Database, sensor: str, run: str | None, now: float) -> None:
    """Close a sensor's incidents that no detector will close, because `run` is not the one that opened them."""
    orphans = database.execute(
        "SELECT id, run FROM alerts INDEXED BY alerts_open"
        " WHERE state = 'open' AND sensor = ? AND run IS NOT ? AND NOT replayed",
        (sensor, run),
    ).fetchall()
    for alert_id, its_run in orphans:
        stored = get_alert(database, alert_id)
        _write(database, Finding(replace(stored.incident, state="closed"), its_run), stored, now)


def mark_blocked(database: Database, alert_id: int, now: float) -> None:
    """Change an alert's action to "blocked", which subscribers hear as one more revision."""
    if database.execute("UPDATE alerts SET blocked = 1 WHERE id = ? AND NOT blocked", (alert_id,)).rowcount:
        (run,) = database.execute("SELECT run FROM alerts WHERE id = ?", (alert_id,)).fetchone()
        stored = get_alert(database, alert_id)
        _write(database, Finding(stored.incident, run, stored.replayed), stored, now)


def _write(database: Database, finding: Finding, stored: Alert | None, now: float) -> Alert:
    incident, seq = finding.incident, head(database) + 1
    row = {
        "run": finding.run,
        "revision": incident.revision,
        "seq": seq,
        "stored": now,
        "state": incident.state,
        "class": incident.attack_class,
        "kind": incident.kind,
        "title": f"{incident.signature} {incident.signature_id} {incident.technique}",
        "severity": incident.severity,
        "src_ip": incident.src_ip,
        "dest_ip": incident.dest_ip,
        "dest_port": incident.dest_port,
        "raised": incident.raised,
        "last_seen": incident.last_seen,
        "cost": incident.cost_if_ignored,
    }
    if stored:
        alert_id = stored.id
        database.execute(f"UPDATE alerts SET {' = ?, '.join(row)} = ? WHERE id = ?", (*row.values(), alert_id))
    else:
        row |= {"key": incident.key, "sensor": incident.sensor, "replayed": finding.replayed}
        query = f"INSERT INTO alerts ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        alert_id = database.execute(query, tuple(row.values())).lastrowid or 0
    mark, blocked = (stored.mark, stored.blocked) if stored else (None, False)
    alert = Alert(alert_id, seq, fact(database, "store"), finding.replayed, mark, incident, blocked)
    database.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?)", (alert_id, msgpack.encode(incident)))
    database.execute(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
        (seq, alert_id, now, incident.attack_class, json.encode(alert_event(alert)).decode()),
    )
    return alert
