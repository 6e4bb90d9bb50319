"""Teaching the default model about this site, on the command line and on the page."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import to_builtins

from config.detector import DEFAULT_MODEL
from config.errors import WeirError
from config.settings import Settings
from console.alert_text import plural, span
from detector.kinds import KINDS
from detector.models import load_model
from detector.models.scorers import Array
from detector.site import gauges, retraining
from detector.site.baseline import MIN_CONNECTIONS, Baseline, Study
from detector.site.known import read_known
from detector.site.lessons import Lesson
from detector.site.model import student
from detector.site.versions import Assignment, Retraining, Site, Version, editing, read_site
from sensor.record import FEATURES
from storage.alerts import AlertFilter, list_alerts
from storage.database import Database

ALERTS_READ = 2000
"""The newest, of each mark."""
LONGEST_STUDY = 30 * 86400
SIZES_SHOWN = 3


class Reading(NamedTuple):
    feature: str
    meaning: str
    peak: float
    limit: float


def retrain(database: Database, settings: Settings, dry_run: bool = False) -> Retraining:
    """Learn from the marks, and promote the result if it costs less than the version in force."""
    path = _site_file(settings)
    old = read_site(path).current
    stored = [
        retraining.Stored(alert.id, alert.incident, alert.mark)
        for mark in ("true", "false", "none")
        for alert in list_alerts(database, AlertFilter(mark=mark), limit=ALERTS_READ)
    ]
    if all(each.mark is None for each in stored):
        raise WeirError("no alert is marked; judge some first, in the inbox or with `weir alerts mark ID false`")
    lessons, comparison = retraining.retrain(load_model(DEFAULT_MODEL), settings, old, stored, read_known())
    if dry_run:
        return Retraining(time.time(), old.number, comparison)
    with editing(path) as site:
        if site.current != old:
            raise WeirError("another version came into force meanwhile; retrain again")
        change = f"Retrained with {plural(sum(each.mark is not None for each in stored), 'mark')}"
        promoted = site.promote(change, lessons=lessons).number if comparison.is_better else None
        site.last_retraining = Retraining(time.time(), old.number, comparison, promoted)
        return site.last_retraining


def learn_baseline(settings: Settings, batches: Iterable[Array]) -> Version:
    path = _site_file(settings)
    model, study = student(read_site(path).current), Study(Baseline())
    for records in batches:
        model.teach(study, records)
    if (baseline := study.baseline()).connections < MIN_CONNECTIONS:
        found = plural(baseline.connections, "ordinary connection")
        raise WeirError(f"that is only {found}, and a baseline needs {MIN_CONNECTIONS}; give a longer capture")
    with editing(path) as site:
        return site.promote("A baseline from captures", baseline=baseline)


def assign_study(settings: Settings, seconds: float) -> str:
    if not 1 <= seconds <= LONGEST_STUDY:
        raise WeirError(f"a baseline is learned from 1 second to {LONGEST_STUDY // 86400} days of traffic")
    with editing(_site_file(settings)) as site:
        if site.assignment:
            raise WeirError("a baseline is being learned already; wait for it, or cancel it")
        site.assignment = Assignment(time.time(), seconds)
    return f"The detector will learn a baseline from its next {span(seconds)} of traffic, and then put it in force."


def cancel_study(settings: Settings) -> str:
    with editing(settings.detector.site) as site:
        if not site.assignment:
            raise WeirError("no baseline is being learned")
        site.assignment = None
    return "No longer learning a baseline."


def forget(settings: Settings, what: str) -> Version:
    """The baseline, or the lesson of an alert."""
    what = what.strip().lower().removeprefix("#")
    with editing(settings.detector.site) as site:
        if what == "baseline" and site.current.baseline:
            return site.promote("Forgot the baseline", baseline=None)
        lessons = tuple(lesson for lesson in site.current.lessons if str(lesson.alert) != what)
        if lessons == site.current.lessons:
            raise WeirError(f"there is no {what[:40]!r} to forget; name a lesson's alert, or a baseline in force")
        return site.promote(f"Forgot the lesson of alert {what}", lessons=lessons)


def roll_back(settings: Settings, number: int | None) -> Version:
    with editing(settings.detector.site) as site:
        return site.roll_back(number)


def _site_file(settings: Settings) -> str:
    if settings.detector.model != DEFAULT_MODEL:
        raise WeirError(f"only {DEFAULT_MODEL} learns a site, and detector.model is {settings.detector.model}")
    return settings.detector.site


def site_json(site: Site) -> dict[str, Any]:
    versions = [
        {name: getattr(each, name) for name in ("number", "parent", "made", "change")} for each in site.versions
    ]
    current = {"lessons": site.current.lessons, "baseline": site.current.baseline}
    return dict(to_builtins(site)) | to_builtins(current) | {"versions": versions}


def in_force(version: Version) -> str:
    return f"Version {version.number} is in force, with {contents(version)}."


def contents(version: Version) -> str:
    return f"{plural(len(version.lessons), 'lesson')} and {'a' if version.baseline else 'no'} baseline"


def verdict(result: Retraining) -> str:
    comparison = result.comparison
    if not comparison.is_better:
        return f"The new model costs no less, so version {result.old} stays."
    saving = f"The new model costs {comparison.new_cost:g} in place of {comparison.old_cost:g}"
    return f"{saving}, and {f'was promoted as version {result.promoted}' if result.promoted else 'would be promoted'}."


def progress(assignment: Assignment) -> str:
    so_far = assignment.so_far
    if not so_far.connections:
        return f"Waiting for a running detector, to learn from {span(assignment.seconds)} of traffic."
    done = f"{span(so_far.seconds)} of {span(assignment.seconds)}"
    return f"Learning a baseline: {done}, with {plural(so_far.connections, 'connection')}."


def effect(lesson: Lesson) -> str:
    names = ", ".join(KINDS[kind].signature for kind in lesson.kinds)
    return f"{'silences' if lesson.harmless else 'raises'} {names}"


def scope(lesson: Lesson) -> str:
    service = "/".join(str(part) for part in (lesson.protocol, lesson.port) if part is not None)
    return f"from {lesson.src or 'any host'} to {lesson.dest or 'any host'}" + (f", {service}" if service else "")


def sizes(lesson: Lesson) -> str:
    """Those that are most out of the ordinary, each over its shortest span."""
    slack = dict(zip(gauges.NAMES, gauges.SLACK, strict=True))
    shortest = {name.rpartition("_")[0]: name for name in reversed(gauges.NAMES) if name in lesson.sizes}
    names = sorted(shortest.values(), key=lambda name: -lesson.sizes[name] / slack[name])
    sign = "≤" if lesson.harmless else "≥"
    return ", ".join(f"{name} {sign} {lesson.sizes[name]:,.0f}" for name in names[:SIZES_SHOWN])


def readings(baseline: Baseline) -> list[Reading]:
    phrases = (FEATURES[column].phrase.format("N", dest="one host") for column in gauges.COLUMNS)
    peaks = (baseline.peaks.get(name, 0) for name in gauges.NAMES)
    return list(map(Reading, gauges.NAMES, phrases, peaks, baseline.limits() // 1))
