"""`weir check`"""

import contextlib
import json
import logging
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from config.errors import WeirError
from config.sensor import SensorSettings
from config.settings import Settings
from console.options import add_filter, add_interfaces, add_json, add_model
from console.terminal import table
from sensor.capture.span import Finding, judge_span

if TYPE_CHECKING:
    from sensor.runner import Capture

LONGEST_LISTEN = 3600


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captures", nargs="*", metavar="CAPTURE", help="judge captures from a span, not an interface")
    parser.add_argument("--seconds", type=float, default=10, help="how long to listen (10); 0 checks only the settings")
    add_interfaces(parser)
    add_filter(parser)
    add_model(parser)
    add_json(parser)


def run(arguments: Namespace, settings: Settings) -> int:
    if not 0 <= arguments.seconds <= LONGEST_LISTEN:
        raise WeirError(f"cannot listen for {arguments.seconds:g} s; give --seconds from 0 to {LONGEST_LISTEN}")
    findings = [_check_settings(settings)]
    if arguments.captures:
        from sensor.capture.files import CaptureFiles

        findings += _observe(CaptureFiles(arguments.captures, settings.sensor), settings.sensor)
    elif not settings.sensor.interfaces:
        findings.append(Finding("note", "interfaces", "none; name one with -i, or in [sensor] interfaces"))
    elif arguments.seconds:
        findings += _listen(settings.sensor, arguments.seconds)
    if arguments.json:
        print(*(json.dumps(finding._asdict()) for finding in findings), sep="\n")
    else:
        print(table(("VERDICT", "TOPIC", "FINDING"), findings))
    return int(any(finding.verdict == "problem" for finding in findings))


def _check_settings(settings: Settings) -> Finding:
    """Loading them has checked all but the model and the filter."""
    from detector.site.model import model_in_force

    model = model_in_force(settings.detector)
    if settings.sensor.filter.strip():
        from sensor.capture.live import check_filter

        check_filter(settings.sensor.filter)
    return Finding("ok", "settings", f"valid, with the model {model.name}")


def _listen(settings: SensorSettings, seconds: float) -> list[Finding]:
    from sensor.capture.live import LiveCapture
    from sensor.live_runner import warm_up

    LiveCapture(settings).close()  # Fail now, and not after a minute of compiling.
    warm_up(settings)
    with contextlib.closing(LiveCapture(settings)) as capture:
        logging.getLogger("weir").info("Listening on %s for %g s.", ", ".join(settings.interfaces), seconds)
        timer = threading.Timer(seconds, capture.stop)
        timer.daemon = True
        timer.start()
        return _observe(capture, settings)


def _observe(source: "Capture", settings: SensorSettings) -> list[Finding]:
    from sensor.runner import all_counters
    from sensor.stage import Sensor

    sensor = Sensor(settings)
    vlans: set[int] = set()
    for block in source:
        vlans.update(block.packets["vlan"].tolist())
        list(sensor.process(block))
    list(sensor.finish())
    return [*judge_span(all_counters(source, sensor)), *_vlans(vlans)]


def _vlans(vlans: set[int]) -> Iterable[Finding]:
    names = [str(vlan or "untagged") for vlan in sorted(vlans)]
    if names:
        yield Finding("ok", "vlans", ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else ""))
