"""The service's stages, alone in a process or together. Each is imported only where it runs."""

import logging
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from bus.links import Links
from bus.loop import Runner, serve
from config.settings import Settings
from console.main import read_settings

log = logging.getLogger("weir")

Stage = Callable[[Links, Settings], AbstractContextManager[Runner]]


@contextmanager
def sensor(links: Links, settings: Settings) -> Iterator[Runner]:
    from sensor.capture.live import LiveCapture
    from sensor.live_runner import LiveSensorRunner, warm_up

    warm_up(settings.sensor)
    with closing(LiveCapture(settings.sensor)) as capture:
        runner = LiveSensorRunner(links, settings, capture)
        log.info("Capturing on %s.", ", ".join(settings.sensor.interfaces))
        yield runner


@contextmanager
def detector(links: Links, settings: Settings) -> Iterator[Runner]:
    from detector.runner import LiveDetectorRunner

    yield LiveDetectorRunner(links, settings)


@contextmanager
def storage(links: Links, settings: Settings) -> Iterator[Runner]:
    from storage.database import open_database
    from storage.runner import ServiceStorage

    with open_database(settings.storage.database, create=True) as database:
        runner = ServiceStorage(links, settings, database)
        if settings.storage.metrics:
            from storage.metrics import serve_metrics

            serve_metrics(settings.storage.metrics, settings.storage.database, runner)
        log.info("Keeping alerts in %s, and publishing them on %s", settings.storage.database, settings.bus.publish)
        yield runner


@contextmanager
def responder(links: Links, settings: Settings) -> Iterator[Runner]:
    from responder.runner import ResponderRunner

    yield ResponderRunner(links, settings)


def check_interfaces(settings: Settings) -> None:
    """Fail now, and not after a minute of compiling."""
    from sensor.capture.live import LiveCapture

    LiveCapture(settings.sensor).close()


def run_stages(stages: Sequence[Stage], arguments: Namespace, settings: Settings) -> None:
    """Serve until a signal. Stages are given upstream first; they start the other way round, so none lacks a taker."""
    with Links(settings.bus.keys) as links, ExitStack() as started:
        runners = [started.enter_context(stage(links, settings)) for stage in reversed(stages)]
        serve(runners[::-1], reload=lambda: read_settings(arguments))
