"""The numbered log of every revision of every alert. Publishing, catch-up and the EVE file all read from it."""

from typing import NamedTuple

from storage.database import Database

PAGE = 500


class Event(NamedTuple):
    seq: int
    attack_class: str
    body: str


def head(database: Database) -> int:
    """The last sequence number given out."""
    return int(database.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'events'").fetchone()[0])


def events_after(database: Database, seq: int) -> list[Event]:
    """The next page."""
    rows = database.execute("SELECT seq, class, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (seq, PAGE))
    return [Event(*row) for row in rows]


def events_of(database: Database, alert_id: int, limit: int = PAGE) -> list[Event]:
    """An alert's latest revisions, oldest first."""
    query = "SELECT seq, class, body FROM events WHERE alert = ? ORDER BY seq DESC LIMIT ?"
    return [Event(*row) for row in database.execute(query, (alert_id, limit))][::-1]


def seq_at(database: Database, moment: float) -> int:
    """The last sequence number stored before a moment."""
    row = database.execute("SELECT seq FROM events WHERE stored < ? ORDER BY seq DESC LIMIT 1", (moment,)).fetchone()
    return int(row[0]) if row else 0
