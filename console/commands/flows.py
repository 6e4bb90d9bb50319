"""`weir flows`"""

import sys
import time
from argparse import ArgumentParser, Namespace

from config.settings import Settings
from console import options
from console.progress import progress_bar
from console.summary import summarise


def add_arguments(parser: ArgumentParser) -> None:
    options.add_captures(parser)
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("json", "csv", "kdd"),
        default="json",
        help="json (the default) and csv have addresses and every feature; kdd has NSL-KDD's 41 columns",
    )
    parser.add_argument("--interim", action="store_true", help="also print the records of connections still open")
    options.add_filter(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    started = time.monotonic()
    from sensor.capture.files import CaptureFiles
    from sensor.export.formats import Exporter
    from sensor.runner import all_counters
    from sensor.stage import Sensor

    files, sensor = CaptureFiles(arguments.captures, settings.sensor), Sensor(settings.sensor, export=True)
    exporter, output = Exporter(arguments.format, arguments.interim), sys.stdout.buffer
    output.write(exporter.header)
    with progress_bar(files.progress) as tick:
        for block in files:
            output.writelines(map(exporter.lines, sensor.process(block)))
            output.flush()  # the capture may be a live pipe
            tick()
    output.writelines(map(exporter.lines, sensor.finish()))
    output.flush()
    summarise(all_counters(files, sensor), time.monotonic() - started)
