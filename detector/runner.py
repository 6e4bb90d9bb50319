"""The detector on the bus: batches of records in, incidents out until storage has them."""

import logging
import os
import time
from pathlib import Path

import numpy as np
import zmq
from msgspec import msgpack
from msgspec.structs import replace

from bus.incident import Incident
from bus.links import Links
from bus.loop import Change, Runner
from bus.messages import BatchHeader, Finding
from bus.outbox import Outbox
from bus.vitals import Vitals
from config.detector import DEFAULT_MODEL, Suppression
from config.settings import Settings
from detector.models import Model
from detector.site.following import Follower
from detector.site.model import model_in_force, taught
from detector.stage import Detector
from sensor.connections.clock import END_OF_TIME
from sensor.evidence.collector import Collector
from sensor.evidence.sampling import Sample
from sensor.jit import Array
from sensor.record import FEATURES, RECORD, ConnState, feature_matrix
from sensor.runner import LAYOUT, SOCKET_QUEUE

log = logging.getLogger("weir")

HEALTH_SECONDS = 2
_ROW = np.dtype((np.record, RECORD))
_CEILINGS = np.array([len(feature.categories) or np.inf for feature in FEATURES], np.float32)


def with_rules(settings: Settings, rules: tuple[Suppression, ...]) -> Settings:
    """The configuration's suppression rules, followed by the database's."""
    return replace(settings, detector=replace(settings.detector, suppress=settings.detector.suppress + rules))


def decode_batch(header_bytes: bytes, payload: memoryview) -> tuple[BatchHeader, Array]:
    header = msgpack.decode(header_bytes, type=BatchHeader)
    if header.layout != LAYOUT:
        raise ValueError("its records have other fields")
    if header.sampled:
        return header, np.frombuffer(payload, np.uint8)
    return header, np.require(np.frombuffer(payload, _ROW), requirements=["ALIGNED", "WRITEABLE"])


def check_records(records: Array) -> None:
    """The sensor reads hostile bytes, so what it sends from another process must not be able to stop the detector."""
    features = feature_matrix(records)
    timely = all(((records[n] >= 0) & (records[n] <= END_OF_TIME)).all() for n in ("time", "began", "start", "end"))
    if not (
        timely and ((features >= 0) & (features < _CEILINGS)).all() and (records["conn_state"] < len(ConnState)).all()
    ):
        raise ValueError("a record has an impossible value")


