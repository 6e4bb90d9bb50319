"""`weir site show|retrain|baseline|forget|rollback`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from msgspec import json

from config.errors import WeirError
from config.settings import Settings
from console import options, teaching
from console.alert_text import plural, span
from console.progress import progress_bar
from console.terminal import clock, printable, table
from detector.models.scorers import Array
from detector.site.baseline import Baseline
from detector.site.versions import Version, read_site
from storage.database import open_database


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(action=_show)
    actions = parser.add_subparsers(metavar="ACTION", title="actions")
    actions.add_parser("show", help="show versions, lessons and the baseline (the default)")

    retrain = actions.add_parser("retrain", help="learn from marked alerts, and promote the model if it costs less")
    retrain.set_defaults(action=_retrain)
    retrain.add_argument("--dry-run", action="store_true", help="only show old against new")

    baseline = actions.add_parser("baseline", help="learn ordinary traffic, and from then on raise anomalies")
    baseline.set_defaults(action=_baseline)
    baseline.add_argument("captures", nargs="*", metavar="CAPTURE", help="a pcap or pcapng file, a folder, or -")
    baseline.add_argument(
        "--for", dest="seconds", type=options.duration, metavar="TIME", help="or from live traffic, as 24h"
    )
    baseline.add_argument("--cancel", action="store_true", help="stop learning from live traffic")

    forget = actions.add_parser("forget", help="drop one lesson, or the baseline")
    forget.set_defaults(action=_forget)
    forget.add_argument("what", metavar="ALERT|baseline")

    rollback = actions.add_parser("rollback", help="go back to the version before, or to any that is kept")
    rollback.set_defaults(action=_roll_back)
    rollback.add_argument("version", nargs="?", type=options.whole_number, help="0 is the bundled model")

    for level in (parser, *actions.choices.values()):
        options.add_database(level)
        options.add_json(level, nested=level is not parser)


def run(arguments: Namespace, settings: Settings) -> None:
    result, text = arguments.action(arguments, settings)
    print(json.encode(result).decode() if arguments.json else "\n".join(map(printable, text.split("\n"))))


Answer = tuple[object, str]
"""For --json, and for a person."""


def _show(arguments: Namespace, settings: Settings) -> Answer:
    site = read_site(settings.detector.site)
    versions = (
        (f"{each.number}{'*' * (each is site.current)}", clock(each.made) if each.made else "-", each.change)
        for each in reversed(site.versions)
    )
    lessons = [
        (lesson.alert, teaching.effect(lesson), teaching.scope(lesson), teaching.sizes(lesson))
        for lesson in site.current.lessons
    ]
    parts = (
        f"{teaching.in_force(site.current)} The site file is {settings.detector.site}",
        site.assignment and teaching.progress(site.assignment),
        table(("VERSION", "MADE (UTC)", "CHANGE"), versions),
        lessons and table(("ALERT", "LESSON", "TRAFFIC", "SIZE"), lessons),
        site.current.baseline and _describe(site.current.baseline),
    )
    return teaching.site_json(site), "\n\n".join(part for part in parts if part)


def _retrain(arguments: Namespace, settings: Settings) -> Answer:
    with open_database(settings.storage.database) as database:
        result = teaching.retrain(database, settings, arguments.dry_run)
    comparison = result.comparison
    rows: list[tuple[object, ...]] = [(line.name, line.cases, line.old, line.new) for line in comparison.lines]
    rows.append(("Cost of mistakes", "", f"{comparison.old_cost:g}", f"{comparison.new_cost:g}"))
    lines = [
        table(("", "CASES", "OLD RAISES", "NEW RAISES"), rows) + "\n",
        *(f"Alert {alert} was not learned: {why}." for alert, why in comparison.unlearned.items()),
        teaching.verdict(result) + (" `weir site rollback` undoes that." if result.promoted else ""),
    ]
    return result, "\n".join(lines)


def _baseline(arguments: Namespace, settings: Settings) -> Answer:
    if [bool(arguments.captures), arguments.seconds is not None, arguments.cancel].count(True) != 1:
        raise WeirError("give one of these: captures, --for TIME (such as 24h), or --cancel")
    if not arguments.captures:
        said = (
            teaching.cancel_study(settings) if arguments.cancel else teaching.assign_study(settings, arguments.seconds)
        )
        return {"message": said}, said
    version = teaching.learn_baseline(settings, _records(arguments.captures, settings))
    assert version.baseline
    return version, f"{_describe(version.baseline)}\n\n{teaching.in_force(version)}"


def _forget(arguments: Namespace, settings: Settings) -> Answer:
    return _now_in_force(teaching.forget(settings, arguments.what))


def _roll_back(arguments: Namespace, settings: Settings) -> Answer:
    return _now_in_force(teaching.roll_back(settings, arguments.version))


def _now_in_force(version: Version) -> Answer:
    return version, teaching.in_force(version)


def _describe(baseline: Baseline) -> str:
    rows = ((each.feature, f"{each.peak:,.0f}", f"{each.limit:,.0f}") for each in teaching.readings(baseline))
    origin = f"The baseline is from {plural(baseline.connections, 'ordinary connection')} in {span(baseline.seconds)}."
    return f"{origin}\n\n{table(('FEATURE', 'HIGHEST SEEN', 'ANOMALY ABOVE'), rows)}"


def _records(paths: list[str], settings: Settings) -> Iterator[Array]:
    from sensor.capture.files import CaptureFiles
    from sensor.stage import Sensor

    files, sensor = CaptureFiles(paths, settings.sensor), Sensor(settings.sensor)
    with progress_bar(files.progress) as tick:
        for block in files:
            yield from sensor.process(block)
            tick()
    yield from sensor.finish()
