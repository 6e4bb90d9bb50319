"""weir compare: train and score every combination of some learners, selections and samplings."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from config.settings import Settings
from console.learning import add_data, add_report, add_seed, check_output, selection
from console.options import add_json, whole_number
from console.terminal import printable, table
from detector.learners import LEARNERS, PUBLISHED, SAMPLERS

if TYPE_CHECKING:
    from detector.evaluation.comparison import Split

log = logging.getLogger("weir")


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    test = "what to score on; without it, a third of DATA's attack types or sources is held out"
    parser.add_argument("--test", action="append", type=Path, metavar="FILE", help=test)
    pooled = "shuffle all rows, and hold out as many as --test has, or a fifth"
    parser.add_argument("--pooled", action="store_true", help=pooled)
    _add_list(parser, "--learner", partial(_one_of, LEARNERS), f"of {', '.join(LEARNERS)}; by default, all but modern")
    _add_list(parser, "--select", selection, "of all (the default), gain:COUNT, gain:BITS, bi-layer")
    _add_list(parser, "--sample", partial(_one_of, SAMPLERS), "of none (the default), under, over, smote")
    parser.add_argument("--distinct", action="store_true", help="drop duplicate rows from DATA first")
    add_seed(parser)
    parser.add_argument("--jobs", type=whole_number, metavar="N", help="how many at once; the default is one a core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://HOST:8786")
    add_json(parser)
    add_report(parser)


def _add_list(parser: ArgumentParser, option: str, parse: Callable[[str], str], meaning: str) -> None:
    def parse_all(text: str) -> list[str]:
        return [parse(word.strip()) for word in text.split(",")]

    parser.add_argument(option, type=parse_all, action="extend", metavar="A,B", help=f"any {meaning}")


def _one_of(choices: Collection[str], word: str) -> str:
    if word not in choices:
        raise ArgumentTypeError(f"{word!r} is not one of {', '.join(choices)}")
    return word


def run(arguments: Namespace, settings: Settings) -> None:
    from detector.evaluation import tables
    from detector.evaluation.comparison import compare
    from detector.learners.pipeline import Recipe

    if arguments.report:
        from detector.evaluation.report import write_report

        check_output(arguments.report, [*arguments.data, *(arguments.test or ())])
    grid = product(arguments.learner or PUBLISHED, arguments.select or ["all"], arguments.sample or ["none"])
    recipes = [Recipe(learner, select, sample, arguments.seed) for learner, select, sample in dict.fromkeys(grid)]
    split, matrix, trials = _split(arguments, settings), settings.costs.matrix(), []
    log.info("Methods to train on %s rows: %d.", f"{len(split.training):,}", len(recipes))
    results = compare(split, recipes, matrix, arguments.jobs, arguments.scheduler)
    for recipe, trial in zip(recipes, results, strict=True):
        trials.append(trial)
        log.info("%d of %d: %s costs %.4f", len(trials), len(recipes), recipe, trial.evaluation.least_cost.cost)
        if arguments.json:
            about = {"protocol": split.protocol, "features": trial.features, "training_seconds": trial.training_seconds}
            print(msgspec.json.encode({**recipe._asdict(), **about, **trial.evaluation.summary()}).decode(), flush=True)
    if not arguments.json:
        texts = printable(split.protocol), table(*tables.ranking(trials)), tables.caveat(trials[0].evaluation)
        print("\n\n".join(filter(None, texts)))
    if arguments.report:
        write_report(arguments.report, split.protocol, trials, matrix)


def _split(arguments: Namespace, settings: Settings) -> "Split":
    from detector.datasets import Dataset
    from detector.datasets.sources import read_datasets
    from detector.evaluation.comparison import by_groups, pooled, separate

    data = read_datasets(arguments.data, settings.sensor)
    data = data.distinct() if arguments.distinct else data
    if not arguments.test:
        return pooled(data, max(1, len(data) // 5), arguments.seed) if arguments.pooled else by_groups(data)
    test = read_datasets(arguments.test, settings.sensor)
    return pooled(Dataset.join([data, test]), len(test), arguments.seed) if arguments.pooled else separate(data, test)
