"""weir train: labelled rows in, a model file out."""

import logging
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from config.settings import Settings
from console.learning import add_data, add_seed, check_output, selection
from detector.learners import LEARNERS, SAMPLERS


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--learner", required=True, choices=LEARNERS, metavar="L", help="one of those below")
    features = "the features to keep: all (the default), gain:COUNT, gain:BITS (such as gain:0.011) or bi-layer"
    parser.add_argument("--select", type=selection, default="all", metavar="S", help=features)
    parser.add_argument("--sample", choices=SAMPLERS, default="none", help="resample against class imbalance")
    parser.add_argument("--distinct", action="store_true", help="drop duplicate rows first")
    add_seed(parser)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the model file to write")
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "learners:\n" + "\n".join(f"  {name:17}{learner.summary}" for name, learner in LEARNERS.items())


def run(arguments: Namespace, settings: Settings) -> None:
    from detector.datasets.sources import read_datasets
    from detector.learners.pipeline import Recipe, train
    from detector.models import save_model

    check_output(arguments.output, arguments.data)
    data = read_datasets(arguments.data, settings.sensor)
    data = data.distinct() if arguments.distinct else data
    recipe = Recipe(arguments.learner, arguments.select, arguments.sample, arguments.seed)
    logging.getLogger("weir").info("Training %s on %s rows.", recipe, f"{len(data):,}")
    model = train(data, recipe, settings.costs.matrix(), arguments.output.stem)
    save_model(model, arguments.output)
    print(f"Wrote {arguments.output}: {recipe}, {len(model.features)} features, labels {', '.join(model.labels)}.")
