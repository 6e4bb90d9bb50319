"""`weir config`"""

from argparse import ArgumentParser, Namespace

import msgspec

from config.reference import commented_file
from config.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--effective", action="store_true", help="print the settings in force instead, as JSON")


def run(arguments: Namespace, settings: Settings) -> None:
    if arguments.effective:
        tree = msgspec.to_builtins(settings) | {"costs": settings.costs.matrix()}
        print(msgspec.json.format(msgspec.json.encode(tree)).decode())
    else:
        print(commented_file(Settings), end="")
