"""A week of traffic through the service's stages at accelerated time: memory must stay flat, and the disk bounded.

python -m benchmarks.soak [--days N]

The demo capture repeats every five minutes of packet time, from new addresses each time. No packet is sent.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bus.links import Links
from bus.loop import serve
from config.settings import Settings, load_settings
from console.pipeline import DEMO_CAPTURE
from console.pipeline.replay import in_process
from detector.runner import LiveDetectorRunner
from sensor.capture.files import CaptureFiles
from sensor.packet import SECOND, Block
from sensor.runner import SensorRunner
from sensor.tables import new_counts
from storage.database import open_database
from storage.events import head
from storage.runner import UPKEEP_SECONDS, ServiceStorage

LAP = 300 * SECOND
LAPS_A_DAY = 288
LIMITS = {
    "storage.max_megabytes": 20,
    "storage.eve_log_megabytes": 1,
    "sensor.max_hosts": 8192,
    "detector.max_suspects": 1024,
}
"""Small enough to be reached on the first day. A table takes its memory only as it fills, which would hide a leak."""


def resident_megabytes() -> float:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


class Week:
    def __init__(self, settings: Settings, days: int) -> None:
        self.counts = new_counts()
        self._days, self._folder = days, Path(settings.storage.database).parent
        files = CaptureFiles([str(DEMO_CAPTURE)], settings.sensor)
        self._lap = [Block(block.data.copy(), block.packets.copy(), block.time) for block in files]

    def __iter__(self) -> Iterator[Block]:
        began = time.monotonic()
        print("| Day | Packets | Memory MB | Disk MB | Seconds |\n|---|---|---|---|---|")
        for lap in range(self._days * LAPS_A_DAY):
            yield from (self._moved(block, lap) for block in self._lap)
            if (lap + 1) % LAPS_A_DAY == 0:
                time.sleep(UPKEEP_SECONDS + 1)  # retention keeps to the real clock, and has a whole day to catch up on
                disk = sum(path.stat().st_size for path in self._folder.iterdir()) / 1e6
                figures = f"{self.counts['packets'][0]:,} | {resident_megabytes():.0f} | {disk:.0f}"
                print(f"| {(lap + 1) // LAPS_A_DAY} | {figures} | {time.monotonic() - began:.0f} |", flush=True)

    def _moved(self, block: Block, lap: int) -> Block:
        packets = block.packets.copy()
        packets["time"] += lap * LAP
        for end in ("src", "dest"):
            packets[end]["low"] ^= np.uint64(lap << 12)
        self.counts["packets"] += len(packets)
        return Block(block.data, packets, block.time + lap * LAP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=7)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as folder, Links() as links:
        files = {"storage.database": f"{folder}/alerts.db", "storage.eve_log": f"{folder}/eve.json"}
        settings = in_process(load_settings(None, files | LIMITS | {"bus.publish": f"ipc://{folder}/publish"}))
        with open_database(settings.storage.database, create=True) as database:
            storage, detector = ServiceStorage(links, settings, database), LiveDetectorRunner(links, settings)
            serve([SensorRunner(links, settings, Week(settings, days)), detector, storage])
            counters = detector.counters()
            print(f"\n{counters['incidents']:,} incidents, {head(database):,} events, {counters['alerts_shed']} shed")


if __name__ == "__main__":
    main()
