"""`weir replay`"""

import logging
import os
import signal
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter

from config.detector import DEFAULT_MODEL
from config.errors import WeirError
from config.settings import Settings
from console import alert_text, options
from console.alert_text import plural
from console.pipeline.replay import replay
from console.progress import erase_progress
from console.summary import summarise
from console.terminal import discard_output
from storage.eve import Alert

log = logging.getLogger("weir")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_captures(parser)
    add_replay_options(parser)
    options.add_filter(parser)
    parser.add_argument("--each", action="store_true", help="treat the files as unrelated, and replay them in parallel")
    parser.add_argument("--jobs", type=options.whole_number, metavar="N", help="with --each: how many at once")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="with --each: a Dask scheduler to run them on")


def add_replay_options(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_database(parser)
    options.add_publish(parser)
    options.add_json(parser)
    parser.add_argument("--speed", type=_speed, metavar="X", help="keep to X times the capture's own pace")


def run(arguments: Namespace, settings: Settings) -> int:
    started = time.monotonic()
    printer = _Printer(arguments.json, announce=bool(arguments.speed) or "-" in arguments.captures)
    if arguments.each:
        if arguments.speed or "-" in arguments.captures:
            raise WeirError("--each takes files, at full speed; leave out --speed and -")
        from console.pipeline.archive import replay_each

        outcome = replay_each(arguments.captures, settings, printer.show, arguments.jobs, arguments.scheduler)
    elif arguments.jobs or arguments.scheduler:
        raise WeirError("--jobs and --scheduler are for unrelated captures; add --each")
    else:
        outcome = replay(arguments.captures, settings, printer.show, arguments.speed)
    if outcome.stopped_by:
        log.warning("interrupted: this covers only what had been read")
    summarise(outcome.counters, time.monotonic() - started)
    _explain_silence(outcome.counters, settings)
    printer.conclude(settings.storage.database)
    return 128 + outcome.stopped_by if outcome.stopped_by else int(outcome.failures > 0)


def _explain_silence(counters: dict[str, int], settings: Settings) -> None:
    """Rules and lessons outlast the day on which they were made, and must not hide an attack unremarked."""
    from detector.site.versions import read_site  # not before storage listens: NumPy is slow to import

    if silenced := counters.get("records_suppressed"):
        log.info("Suppression rules silenced %s; see `weir suppress list`.", plural(silenced, "suspicious record"))
    if settings.detector.model == DEFAULT_MODEL and (lessons := read_site(settings.detector.site).current.lessons):
        log.info("Judged with %s from your marks; see `weir site`.", plural(len(lessons), "lesson"))


class _Printer:
    """Prints each incident once, when it has closed. A slow replay also announces it when it opens."""

    def __init__(self, as_json: bool, announce: bool) -> None:
        self._as_json, self._announce = as_json, announce
        self._open: set[int] = set()
        self._classes: Counter[str] = Counter()

    def show(self, alert: Alert) -> None:
        if alert.incident.state == "closed":
            self._open.discard(alert.id)
            self._classes[alert.incident.attack_class] += 1
            erase_progress()
            try:
                print(alert_text.json_line(alert) if self._as_json else alert_text.summary(alert) + "\n", flush=True)
            except BrokenPipeError:  # as under `| head`: stop in good order, so that no stored incident stays open
                discard_output()
                os.kill(os.getpid(), signal.SIGTERM)
        elif self._announce and alert.id not in self._open:
            self._open.add(alert.id)
            log.info("Began: %s", alert_text.headline(alert))

    def conclude(self, database: str) -> None:
        if not self._classes:
            log.info("No alerts.")
            return
        classes = ", ".join(f"{count:,} {name}" for name, count in self._classes.most_common())
        log.info("%s (%s), kept in %s", plural(self._classes.total(), "alert"), classes, database)


def _speed(text: str) -> float:
    try:
        if 0 < (speed := float(text.lower().removesuffix("x"))) <= 1e9:
            return speed
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is no speed; 1 is the capture's own pace, and 10 is ten times that")
