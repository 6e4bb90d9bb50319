"""`weir run` beside Suricata on AF_PACKET: drops, and CPU for each packet. Needs root.

Mixed traffic, moved to private addresses, crosses one cable between two network namespaces that lead nowhere.

python -m benchmarks.live [--rates N ...] [--packets N]
"""

import argparse
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import traffic
from benchmarks.peers import SURICATA_WITHOUT_RULES
from benchmarks.processes import WEIR, cpu_seconds
from sensor.capture.reader import read_frames
from sensor.capture.stream import Stream
from tests.lab.network import Host, Network, wait_until

LONGEST_FRAME = 1514
BURST = 200
SETTLE = 3
"""Seconds for a sensor to finish with what it was sent, and for Weir's counters to reach its database."""

_PRIVATE = {b"\x08\x00": (10, (26, 30)), b"\x86\xdd": (0xFD, (22, 38))}
"""By EtherType: the first byte of a private address, and where the addresses are."""


class Tool(NamedTuple):
    command: list[str]
    ready: str
    """What it logs once it captures."""
    totals: Callable[[Path], tuple[int, int]]
    """Packets received and dropped, from the folder that it ran in."""


def _weir_totals(folder: Path) -> tuple[int, int]:
    status = subprocess.run([WEIR, "status", "--json", "--db", folder / "alerts.db"], capture_output=True)
    counters = json.loads(status.stdout)["sensors"][0]["counters"]
    return counters["packets"], counters["dropped"]


def _suricata_totals(folder: Path) -> tuple[int, int]:
    packets, drops = map(int, re.findall(r"packets: (\d+), drops: (\d+)", (folder / "log").read_text())[-1])
    return packets - drops, drops


_SAME_RING = ("tpacket-v3=yes", "use-mmap=yes", "ring-size=40000", "block-size=262144", "threads=1")
TOOLS = {
    "Weir": Tool([WEIR, "run", "-i", "eth0", "--db", "alerts.db"], "Capturing on", _weir_totals),
    "Suricata": Tool(
        [*SURICATA_WITHOUT_RULES, "--af-packet=eth0", *(f"--set=af-packet.0.{option}" for option in _SAME_RING)],
        "Engine started",
        _suricata_totals,
    ),
}


def private_frames(packets: int) -> list[bytes]:
    frames = []
    with Stream(str(traffic.mixed(packets=packets))) as stream:
        for data, rows in read_frames(stream):
            for _, start, captured, length, _ in rows.tolist():
                frame = bytearray(data[start : start + captured])
                if 40 <= captured == length <= LONGEST_FRAME and (private := _PRIVATE.get(bytes(frame[12:14]))):
                    for address in private[1]:
                        frame[address] = private[0]
                    frames.append(bytes(frame))
    return frames


def send(host: Host, frames: list[bytes], rate: int) -> float:
    """Returns the rate that was reached."""
    with host.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind(("eth0", 0))
        began = time.monotonic()
        for first in range(0, len(frames), BURST):
            if (early := began + first / rate - time.monotonic()) > 0:
                time.sleep(early)
            for frame in frames[first : first + BURST]:
                wire.send(frame)
        return len(frames) / (time.monotonic() - began)


def trial(name: str, frames: list[bytes], rate: int) -> None:
    with Network() as network, tempfile.TemporaryDirectory() as scratch:
        folder, tool = Path(scratch), TOOLS[name]
        sender, sensor = network.host("sender"), network.host("sensor")
        for host in (sender, sensor):
            host.sysctl("ipv6.conf.default.disable_ipv6", 1)
        network.link(sender, sensor)
        with (folder / "log").open("w") as log:
            environment = os.environ | {"XDG_STATE_HOME": scratch}
            process = sensor.start(*tool.command, cwd=folder, stdout=log, stderr=log, env=environment)
        wait_until(lambda: tool.ready in (folder / "log").read_text(), f"{name} to start", timeout=300)
        time.sleep(SETTLE)
        started = cpu_seconds(process)
        time.sleep(SETTLE)
        idle = cpu_seconds(process)
        reached = send(sender, frames, rate)
        time.sleep(SETTLE)
        busy = cpu_seconds(process)
        process.terminate()
        process.wait(60)
        received, dropped = tool.totals(folder)
    counts = f"{reached:,.0f} | {len(frames):,} | {received:,} | {dropped:,}"
    print(f"| {name} | {counts} | {(busy - idle) / received * 1e6:.2f} | {(idle - started) / SETTLE:.2%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=[100_000, 400_000], help="packets a second")
    parser.add_argument("--packets", type=int, default=1_000_000)
    arguments = parser.parse_args()
    frames = private_frames(arguments.packets)
    print("| | Packets/s | Offered | Received | Dropped | CPU µs/packet | CPU idle |\n|---|---|---|---|---|---|---|")
    for rate in arguments.rates:
        for name in TOOLS:
            trial(name, frames, rate)


if __name__ == "__main__":
    main()
