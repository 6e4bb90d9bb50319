"""Reading and judging stored alerts. Every query follows an index, so its time does not grow with the database."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, msgpack

from bus.incident import Incident
from config.errors import WeirError
from storage.database import Database
from storage.eve import Alert

_SELECT = """
    SELECT id, seq, (SELECT value FROM facts WHERE name = 'store'), replayed, mark, body
    FROM alerts {index} CROSS JOIN incidents USING (id)
"""
_MARKS = {"true": "mark = 1", "false": "mark = 0", "none": "mark IS NULL"}
_incident = msgpack.Decoder(Incident)


class AlertFilter(Struct, frozen=True, kw_only=True):
    """Which alerts to list. All that it names must hold."""

    attack_class: str | None = None
    src_ip: str | None = None
    dest_ip: str | None = None
    sensor: str | None = None
    open_only: bool = False
    mark: Literal["true", "false", "none"] | None = None


def list_alerts(
    database: Database,
    wanted: AlertFilter = AlertFilter(),  # noqa: B008 (it is frozen)
    order: Literal["newest", "cost"] = "newest",
    limit: int | None = 50,
    after: Alert | None = None,
) -> Iterator[Alert]:
    """A page of alerts. For the next page, give this one's last as `after`."""
    equal = {"class": wanted.attack_class, "src_ip": wanted.src_ip, "dest_ip": wanted.dest_ip, "sensor": wanted.sensor}
    conditions = [f"{column} = :{column}" for column, value in equal.items() if value is not None]
    conditions += ["state = 'open'"] if wanted.open_only else []
    conditions += [_MARKS[wanted.mark]] if wanted.mark else []
    values: dict[str, Any] = equal | {"limit": -1 if limit is None else limit}
    if after:
        conditions.append("alerts.id < :id" if order == "newest" else "(cost, alerts.id) < (:cost, :id)")
        values |= {"id": after.id, "cost": after.incident.cost_if_ignored}
    query = f"""
        {_SELECT.format(index=_index_for(wanted, order))} WHERE {" AND ".join(conditions) or 1}
        ORDER BY {"cost DESC," if order == "cost" else ""} alerts.id DESC LIMIT :limit
    """
    return map(_alert, database.execute(query, values))


def _index_for(wanted: AlertFilter, order: str) -> str:
    """The narrowest way in. SQLite cannot know that a host or a mark is rare and a class is not."""
    by_cost = order == "cost"
    choices = (
        (wanted.open_only, "alerts_open"),
        (wanted.mark in ("true", "false"), "alerts_marked"),
        (wanted.src_ip, "alerts_by_src"),
        (wanted.dest_ip, "alerts_by_dest"),
        (wanted.attack_class, "alerts_by_class_and_cost" if by_cost else "alerts_by_class"),
        (by_cost, "alerts_by_cost"),
        (wanted.sensor, "alerts_by_sensor"),
    )
    return next((f"INDEXED BY {index}" for applies, index in choices if applies), "NOT INDEXED")


def get_alert(database: Database, alert_id: int) -> Alert:
    row = database.execute(_SELECT.format(index="") + "WHERE id = ?", (alert_id,)).fetchone()
    if row is None:
        raise WeirError(f"there is no alert {alert_id}; `weir alerts list` shows those that are kept")
    return _alert(row)


def mark_alert(database: Database, alert_id: int, mark: bool | None) -> Alert:
    """Judge an alert true or false, or take the judgement back."""
    database.execute("UPDATE alerts SET mark = ? WHERE id = ?", (mark, alert_id))
    return get_alert(database, alert_id)


def totals(database: Database) -> dict[str, int]:
    """How many alerts of each class are kept."""
    return dict(database.execute("SELECT class, alerts FROM totals WHERE alerts"))


def count_open(database: Database) -> int:
    return int(database.execute("SELECT count(*) FROM alerts WHERE state = 'open'").fetchone()[0])


def _alert(row: Any) -> Alert:
    alert_id, seq, store, replayed, mark, body = row
    return Alert(alert_id, seq, store, bool(replayed), None if mark is None else bool(mark), _incident.decode(body))
