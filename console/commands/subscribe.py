"""`weir subscribe`"""

import logging
import math
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bus.links import Links
from bus.subscription import Message, Subscription
from config.settings import Settings
from console import options
from storage.database import fact, open_database
from storage.events import events_after, head

log = logging.getLogger("weir")

DOUBT_SECONDS = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "bus.publish", nargs="?", metavar="ENDPOINT", help="such as tcp://HOST:5556; this host's if none"
    )
    options.add_class(parser)
    options.add_keys(parser)
    parser.add_argument("--since", type=options.whole_number, metavar="SEQ", help="first the stored alerts after SEQ")
    parser.add_argument("--stats", action="store_true", help="print the sensors' health too")
    parser.add_argument("--json", action="store_true", help="what it always prints: EVE JSON, one event a line")


def run(arguments: Namespace, settings: Settings) -> None:
    topics = (f"alert.{arguments.attack_class or ''}", *(["stats"] if arguments.stats else []))

    def show(message: Message) -> None:
        if message.topic.startswith(topics):
            print(message.body.decode(errors="replace"), flush=True)

    since, store = arguments.since, None
    if since is not None and not vars(arguments)["bus.publish"] and Path(settings.storage.database).exists():
        with open_database(settings.storage.database) as database:  # so it works after a replay has ended, too
            store, since = fact(database, "store"), min(since, head(database))
            while events := events_after(database, since):
                since = events[-1].seq
                for event in events:
                    show(Message(f"alert.{event.attack_class}", event.body.encode()))

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with Links(settings.bus.keys) as links:
        subscription = Subscription(links, settings.bus.publish, since, store)
        log.info("Waiting for alerts on %s", settings.bus.publish)
        doubt_at = time.monotonic() + DOUBT_SECONDS if settings.bus.publish.startswith("tcp://") else math.inf
        while True:
            for message in subscription.receive():
                show(message)
            if time.monotonic() > doubt_at and not subscription.connected:
                doubt_at = math.inf
                log.warning("no answer yet: is storage running, is the next port open too, and are the keys exchanged?")
