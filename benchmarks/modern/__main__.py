"""Rebuild the bundled model `modern` and print its results: python -m benchmarks.modern WORK_FOLDER

Needs WEIR_DATA, and root with the lab's packages. Recordings that WORK_FOLDER already holds are used again.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.modern.corpus import DAY_CONNECTIONS, FOLDS, assemble, record_lab, write_day
from benchmarks.modern.results import print_results
from config.settings import load_settings
from detector.captures.rows import as_dataset, labelled_rows, sense
from detector.captures.scoring import Outcome, detect, score
from detector.learners.pipeline import Recipe, train
from detector.models import load_model, save_model
from detector.models.files import BUNDLED
from detector.parallel import run_jobs
from detector.site.known import write_known

SETTINGS = load_settings()


def rows_of(item):
    return labelled_rows(item.capture, sense(item.capture.path, SETTINGS.sensor))


def fit(items, rows, seed, without_fold=None):
    kept = [index for index, item in enumerate(items) if item.fold != without_fold]
    data = as_dataset([items[i].capture for i in kept], [rows[i] for i in kept], "public captures and Weir's lab")
    return train(data, Recipe("modern", seed=seed), name="modern")


def outcomes_of(fold_models, baseline, item):
    batches = list(sense(item.capture.path, SETTINGS.sensor))
    return [Outcome(item.capture, detect(model, SETTINGS, batches)) for model in (fold_models[item.fold], baseline)]


def fresh_day(items, work, seed):
    """A day made from new recordings of the ordinary scenarios."""
    ordinary = {item.capture.source for item in items if item.part == "lab" and item.capture.label == "normal"}
    lab = record_lab(work / "fresh", seed, sorted(source.removeprefix("lab/") for source in ordinary))
    return write_day(lab, lab.with_name("day.pcap"), seed, DAY_CONNECTIONS)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.modern", description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-results", action="store_true", help="only rebuild the model")
    options = parser.parse_args()
    items = assemble(Path(os.environ["WEIR_DATA"]), options.work, options.seed)
    print(f"Reading {len(items)} captures.", file=sys.stderr)
    rows = list(run_jobs(rows_of, items))
    model, baseline = fit(items, rows, options.seed), load_model("nsl-kdd")
    save_model(model, BUNDLED / "modern.weir")
    write_known([(item.capture.label, X) for item, X in zip(items, rows, strict=True) if item.part == "lab"])
    print("Wrote the bundled model.", file=sys.stderr)
    if options.no_results:
        return
    fold_models = [fit(items, rows, options.seed, fold) for fold in range(FOLDS)]
    held_out = list(run_jobs(partial(outcomes_of, fold_models, baseline), items))
    day = fresh_day(items, options.work, options.seed + 1000)
    print_results(items, held_out, [score(each, SETTINGS, [day])[0] for each in (model, baseline)])


if __name__ == "__main__":
    main()
