"""`weir run`"""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from config.settings import Settings
from console import options
from console.pipeline import service


def add_arguments(parser: ArgumentParser) -> None:
    options.add_interfaces(parser)
    options.add_filter(parser)
    options.add_model(parser)
    options.add_database(parser)
    options.add_publish(parser)
    options.add_enforce(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    service.check_interfaces(settings)
    settings = replace(settings, bus=replace(settings.bus, records="inproc://records"))
    service.run_stages([service.sensor, service.detector, service.storage, service.responder], arguments, settings)
