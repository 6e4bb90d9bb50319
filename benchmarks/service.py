"""The live service between two test hosts: `kill -9` of each stage under load, the delay of alerts, and idle CPU.

python -m benchmarks.service [--rounds N]      (as root)
"""

import argparse
import os
import random
import statistics
import tempfile
import time

from benchmarks.processes import cpu_seconds
from tests.console.service import STAGES, Service

IDLE_SECONDS = 15
SCANS = 5


def idle(service: Service) -> None:
    before = {stage: cpu_seconds(service.processes[stage]) for stage in STAGES}
    time.sleep(IDLE_SECONDS)
    for stage, used in before.items():
        share = (cpu_seconds(service.processes[stage]) - used) / IDLE_SECONDS
        print(f"Idle {stage}: {share:.2%} of a core", flush=True)


def delay(service: Service) -> None:
    """From before the scanner's process starts until the subscriber's output has been read: an upper bound."""
    delays = []
    for _ in range(SCANS):
        began = time.monotonic()
        service.await_alert(service.scan())
        delays.append(time.monotonic() - began)
    print(f"Scan to subscriber: median {statistics.median(delays):.2f} s, at most {max(delays):.2f} s", flush=True)


def kills(service: Service, rounds: int) -> None:
    rng = random.Random(1)
    service.load(seconds=15 * rounds)
    for _ in range(rounds):
        time.sleep(rng.uniform(0, 0.5))
        service.kill_each_stage()
    events = service.stop_and_audit()
    incidents = len({event["weir"]["id"] for event in events})
    print(f"{rounds} kills of each stage: all {2 * rounds} scans made during an outage were reported;")
    print(f"{len(events)} events of {incidents} incidents, none lost or doubled; the integrity check passes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    if os.geteuid():
        raise SystemExit("network namespaces need root")
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        service.subscribe()
        service.start(*STAGES)
        idle(service)
        delay(service)
        kills(service, rounds)


if __name__ == "__main__":
    main()
