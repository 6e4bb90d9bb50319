"""Reading and judging stored alerts. Every query follows an index, so its time does not grow with the database."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, msgpack

from bus.incident import Incident
from config.errors import WeirError
from storage.database import Database
from storage.eve import Alert

_SELECT = """
    SELECT id, seq, (SELECT value FROM facts WHERE name = 'store'), replayed, mark, body, blocked
    FROM alerts CROSS JOIN incidents USING (id)
"""
_ORDERS = {"newest": "id DESC", "cost": "cost DESC, id DESC"}
_AFTER = {
    "newest": [("id < :id", "newest")],
    "cost": [("cost = :cost AND id < :id", "newest"), ("cost < :cost", "cost")],
}
"""What follows an alert, and in which order. Asked as one condition, SQLite would read all alerts of equal cost."""
_MARKS = ("none", "true", "false")
_ENDS = {"src": "src_ip", "dest": "dest_ip", "port": "dest_port"}
_incident = msgpack.Decoder(Incident)


class AlertFilter(Struct, frozen=True, kw_only=True):
    """Which alerts to list. All that it names must hold."""

    attack_class: str | None = None
    src_ip: str | None = None
    dest_ip: str | None = None
    host: str | None = None
    """The source or the target."""
    port: int | None = None
    sensor: str | None = None
    words: tuple[str, ...] = ()
    """Each is part of the class, kind, signature, technique or sensor, in either case."""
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
    shelves, values = _shelves(wanted)
    values |= {"limit": -1 if limit is None else limit}
    if after:
        values |= {"id": after.id, "cost": after.incident.cost_if_ignored}
    firsts = []
    for number, ends in enumerate(_ends(wanted)):
        values |= {f"{end}{number}": value for end, value in ends.items()}
        conditions = [f"{_ENDS[end]} = :{end}{number}" for end in ends] + [f"shelf IN (SELECT id {shelves})"]
        firsts += [
            f"""SELECT * FROM (
                SELECT id FROM alerts INDEXED BY {"_".join([order, *ends])}
                WHERE {" AND ".join([*conditions, rest])} ORDER BY {_ORDERS[rest_order]} LIMIT :limit
            )"""
            for rest, rest_order in (_AFTER[order] if after else [("1", order)])
        ]
    if not firsts:
        return iter(())
    page = f"SELECT id FROM alerts WHERE id IN ({' UNION ALL '.join(firsts)}) ORDER BY {_ORDERS[order]} LIMIT :limit"
    query = f"{_SELECT} WHERE id IN ({page}) ORDER BY {_ORDERS[order]}"
    return map(_alert, database.execute(query, values))


def count_by_mark(database: Database, wanted: AlertFilter = AlertFilter()) -> dict[str, int]:  # noqa: B008
    """How many alerts match, by mark and in `all`. Empty for a host or a port, whose alerts would have to be read."""
    if _ends(wanted) != [{}]:
        return {}
    shelves, values = _shelves(wanted)
    sums = ", ".join(f"total(alerts) FILTER (WHERE mark = '{mark}')" for mark in _MARKS)
    counts = [int(count) for count in database.execute(f"SELECT {sums} {shelves}", values).fetchone()]
    return dict(zip(_MARKS, counts, strict=True), all=sum(counts))


def _shelves(wanted: AlertFilter) -> tuple[str, dict[str, Any]]:
    state = "open" if wanted.open_only else None
    named = {"class": wanted.attack_class, "sensor": wanted.sensor, "state": state, "mark": wanted.mark}
    equal = {column: value for column, value in named.items() if value is not None}
    words = {f"word{number}": word for number, word in enumerate(wanted.words)}
    conditions = ["alerts > 0", *(f"{column} = :{column}" for column in equal)]
    conditions += [f"instr(lower(printf('%s %s %s %s', sensor, class, kind, title)), lower(:{name}))" for name in words]
    return f"FROM shelves WHERE {' AND '.join(conditions)}", equal | words


def _ends(wanted: AlertFilter) -> list[dict[str, Any]]:
    """The source, target and port to look up: twice if a host may be at either end."""
    ends = {"src": wanted.src_ip, "dest": wanted.dest_ip, "port": wanted.port}
    choices = [ends]
    if wanted.host:
        choices = [ends | {end: wanted.host} for end in ("src", "dest") if ends[end] in (None, wanted.host)]
    return [{end: value for end, value in choice.items() if value is not None} for choice in choices]


def get_alert(database: Database, alert_id: int) -> Alert:
    row = database.execute(_SELECT + "WHERE id = ?", (alert_id,)).fetchone()
    if row is None:
        raise WeirError(f"there is no alert {alert_id}; `weir alerts list` shows those that are kept")
    return _alert(row)


def mark_alert(database: Database, alert_id: int, mark: bool | None) -> Alert:
    """Judge an alert true or false, or take the judgement back."""
    database.execute("UPDATE alerts SET mark = ? WHERE id = ?", (mark, alert_id))
    return get_alert(database, alert_id)


def totals(database: Database) -> dict[str, int]:
    """How many alerts of each class are kept."""
    return dict(database.execute("SELECT class, sum(alerts) FROM shelves WHERE alerts GROUP BY class"))


def count_open(database: Database) -> int:
    return count_by_mark(database, AlertFilter(open_only=True))["all"]


def _alert(row: Any) -> Alert:
    alert_id, seq, store, replayed, mark, body, blocked = row
    mark = None if mark is None else bool(mark)
    return Alert(alert_id, seq, store, bool(replayed), mark, _incident.decode(body), bool(blocked))