class DetectorRunner(Runner):
    """For replay: it waits for storage."""

    replayed = True

    def __init__(self, links: Links, settings: Settings, outbox: Outbox | None = None) -> None:
        self._batches = links.bind(zmq.PULL, settings.bus.records, rcvhwm=SOCKET_QUEUE)
        self._outbox = Outbox(links, settings.bus.storage, patience=float("inf")) if outbox is None else outbox
        self._settings, self._model = settings, model_in_force(settings.detector)
        self._detector = Detector(self._model, settings)
        self._evidence = Collector(settings.evidence)
        self._rules: tuple[Suppression, ...] = ()
        self._run = os.urandom(8).hex()
        self._rejected = 0

    def step(self) -> bool:
        self._outbox.pump()
        if self._must_wait():
            self._outbox.wait()
        elif self._batches in self.readable([self._batches, self._outbox.socket], 0.5):
            self._take_batch()
        return True

    def finish(self) -> None:
        while not self.hurry and (self._must_wait() or self._batches.poll(0)):
            self.step()
        self._report(self._detector.finish())
        while not self._outbox.flush(0.5) and self.replayed and not self.hurry:
            pass

    def counters(self) -> dict[str, int]:
        own = {"alerts_shed": self._outbox.shed, "queued_alerts": len(self._outbox), "batches_rejected": self._rejected}
        return self._detector.counters() | own

    def _must_wait(self) -> bool:
        return self._outbox.rules is None or self._outbox.half_full

    def _take_batch(self) -> BatchHeader | None:
        frames = self._batches.recv_multipart(copy=False)
        try:
            header, records = decode_batch(frames[0].bytes, frames[-1].buffer)
            if header.sampled:
                self._evidence.add(Sample(header.sampled, records))
                return None
            if len(records) and not self._settings.bus.records.startswith("inproc:"):
                check_records(records)
        except (ValueError, RecursionError) as error:
            self._rejected += 1
            if self._rejected == 1:
                log.warning("ignored a batch (%s); restart the sensor and the detector on one version of Weir", error)
            return None
        if self._outbox.rules not in (None, self._rules):
            self._rules = self._outbox.rules or ()
            self._configure(self._model, self._settings)
        self._detect(records, header.time)
        return header

    def _detect(self, records: Array, now: int) -> None:
        self._report(self._detector.process(records, now))

    def _configure(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._detector.reconfigure(model, with_rules(settings, self._rules))

    def _report(self, incidents: list[Incident]) -> None:
        has_room = self.replayed or not self._outbox.half_full  # while storage is away, alerts come before evidence
        revisions = zip(incidents, self._evidence.collect(incidents), strict=True)
        self._outbox.add(Finding(one, self._run, self.replayed, packets * has_room) for one, packets in revisions)


class LiveDetectorRunner(DetectorRunner):
    """It goes on while storage is away, keeping alerts in a spool beside the database, and reports health."""

    replayed = False

    def __init__(self, links: Links, settings: Settings) -> None:
        spool = Path(settings.storage.database + ".spool")
        super().__init__(links, settings, Outbox(links, settings.bus.storage, settings.bus.queue_megabytes, spool))
        _warm_up(self._model, settings)
        self._evidence.warm_up()
        log.info("Detecting with the model %s.", self._model.name)
        self._started = self._next_health = time.monotonic()
        self._vitals = Vitals(settings.name, self._run, self._started)
        self._follower = Follower(settings.detector.site)

    def step(self) -> bool:
        if time.monotonic() >= self._next_health:
            self._follow_site()
            self._report_health()
        return super().step()

    def finish(self) -> None:
        super().finish()
        self._follower.close()

    def prepare(self, settings: Settings) -> Change:
        model, settings = model_in_force(settings.detector), replace(settings, name=self._settings.name)
        _warm_up(model, settings)
        return lambda: self._configure(model, settings)

    def _follow_site(self) -> None:
        if self._settings.detector.model != DEFAULT_MODEL:
            return
        if self._follower.path != self._settings.detector.site:
            self._follower.close()
            self._follower = Follower(self._settings.detector.site)
        if (version := self._follower.look(time.monotonic())) is not None:
            model = taught(version)
            if model.name != self._model.name:
                log.info("Detecting with the model %s.", model.name)
            self._configure(model, self._settings)

    def _detect(self, records: Array, now: int) -> None:
        super()._detect(records, now)
        if self._settings.detector.model == DEFAULT_MODEL:
            self._follower.add(records)

    def _report_health(self) -> None:
        now = time.monotonic()
        self._next_health = now + HEALTH_SECONDS
        self._outbox.set_health(self._vitals.health(self._model.name, self.counters(), now))

    def _report(self, incidents: list[Incident]) -> None:
        super()._report(incidents)
        if incidents and self._vitals.drops_unreported:  # the responder must know of loss before it acts
            self._report_health()

    def _must_wait(self) -> bool:
        """Only at the start, and briefly: for the database's suppression rules."""
        return self._outbox.rules is None and time.monotonic() - self._started < 1

    def _take_batch(self) -> BatchHeader | None:
        if header := super()._take_batch():
            if not self._vitals.is_hearing(time.monotonic()):  # so that `weir status` is right just after a start
                self._next_health = 0
            self._vitals.hear(header.counters, time.monotonic())
        return header


def _warm_up(model: Model, settings: Settings) -> None:
    """Compile what the model needs now, not while records wait."""
    Detector(model, settings).process(np.zeros(2, _ROW), 0)
