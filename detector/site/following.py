"""A running detector's part: it notices a new version in the site file, and learns a baseline when asked to."""

import logging
import os
from contextlib import suppress

from msgspec.structs import replace

from config.errors import WeirError
from detector.models.scorers import Array
from detector.site.baseline import MIN_CONNECTIONS, Study
from detector.site.model import SiteModel, student
from detector.site.versions import Assignment, Version, editing, read_site

log = logging.getLogger("weir")

SAVE_SECONDS = 10


class Follower:
    """Times are seconds on any steady clock."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._stamp: tuple[int, ...] | None = None
        self._version: Version | None = None
        self._assignment: Assignment | None = None
        self._work: tuple[SiteModel, Study] | None = None
        self._next_save = 0.0

    def add(self, records: Array) -> None:
        if self._work and len(records):
            model, study = self._work
            model.teach(study, records)

    def look(self, now: float) -> Version | None:
        """The version in force, if it is another than at the last look. A bad file changes nothing."""
        try:
            if self._is_done() or now >= self._next_save:
                self._next_save = now + SAVE_SECONDS
                self._save()
            return self._read()
        except (WeirError, OSError) as error:
            log.error("keeping the model in force: %s", error)
            return None

    def close(self) -> None:
        self._next_save = 0
        self.look(0)

    def _save(self) -> None:
        """Write down how far the study has come, so that it outlives a restart; or promote its result."""
        if not (self._work and self._assignment):
            return
        baseline = self._work[1].baseline()
        with editing(self.path) as site:
            if site.assignment and site.assignment.asked == self._assignment.asked:
                site.assignment = None if self._is_done() else replace(site.assignment, so_far=baseline)
                if site.assignment is None:
                    site.promote("A baseline from live traffic", baseline=baseline)

    def _is_done(self) -> bool:
        if not (self._work and self._assignment):
            return False
        baseline = self._work[1].baseline()
        return baseline.seconds >= self._assignment.seconds and baseline.connections >= MIN_CONNECTIONS

    def _read(self) -> Version | None:
        stamp, self._stamp = self._stamp, ()
        with suppress(FileNotFoundError):
            status = os.stat(self.path)
            self._stamp = status.st_ino, status.st_mtime_ns
        if stamp == self._stamp:
            return None
        site = read_site(self.path)
        if site.assignment is None:
            self._work = None
        elif self._assignment is None or site.assignment.asked != self._assignment.asked:
            log.info("Learning a baseline from live traffic.")
            self._work = student(site.current), Study(site.assignment.so_far)
        is_new = site.current != self._version
        self._version, self._assignment = site.current, site.assignment
        return site.current if is_new else None
