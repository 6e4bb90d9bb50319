"""Unrelated captures in parallel: each gets a sensor and a detector of its own, and all share one storage."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from queue import Empty, Queue
from threading import Thread
from typing import NamedTuple

from bus.incident import Incident
from bus.links import Links
from bus.loop import Runner, serve
from bus.messages import Finding
from bus.outbox import Outbox
from config.errors import WeirError
from config.settings import Settings
from console.pipeline.replay import Outcome, in_process
from console.progress import progress_bar
from detector.models import Model
from detector.parallel import run_jobs
from detector.runner import with_rules
from detector.site.model import model_in_force
from detector.stage import Detector
from sensor.capture.archive import find_captures
from sensor.capture.files import CaptureFiles
from sensor.evidence.collector import Collector
from sensor.jit import zeros
from sensor.record import RECORD
from sensor.runner import all_counters
from sensor.stage import Sensor
from storage.database import open_database
from storage.eve import Alert
from storage.rules import list_rules
from storage.runner import ReplayStorage

log = logging.getLogger("weir")


class Result(NamedTuple):
    findings: list[Finding]
    counters: dict[str, int]
    error: str = ""


def examine(model: Model, settings: Settings, path: str) -> Result:
    """One job. A file that cannot be read must not cost the rest of the archive, so its error is a result."""
    detector, evidence = Detector(model, settings), Collector(settings.evidence)
    sensor = Sensor(settings.sensor, keep=evidence.add if settings.evidence.packets else None)
    findings: list[Finding] = []

    def report(incidents: list[Incident]) -> None:
        for incident, packets in zip(incidents, evidence.collect(incidents), strict=True):
            findings.append(Finding(incident, "archive", replayed=True, packets=packets))

    try:
        files = CaptureFiles([path], settings.sensor)
        for block in files:
            for records in sensor.process(block):
                report(detector.process(records, int(records["time"][-1])))
            report(detector.process(zeros(0, RECORD), block.time))
    except WeirError as error:
        return Result([], {}, str(error))
    for records in sensor.finish():
        report(detector.process(records, int(records["time"][-1])))
    report(detector.finish())
    return Result(findings, all_counters(files, sensor) | detector.counters())


class _Collector(Runner):
    """Hands each job's incidents to storage, in the order of the files."""

    def __init__(self, outbox: Outbox, results: Iterator[Result]) -> None:
        self._outbox = outbox
        self._results: Queue[Result | BaseException | None] = Queue(maxsize=1)
        self.counters: Counter[str] = Counter()
        self.done = self.failures = 0
        Thread(target=self._fetch, args=(results,), daemon=True).start()  # waiting for a job cannot be interrupted

    def _fetch(self, results: Iterator[Result]) -> None:
        try:
            for result in chain(results, [None]):
                self._results.put(result)
        except BaseException as error:
            self._results.put(error)

    def step(self) -> bool:
        try:
            result = self._results.get(timeout=0.1)
        except Empty:
            return True
        if isinstance(result, BaseException):
            raise result
        if result is None:
            return False
        self.done += 1
        self.counters.update(result.counters)
        if result.error:
            self.failures += 1
            log.error("%s", result.error)
        self._outbox.add(result.findings)
        while not self._outbox.flush(0.5) and not self.hurry:
            pass
        return True

    def finish(self) -> None:
        """Every step has passed on all that it had."""


def replay_each(
    paths: list[str], settings: Settings, show: Callable[[Alert], None], workers: int | None, scheduler: str | None
) -> Outcome:
    files = [os.path.abspath(capture.path) for capture in find_captures(paths)]
    model, settings = model_in_force(settings.detector), in_process(settings)
    with open_database(settings.storage.database, create=True) as database, Links(settings.bus.keys) as links:
        storage = ReplayStorage(links, settings, database, show)
        job = partial(examine, model, with_rules(settings, tuple(list_rules(database).values())))
        outbox = Outbox(links, settings.bus.storage, megabytes=float("inf"), patience=float("inf"))
        collector = _Collector(outbox, run_jobs(job, files, workers, scheduler))
        with progress_bar(lambda: (collector.done, len(files)), "captures", 1) as tick:
            stopped_by = serve([collector, storage], tick=tick)
        return Outcome(collector.counters, stopped_by, collector.failures)
