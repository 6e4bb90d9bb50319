"""`weir keys`"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bus.keys import make_keys
from config.errors import WeirError
from config.settings import Settings

log = logging.getLogger("weir")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="where to keep them; bus.keys if not given")


def run(arguments: Namespace, settings: Settings) -> None:
    folder = arguments.folder or settings.bus.keys
    if not folder:
        raise WeirError("no folder for the keys; give one, such as `weir keys /etc/weir/keys`")
    public = make_keys(Path(folder).absolute())
    print(public)
    log.info(
        'That is this host\'s public key. Set keys = "%s" under [bus], and copy it into the key folder:', public.parent
    )
    log.info("  of storage, as subscribers/NAME.key, to let this host read alerts;")
    log.info("  of storage, as stages/NAME.key, to let this host's detector or responder report too;")
    log.info("  of every other host, as server.key, if this host runs storage.")
