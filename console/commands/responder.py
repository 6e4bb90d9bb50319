"""`weir responder`"""

from argparse import ArgumentParser, Namespace

from config.settings import Settings
from console import options
from console.pipeline import service


def add_arguments(parser: ArgumentParser) -> None:
    options.add_enforce(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    service.run_stages([service.responder], arguments, settings)
