"""`weir sensor`"""

from argparse import ArgumentParser, Namespace

from config.settings import Settings
from console import options
from console.pipeline import service


def add_arguments(parser: ArgumentParser) -> None:
    options.add_interfaces(parser)
    options.add_filter(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    service.check_interfaces(settings)
    service.run_stages([service.sensor], arguments, settings)
