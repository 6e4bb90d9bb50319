"""The running totals of alerts, by time and by host."""

from typing import Literal

from storage.database import Database

MINUTE, HOUR, DAY = 60, 3600, 86400


def counts_by_period(database: Database, step: int, first: int, last: int) -> dict[tuple[int, str], int]:
    """Alerts raised, by class and by the number of the minute, hour or day since the epoch."""
    query = "SELECT number, class, alerts FROM periods WHERE step = ? AND number BETWEEN ? AND ?"
    return {(number, name): alerts for number, name, alerts in database.execute(query, (step, first, last))}


def raised_between(database: Database) -> tuple[int, int] | None:
    """The minutes in which the first and the last alert were raised, as seconds since the epoch."""
    end = "(SELECT {}(number) * :step FROM periods WHERE step = :step)"
    first, last = database.execute(f"SELECT {end.format('min')}, {end.format('max')}", {"step": MINUTE}).fetchone()
    return None if first is None else (first, last)


def top_hosts(database: Database, role: Literal["src", "dest"], limit: int) -> dict[str, int]:
    query = "SELECT ip, alerts FROM hosts WHERE role = ? ORDER BY alerts DESC LIMIT ?"
    return dict(database.execute(query, (role, limit)))


def sensor_names(database: Database) -> list[str]:
    """Those that have alerts."""
    return [name for (name,) in database.execute("SELECT DISTINCT sensor FROM shelves WHERE alerts ORDER BY sensor")]
