"""The whole `weir replay` process (features, model, SQLite) beside the tools that a user would otherwise pick.

python -m benchmarks.peers [mixed] [flood] [start] [compile] [--rounds N] [--nfstream]
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import traffic
from benchmarks.processes import WEIR, Command, interleaved, measure, print_table, replay, warm

PARTS = ("mixed", "flood", "start", "compile")
SMALL = 2000
SURICATA_WITHOUT_RULES = [
    *("suricata", "-l", ".", "-k", "none", "-S", "/dev/null", "--runmode", "single"),
    *("--set", "outputs.1.eve-log.enabled=no", "--set", "unix-command.enabled=no"),
]

NFSTREAM = "import sys, nfstream; sum(1 for _ in nfstream.NFStreamer(sys.argv[1], n_dissections=0))"
ONE_LINE_OF_NUMBA = "import numba\n@numba.njit(cache=True)\ndef f(x): return x + 1\nf(1)\n"


def compare(path: Path, arguments: argparse.Namespace, argus: bool) -> None:
    commands: dict[str, Command] = {
        "Weir": replay(path),
        "tcpdump (reading only)": ["tcpdump", "-r", path, "-w", "/dev/null"],
        "Suricata": [*SURICATA_WITHOUT_RULES, "-r", path],
    }
    if argus:
        commands["Argus"] = ["argus", "-X", "-r", path, "-w", "flows"]
    if arguments.nfstream:
        commands["NFStream"] = [sys.executable, "-c", NFSTREAM, path]
    for name in [name for name, command in commands.items() if not shutil.which(command[0])]:
        print(f"{name} is not installed, and is left out", file=sys.stderr)
        del commands[name]
    warm(path)
    title = f"{path.name}, {path.stat().st_size / 1e6:,.0f} MB; median of {arguments.rounds}"
    print_table(title, interleaved(commands, arguments.rounds), "Weir")


def compare_start(small: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (program := Path(folder, "one_line.py")).write_text(ONE_LINE_OF_NUMBA)
        stored = Path(folder, "alerts.db")
        commands: dict[str, Command] = {
            "Numba": [sys.executable, program],
            "`weir replay`": replay(small),
            "`weir alerts list`": [WEIR, "alerts", "list", "--db", stored],
            "`weir config`": [WEIR, "config"],
        }
        measure([WEIR, "demo", "--db", stored])
        measure(commands["Numba"])
        title = f"{SMALL:,} packets, beside a one-line cached Numba program; median of 5"
        print_table(title, interleaved(commands, 5), "Numba")


def time_first_run(small: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        usage = measure(replay(small), CACHE_DIRECTORY=cache)
    print(f"\nThe first run, which compiles: {usage.wall:.0f} s, {usage.cpu:.0f} s of CPU, {usage.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nfstream", action="store_true", help="run NFStream too, which takes minutes")
    parser.add_argument("--argus-flood", action="store_true", help="run Argus on the flood too, which takes gigabytes")
    traffic.add_arguments(parser)
    arguments = parser.parse_args()
    parts, folder = arguments.parts or PARTS, arguments.folder.resolve()
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    small = traffic.mixed(folder, SMALL)
    measure(replay(small))  # compiles
    if "mixed" in parts:
        compare(traffic.mixed(folder, arguments.mixed), arguments, argus=True)
    if "flood" in parts:
        compare(traffic.flood(folder, arguments.flood), arguments, arguments.argus_flood)
    if "start" in parts:
        compare_start(small)
    if "compile" in parts:
        time_first_run(small)


if __name__ == "__main__":
    main()
