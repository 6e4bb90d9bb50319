"""From marked incidents to lessons. One is kept only if it puts its own incident right, and no other case wrong."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bus.incident import Incident
from config.settings import Settings
from detector.kinds import KINDS
from detector.models import Model
from detector.models.scorers import Array
from detector.site import gauges
from detector.site.bench import Bench, Case
from detector.site.known import Known
from detector.site.lessons import Lesson, attack_lesson, harmless_lesson
from detector.site.model import ANOMALIES, SiteModel
from detector.site.rows import Rows
from detector.site.versions import MAX_LESSONS, Comparison, Line, Version


class Stored(NamedTuple):
    alert: int
    incident: Incident
    mark: bool | None


def retrain(
    base: Model, settings: Settings, old: Version, stored: Sequence[Stored], known: Sequence[Known]
) -> tuple[tuple[Lesson, ...], Comparison]:
    """The old lessons that still hold, and new ones. If there is not room for all, the first incidents have it."""
    course = _Course(base, settings, old, [each for each in stored if _is_usable(each.incident)], known)
    for lesson in old.lessons:
        course.adopt(lesson)
    for mark in (True, False):
        for case, each in enumerate(course.stored):
            if each.mark is mark and course.wrong[case]:
                course.learn(case)
    return course.new.lessons, course.compare()


def _is_usable(incident: Incident) -> bool:
    return bool(incident.examples) and incident.kind in KINDS


class _Course:
    """Arrays in here have an entry for each stored incident, and then one for each known capture."""

    def __init__(
        self, base: Model, settings: Settings, old: Version, stored: Sequence[Stored], known: Sequence[Known]
    ) -> None:
        self.stored, self._old, self.new = stored, old, replace(old, lessons=())
        self._cases = [_stored_case(each) for each in stored]
        self._site = Bench(base, settings, self._cases, from_site=True)
        self._lab = Bench(base, settings, [_known_case(each) for each in known], from_site=False)
        self._sizes_of, self._known_kinds = SiteModel.over(base, old).sizes_of, {each.label for each in known}
        self._is_attack = np.r_[self._site.is_attack, self._lab.is_attack]
        self._counts = np.array([each.mark is not None for each in stored] + [True] * len(known))
        self._unlearned: dict[int, str] = {}
        self._overruled: list[int] = []
        self.wrong = self._wrong(self.new)

    def adopt(self, lesson: Lesson, case: int | None = None) -> list[int]:
        """Keep a lesson, or return why not: the cases that it would put wrong, and its own if that stays wrong."""
        trial = replace(self.new, lessons=(*self.new.lessons, lesson))
        wrong = self._wrong(trial)
        faults = np.flatnonzero(wrong & (~self.wrong | (np.arange(len(wrong)) == case))).tolist()
        if not faults:
            self.new, self.wrong = trial, wrong
        return faults

    def learn(self, case: int) -> None:
        if len(self.new.lessons) == MAX_LESSONS:
            self._unlearned[case] = f"there are {MAX_LESSONS} lessons already"
            return
        harmed: list[int] = []
        for lesson in self._candidates(case):
            if not (faults := self.adopt(lesson, case)):
                return
            harmed = [fault for fault in faults if fault != case]
        mark = self.stored[case].mark
        if not harmed:
            self._unlearned[case] = "nothing in its connections sets it apart"
        elif harmed[0] >= len(self.stored):
            self._unlearned[case] = f"it is too like known {'ordinary traffic' if mark else 'attacks'}"
        else:
            rival = self.stored[harmed[0]]
            self._unlearned[case] = f"it is too like alert {rival.alert}, which is marked {str(rival.mark).lower()}"
            self._overruled += [case] * (not mark)

    def compare(self) -> Comparison:
        old, new = self._raised(self._old), self._raised(self.new)
        stakes = np.r_[self._site.stakes, self._lab.stakes] * self._counts
        stakes[self._overruled] = 0  # where marks contradict each other, the attack counts
        sorts = {False: "Alerts marked false", True: "Alerts marked true", None: "Alerts not judged"}
        names = [sorts[each.mark] for each in self.stored]
        names += ["Known attacks" if is_attack else "Known ordinary traffic" for is_attack in self._lab.is_attack]
        members = {
            name: np.array(names) == name for name in (*sorts.values(), "Known attacks", "Known ordinary traffic")
        }
        lines = [Line(name, *(int((own & which).sum()) for which in (own, old, new))) for name, own in members.items()]
        unlearned = {self.stored[case].alert: why for case, why in self._unlearned.items() if self.wrong[case]}
        old_cost, new_cost = (float(stakes @ (raised != self._is_attack)) for raised in (old, new))
        return Comparison(lines, old_cost, new_cost, unlearned)

    def _candidates(self, case: int) -> Iterator[Lesson]:
        """For any hosts, if known traffic can speak against that; then for the incident's own."""
        (alert, incident, mark), rows = self.stored[case], self._cases[case].rows
        if mark:
            lesson = attack_lesson(alert, incident, rows)
        else:
            kinds = (incident.kind,) if incident.kind in ANOMALIES else self._site.suspected_of(case) or ANOMALIES[:1]
            columns = np.unique(
                np.concatenate([gauges.COLUMNS, *(self._sizes_of.get(k, gauges.COLUMNS) for k in kinds)])
            )
            lesson = harmless_lesson(alert, incident, rows, kinds, columns)
        if lesson and (mark or set(lesson.kinds) <= self._known_kinds):
            yield replace(lesson, src=None, dest=None)
        if lesson and (lesson.src or lesson.dest):
            yield lesson

    def _raised(self, version: Version) -> Array:
        return np.r_[self._site.raised(version), self._lab.raised(version)]

    def _wrong(self, version: Version) -> Array:
        return self._counts & (self._raised(version) != self._is_attack)


def _stored_case(stored: Stored) -> Case:
    incident = stored.incident
    weight = max(1, incident.connections / len(incident.examples))
    return Case(Rows.of_incident(incident), weight, incident.kind, bool(stored.mark))


def _known_case(known: Known) -> Case:
    is_attack = known.label != "normal"
    return Case(Rows.of_strangers(known.X), known.weight, known.label if is_attack else "anomaly", is_attack)
