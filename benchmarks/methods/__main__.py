"""Train and score every published method, time them, and write the results page."""

import logging
import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.methods.page import write_page
from benchmarks.methods.speed import measure_speed
from benchmarks.methods.trials import Trials

PAGE = Path(__file__).parents[2] / "docs" / "methods.md"


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.methods", description=__doc__)
    data = os.environ.get("WEIR_DATA")
    meaning = "a folder with kdd/, from `weir download`, and ordinary captures in captures/normal/; default $WEIR_DATA"
    parser.add_argument("--data", type=Path, default=data, required=not data, help=meaning)
    parser.add_argument("--keep", type=Path, help="keep finished trials here, and reuse those that are there")
    parser.add_argument("--output", type=Path, default=PAGE)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("weir").setLevel(logging.INFO)
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        trials = Trials(arguments.data / "kdd", arguments.keep or Path(scratch))
        write_page(arguments.output, trials, lambda: measure_speed(trials, arguments.data / "captures" / "normal"))


main()
