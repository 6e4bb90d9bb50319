"""Record the lab: python -m tests.lab OUT --seed N. Needs root and packages.txt."""

import argparse
import random
import sys
from fnmatch import fnmatch
from pathlib import Path

from tests.lab import manifest
from tests.lab.catalogue import scenarios
from tests.lab.recording import Take, record


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    parser.add_argument("out", type=Path, help="folder for the captures and manifest.tsv")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--variants", type=int, default=3, help="recordings of each scenario")
    parser.add_argument("--jobs", type=int, default=32, help="recordings made at once")
    parser.add_argument("--only", nargs="+", default=["*"], help="scenario names or patterns; others' rows are kept")
    options = parser.parse_args()
    names = [name for name in scenarios() if any(fnmatch(name, each) for each in options.only)]
    if not names:
        parser.error(f"no such scenario; choose from {', '.join(scenarios())}")

    folder = options.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    takes = [Take(name, n, options.seed, folder) for name in names for n in range(options.variants)]
    random.Random(options.seed).shuffle(takes)  # Keeps the costly ones apart.
    table = folder / "manifest.tsv"
    earlier = manifest.read(table) if table.exists() else []
    rows = [row for row in earlier if row["source_repo"].removeprefix("lab/") not in names]
    failures = 0
    for done, (take, new_rows, error) in enumerate(record(takes, options.jobs), 1):
        rows += new_rows
        failures += bool(error)
        print(f"{done}/{len(takes)} {take.name}-{take.variant} {error or 'ok'}", file=sys.stderr)
        manifest.write(table, rows)  # An interrupted run keeps what it has.
    if failures:
        sys.exit(f"{failures} recordings failed twice and are not in {table}")


if __name__ == "__main__":
    main()
