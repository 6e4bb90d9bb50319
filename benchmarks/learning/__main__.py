"""Print the tables of docs/learning.md: python -m benchmarks.learning WORK_FOLDER

Needs WEIR_DATA, and root with the lab's packages. Recordings that WORK_FOLDER already holds are used again.
"""

import argparse
import os
from pathlib import Path

from benchmarks.learning.anomalies import measure_anomalies
from benchmarks.learning.common import batches_of
from benchmarks.learning.marks import measure_marks
from benchmarks.modern.corpus import record_lab, with_kind
from detector.captures.manifest import read_manifest
from detector.captures.rows import labelled_rows
from detector.parallel import run_jobs


def rows_of(capture):
    return labelled_rows(capture, batches_of(capture.path))


def held_out_scenarios(attacks):
    """Every other one of each kind."""
    return {source for _, source in sorted({(capture.label, capture.source) for capture in attacks})[1::2]}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["marks", "anomalies"])
    options = parser.parse_args()
    work = options.work.absolute()
    lab = read_manifest(record_lab(work / "lab", options.seed))
    rows = dict(zip(lab, run_jobs(rows_of, lab), strict=True))
    public = read_manifest(Path(os.environ["WEIR_DATA"]) / "captures" / "manifest.tsv")
    public = [with_kind(capture) for capture in public if capture.label != "normal"]
    if options.only != "anomalies":
        unseen = held_out_scenarios(capture for capture in lab if capture.label != "normal")
        held_out = [each for each in lab if each.source in unseen] + public
        measure_marks(work, {each: X for each, X in rows.items() if each.source not in unseen}, held_out, options.seed)
    if options.only != "marks":
        measure_anomalies(work, rows, public, options.seed)


if __name__ == "__main__":
    main()
