"""`weir demo`"""

import logging
from argparse import ArgumentParser, Namespace

from config.settings import Settings
from console.commands import replay
from console.pipeline import DEMO_CAPTURE

log = logging.getLogger("weir")


def add_arguments(parser: ArgumentParser) -> None:
    replay.add_replay_options(parser)
    parser.set_defaults(captures=[str(DEMO_CAPTURE)], each=False, jobs=None, scheduler=None)


def run(arguments: Namespace, settings: Settings) -> int:
    log.info("Replaying five minutes of a made-up office: ordinary work, a scan, password guessing and a flood.")
    status = replay.run(arguments, settings)
    log.info("Next: `weir alerts show ID`, `weir web`, or `weir replay` with a capture of yours.")
    return status
