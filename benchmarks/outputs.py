"""What evidence costs a replay, and how fast `weir flows` writes each format.

python -m benchmarks.outputs [evidence] [flows] [--rounds N] [--nfstream]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import traffic
from benchmarks.processes import WEIR, Command, interleaved, measure, print_table, replay, warm

NFSTREAM = "import sys, nfstream; nfstream.NFStreamer(sys.argv[1], n_dissections=0).to_csv('flows.csv')"


def compare_evidence(path: Path, rounds: int) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        print("[evidence]\npackets = 0", file=config, flush=True)
        commands = {"with evidence": replay(path), "without": [*replay(path), "--config", config.name]}
        print_table(f"Replay of {path.name}; median of {rounds}", interleaved(commands, rounds), "without")


def compare_flows(path: Path, nfstream: bool) -> None:
    commands: dict[str, Command] = {style: [WEIR, "flows", path, "--format", style] for style in ("csv", "json", "kdd")}
    if nfstream:
        commands["NFStream"] = [sys.executable, "-c", NFSTREAM, path]
    print_table(f"Export of {path.name}, Weir's to /dev/null; one run", interleaved(commands, 1), "csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="evidence, flows, or both by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nfstream", action="store_true", help="run NFStream on the mixed file, which takes minutes")
    traffic.add_arguments(parser)
    arguments = parser.parse_args()
    parts, folder = arguments.parts or ("evidence", "flows"), arguments.folder.resolve()
    small, mixed = traffic.mixed(folder, 2000), traffic.mixed(folder, arguments.mixed)
    measure(replay(small))  # compiles
    measure([WEIR, "flows", small])
    for path in mixed, traffic.flood(folder, arguments.flood):
        warm(path)
        if "evidence" in parts:
            compare_evidence(path, arguments.rounds)
        if "flows" in parts:
            compare_flows(path, arguments.nfstream and path == mixed)


if __name__ == "__main__":
    main()
