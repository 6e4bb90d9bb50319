"""Storage on the bus: commit, then acknowledge and publish."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq
from msgspec import msgpack
from msgspec.structs import replace

from bus.links import EndpointBusy, Links
from bus.loop import Change, Runner
from bus.messages import Health, Receipt, Report
from config.places import open_private
from config.settings import Settings
from storage.database import Database, explain, transaction
from storage.eve import Alert, stats_event
from storage.eve_log import EveLog
from storage.events import events_of, head
from storage.findings import close_orphans
from storage.health import list_sensors
from storage.intake import Intake
from storage.orders import brief
from storage.publisher import Publisher
from storage.retention import prune
from storage.rules import list_rules

log = logging.getLogger("weir")

UPKEEP_SECONDS = 5
LONGEST_WAL_BYTES = 256 << 20
ABANDONED_SECONDS = 600
"""After this long without a word from a detector, storage closes its incidents."""


class StorageRunner(Runner):
    """What the service and a replay have in common."""

    def __init__(self, links: Links, settings: Settings, database: Database) -> None:
        self._links, self._settings, self._database = links, settings, database
        self._reports = links.bind(zmq.ROUTER, settings.bus.storage, rcvhwm=4, linger=200)
        self._intake = Intake(database)
        self._first_seq = head(database)
        self._publisher: Publisher | None = None
        self._eve_log = self._open_eve_log()
        self._behind = False

    def step(self) -> bool:
        sockets = [self._reports, *([self._publisher.history] if self._publisher else [])]
        ready = self.readable(sockets, 0 if self._behind else 0.5)
        self._behind = False
        if self._reports in ready:
            self._take_report()
        self._pass_on()
        if self._publisher and self._publisher.history in ready:
            with self._guard("answer subscribers"):
                self._publisher.answer()
        return True

    def finish(self) -> None:
        self._pass_on()
        while self._behind and not self.hurry:
            self._behind = False
            self._pass_on()

    def _take_report(self) -> None:
        *envelope, body = self._reports.recv_multipart()
        try:
            report = msgpack.decode(body, type=Report)
        except (ValueError, RecursionError) as error:
            self._intake.reject(error)
            return
        with self._guard("store alerts" if report.items else "store health"):
            self._commit(report)
            briefing = brief(self._database, report.check_in, time.time()) if report.check_in else None
            receipt = Receipt(report.number, tuple(list_rules(self._database).values()), briefing)
            self._reports.send_multipart([*envelope, msgpack.encode(receipt)])

    def _commit(self, report: Report) -> None:
        self._intake.commit(report, time.time())

    def _pass_on(self) -> None:
        for task, follower in (("publish", self._publisher), ("write the EVE file", self._eve_log)):
            if follower:
                with self._guard(task):
                    self._behind |= follower.catch_up()

    def _open_eve_log(self) -> EveLog | None:
        storage = self._settings.storage
        return EveLog(self._database, Path(storage.eve_log), storage.eve_log_megabytes) if storage.eve_log else None

    @contextmanager
    def _guard(self, task: str) -> Iterator[None]:
        yield


class ServiceStorage(StorageRunner):
    """It outlasts a full disk or a locked database: it sends no receipt, so the detector keeps the alerts."""

    def __init__(self, links: Links, settings: Settings, database: Database) -> None:
        super().__init__(links, settings, database)
        self._publisher = Publisher(links, settings.bus.publish, database, self._first_seq)
        self._started = self._next_upkeep = time.monotonic()
        self.failing: set[str] = set()
        self.heard: dict[str, tuple[Health, float]] = {}
        """Each sensor's health and when it came, which metrics need most when the database cannot take it."""
        database.execute("PRAGMA busy_timeout = 250")

    @property
    def rejected(self) -> int:
        return self._intake.rejected

    def step(self) -> bool:
        super().step()
        if time.monotonic() >= self._next_upkeep:
            self._next_upkeep = time.monotonic() + UPKEEP_SECONDS
            with self._guard("apply retention"):
                self._upkeep()
            with self._guard("empty the write-ahead log"):
                if os.path.getsize(os.path.realpath(self._settings.storage.database) + "-wal") > LONGEST_WAL_BYTES:
                    raise OSError("another program keeps a transaction open on the database; end it")
        return True

    def prepare(self, settings: Settings) -> Change:
        if settings.storage.eve_log:
            os.close(open_private(Path(settings.storage.eve_log), os.O_RDWR))
        old, new = self._settings.storage, settings.storage
        if (new.database, new.metrics) != (old.database, old.metrics):
            log.warning("storage.database and storage.metrics change only at a restart")
        settings = replace(settings, storage=replace(new, database=old.database, metrics=old.metrics))

        def change() -> None:
            self._settings = settings
            with self._guard("open the EVE file"):
                self._eve_log = self._open_eve_log()

        return change

    def _commit(self, report: Report) -> None:
        if report.health and self._publisher:
            self._publisher.publish_stats(stats_event(report.health, time.time()))
            self.heard[report.health.sensor] = report.health, time.time()
        super()._commit(report)

    def _upkeep(self) -> None:
        now = time.time()
        if prune(self._database, self._settings.storage, now):
            self._next_upkeep, self._behind = 0, True
        if time.monotonic() - self._started > ABANDONED_SECONDS:
            for sensor in list_sensors(self._database, now):
                if sensor.age > ABANDONED_SECONDS:
                    with transaction(self._database):
                        close_orphans(self._database, sensor.health.sensor, None, now)

    @contextmanager
    def _guard(self, task: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if task not in self.failing:
                cause = explain(error, self._settings.storage.database) if isinstance(error, sqlite3.Error) else error
                log.error("will keep trying to %s: %s", task, cause)
            self.failing.add(task)
        else:
            if task in self.failing:
                log.info("Able to %s again.", task)
            self.failing.discard(task)


class ReplayStorage(StorageRunner):
    """It shows each alert once it is stored. If another Weir has the PUB socket, that one publishes for both."""

    def __init__(self, links: Links, settings: Settings, database: Database, show: Callable[[Alert], None]) -> None:
        super().__init__(links, settings, database)
        self._show = show
        database.execute("PRAGMA synchronous = NORMAL")  # a replay can be run again after a power cut
        self._try_to_publish()

    def finish(self) -> None:
        super().finish()
        if not self._publisher:
            endpoint = self._settings.bus.publish
            log.info("%s is taken: its subscribers get these alerts only if its owner uses this database.", endpoint)

    def _pass_on(self) -> None:
        if not self._publisher:
            self._try_to_publish()
        super()._pass_on()

    def _try_to_publish(self) -> None:
        with suppress(EndpointBusy):
            self._publisher = Publisher(self._links, self._settings.bus.publish, self._database, self._first_seq)

    def _commit(self, report: Report) -> None:
        for alert, is_news in self._intake.commit(report, time.time()):
            if self._publisher and not is_news and alert.incident.state == "closed":
                # Stored by an earlier replay. Today's subscribers get it too, under the numbers that it had then.
                self._publisher.publish([e for e in events_of(self._database, alert.id) if e.seq <= self._first_seq])
            self._show(alert)
