"""weir evaluate: how a model does on labelled rows."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from config.settings import Settings
from console.learning import add_data, add_report, check_output
from console.options import add_json
from console.terminal import printable, table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or modern or nsl-kdd")
    add_data(parser)
    add_json(parser)
    add_report(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    from detector.captures.manifest import is_manifest, read_manifest
    from detector.datasets.sources import read_datasets
    from detector.evaluation import tables
    from detector.evaluation.comparison import Trial
    from detector.models import load_model

    if arguments.report:
        from detector.evaluation.report import write_report

        check_output(arguments.report, [Path(arguments.model), *arguments.data])
    model, matrix = load_model(arguments.model), settings.costs.matrix()
    data = read_datasets(arguments.data, settings.sensor)
    trial = Trial.of(f"{model.name} ({model.method})", model, data, matrix)
    protocol = f"trained on {model.trained_on}, tested on {data.name} ({len(data):,} rows)"
    tallies = {}
    if captures := [capture for path in arguments.data if is_manifest(path) for capture in read_manifest(path)]:
        from detector.captures.scoring import score, tally, tally_table

        tallies = tally(score(model, settings, captures))
    if arguments.json:
        summary = {"model": model.name, "protocol": protocol, **trial.evaluation.summary(), "captures": tallies}
        print(msgspec.json.encode(summary).decode())
    else:
        scores = trial.evaluation.least_cost
        parts = tables.overall(trial.evaluation), tables.per_class(scores), tables.confusion(scores)
        texts = (
            printable(f"{trial.name}, {protocol}"),
            f"From capture to alert:\n{table(*tally_table(tallies))}\n\nBy connection record:" if tallies else "",
            *(table(*part) for part in parts),
            tables.caveat(trial.evaluation),
        )
        print("\n\n".join(filter(None, texts)))
    if arguments.report:
        write_report(arguments.report, protocol, [trial], matrix)
