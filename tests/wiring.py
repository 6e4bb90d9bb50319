"""Real storage on real sockets, for tests of the bus and of what stands on it."""

import time
from contextlib import contextmanager
from threading import Event, Thread

from bus.links import Links
from bus.messages import Finding
from bus.outbox import Outbox
from storage.database import open_database
from storage.runner import ServiceStorage
from tests.samples import incident


@contextmanager
def running_storage(settings):
    stop = Event()
    with Links(settings.bus.keys) as links, open_database(settings.storage.database, create=True) as database:
        runner = ServiceStorage(links, settings, database)

        def work():
            while not stop.is_set():
                runner.step()
            runner.finish()

        thread = Thread(target=work)
        thread.start()
        try:
            yield runner
        finally:
            stop.set()
            thread.join()


def findings(*keys, run="first", **changes):
    return [Finding(incident(key=str(key), **changes), run) for key in keys]


def deliver(settings, items):
    with Links(settings.bus.keys) as links:
        outbox = Outbox(links, settings.bus.storage, megabytes=1000)
        outbox.add(items)
        assert outbox.flush(60)


def collect(subscription, count, seconds=20):
    """The next alerts, as events. Fewer if they do not come in time."""
    events, deadline = [], time.monotonic() + seconds
    while len(events) < count and time.monotonic() < deadline:
        events += [message.event() for message in subscription.receive(0.05) if message.topic != "stats"]
    return events


def sequence(events):
    return [event["weir"]["seq"] for event in events]
