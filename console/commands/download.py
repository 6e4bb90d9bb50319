"""weir download: the public data sets that the published methods use."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from config.settings import Settings
from detector.datasets.download import DATA_SETS, download


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where to keep the files")
    parser.add_argument("--only", choices=DATA_SETS, help="fetch one data set; the default is both")
    parser.add_argument("--mirror", metavar="URL", help="a web folder that holds the files under their published names")


def run(arguments: Namespace, settings: Settings) -> None:
    for name in [arguments.only] if arguments.only else DATA_SETS:
        for file in DATA_SETS[name]:
            logging.getLogger("weir").info("Getting %s.", file.name)
            print(download(file, arguments.folder, arguments.mirror), flush=True)
