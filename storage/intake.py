"""What storage does with a report: it commits all that is sound in one transaction."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import msgpack

from bus.blocks import Block
from bus.messages import Item, Report
from storage.blocks import store_block
from storage.database import Database, transaction
from storage.eve import Alert
from storage.findings import close_orphans, store_finding
from storage.health import store_health

log = logging.getLogger("weir")

_item = msgpack.Decoder(Item)


class Intake:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.rejected = 0

    def commit(self, report: Report, now: float) -> list[tuple[Alert, bool]]:
        """Returns the report's alerts, each with whether it was news."""
        alerts: list[tuple[Alert, bool]] = []
        if not report.items and not report.health:
            return alerts
        with transaction(self._database):
            for raw in report.items:
                with self._unless_malformed():
                    item = _item.decode(raw)
                    if isinstance(item, Block):
                        store_block(self._database, item, now)
                    else:
                        alerts.append(store_finding(self._database, item, now))
            if report.health:
                with self._unless_malformed():
                    store_health(self._database, report.health, now)
                    if not report.more:  # what an earlier detector left in its spool comes first
                        close_orphans(self._database, report.health.sensor, report.health.run, now)
        return alerts

    def reject(self, error: Exception) -> None:
        self.rejected += 1
        if self.rejected.bit_count() == 1:  # ever more rarely
            log.warning("ignored a malformed message (%s); do all hosts run the same version of Weir?", error)

    @contextmanager
    def _unless_malformed(self) -> Iterator[None]:
        """Sending it again would not mend it, so it is dropped and counted."""
        self._database.execute("SAVEPOINT item")
        try:
            yield
        except (ValueError, OverflowError, OSError, RecursionError, sqlite3.IntegrityError) as error:
            self._database.execute("ROLLBACK TO item")
            self.reject(error)
        self._database.execute("RELEASE item")
