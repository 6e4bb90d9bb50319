"""Captures through sensor, detector and storage: the service's stages, as threads of one process."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from bus.links import Links
from bus.loop import serve
from config.settings import Settings
from console.progress import progress_bar
from storage.database import open_database
from storage.eve import Alert
from storage.runner import ReplayStorage


class Outcome(NamedTuple):
    counters: dict[str, int]
    stopped_by: int | None
    """The signal that cut it short."""
    failures: int = 0


def in_process(settings: Settings) -> Settings:
    """The same settings, with the links between stages inside this process."""
    return replace(settings, bus=replace(settings.bus, records="inproc://records", storage="inproc://storage"))


def replay(paths: list[str], settings: Settings, show: Callable[[Alert], None], speed: float | None) -> Outcome:
    """`show` gets every revision of every alert, once it is stored."""
    settings = in_process(settings)
    with open_database(settings.storage.database, create=True) as database, Links(settings.bus.keys) as links:
        storage = ReplayStorage(links, settings, database, show)

        # Subscribers connect while these slow imports run.
        from console.pipeline.pacing import Paced
        from detector.runner import DetectorRunner
        from sensor.capture.files import CaptureFiles
        from sensor.runner import SensorRunner

        files = CaptureFiles(paths, settings.sensor)
        detector = DetectorRunner(links, settings)
        sensor = SensorRunner(links, settings, Paced(files, speed) if speed else files)
        with progress_bar(files.progress) as tick:
            stopped_by = serve([sensor, detector, storage], tick=tick)
        return Outcome(sensor.counters() | detector.counters(), stopped_by)
