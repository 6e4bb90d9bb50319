"""Times whole processes, side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

WEIR = str(Path(sys.executable).with_name("weir"))
Command = Sequence[str | Path]


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of its largest process."""


def measure(command: Command, **environment: str) -> Usage:
    """Run a command in an empty folder. A child inherits its parent's peak memory, so a small parent starts it."""
    with tempfile.TemporaryDirectory() as folder:
        launcher = [sys.executable, "-I", __file__, *command]
        done = subprocess.run(launcher, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {done.stderr[-1000:]}")
    return Usage(*map(float, done.stdout.split()))


def interleaved(commands: Mapping[str, Command], rounds: int) -> dict[str, Usage]:
    """Medians. The commands take turns, so that a slow spell of the machine falls on all of them."""
    runs = [[measure(command) for command in commands.values()] for _ in range(rounds)]
    by_command = zip(commands, zip(*runs, strict=True), strict=True)
    return {name: Usage(*map(statistics.median, zip(*usages, strict=True))) for name, usages in by_command}


def print_table(title: str, usages: Mapping[str, Usage], base: str) -> None:
    print(f"\n{title}\n\n| | Wall s | CPU s | Peak MB | Wall / {base} |\n|---|---|---|---|---|")
    for name, (wall, cpu, megabytes) in usages.items():
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {megabytes:.0f} | {wall / usages[base].wall:.2f} |", flush=True)


def cpu_seconds(process: subprocess.Popen) -> float:
    """Of all its threads, as the scheduler counts it: clock ticks are too coarse for an idle process."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def warm(path: Path) -> None:
    """Bring a file into the page cache."""
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 22):
            pass


def replay(path: Path | str) -> Command:
    return [WEIR, "replay", path, "--db", "alerts.db"]


if __name__ == "__main__":
    began = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
    print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
    sys.exit(os.waitstatus_to_exitcode(status))
