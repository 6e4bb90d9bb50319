"""Bounds on the database's age and size."""

from config.storage import StorageSettings
from storage.database import Database, transaction, used_bytes

CHUNK = 200
"""Rows deleted at a time, so that new alerts never wait long."""

_OLDEST = "SELECT id FROM alerts INDEXED BY alerts_by_age WHERE mark IS NULL AND stored < ? ORDER BY stored LIMIT ?"
_OLDEST_CLOSED = _OLDEST.replace("WHERE", "WHERE state = 'closed' AND")
_OLD_EVIDENCE = "SELECT rowid FROM evidence WHERE stored < ? LIMIT ?"
_FIRST_EVENTS = "SELECT seq FROM events ORDER BY seq LIMIT ?"
_EARLIER_ORDER = "SELECT 1 FROM orders AS o WHERE o.id < orders.id AND o.time + o.seconds >= ?1"
"""An unblock is kept as long as a block that it may undo, or a new responder would hear of the block alone."""


def prune(database: Database, settings: StorageSettings, now: float) -> bool:
    """Delete a little of what is past a bound, and say whether there was any.

    Marked alerts are training data: age spares them, and size takes them last.
    """
    cutoff = now - settings.max_days * 86400

    def delete(statement: str, *values: float) -> int:
        return database.execute(f"DELETE FROM {statement}", values).rowcount

    with transaction(database):
        deleted = delete(f"alerts WHERE id IN ({_OLDEST})", cutoff, CHUNK)
        deleted += delete(f"events WHERE seq IN ({_FIRST_EVENTS}) AND stored < ?", CHUNK, cutoff)
        deleted += delete(f"evidence WHERE rowid IN ({_OLD_EVIDENCE})", cutoff, CHUNK)
        deleted += delete("health WHERE stored < ?", cutoff)
        deleted += delete("blocks WHERE id IN (SELECT id FROM blocks WHERE ends < ? LIMIT ?)", cutoff, CHUNK)
        deleted += delete(f"orders WHERE time + seconds < ?1 AND NOT EXISTS ({_EARLIER_ORDER})", cutoff)
        deleted += delete("responders WHERE stored < ?", cutoff)
        if not deleted and used_bytes(database) > settings.max_megabytes * 1e6:
            chunk = min(CHUNK, int(settings.max_megabytes * 10))  # a small database must not be emptied at one stroke
            deleted = (
                delete(f"alerts WHERE id IN ({_OLDEST_CLOSED})", float("inf"), chunk)
                or delete(f"events WHERE seq IN ({_FIRST_EVENTS})", chunk)
                or delete(f"alerts WHERE id IN ({_OLDEST})", float("inf"), chunk)
                or delete("alerts WHERE id IN (SELECT id FROM alerts ORDER BY id LIMIT ?)", chunk)
            )
    if deleted:
        database.executescript("PRAGMA incremental_vacuum")
    return bool(deleted)
