"""weir rules: a tree, or mined rules, for a person to read."""

from argparse import ArgumentParser, Namespace

from config.errors import WeirError
from config.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or nsl-kdd")


def run(arguments: Namespace, settings: Settings) -> None:
    from detector.models import load_model
    from detector.models.verdicts import least_cost_labels

    model, matrix = load_model(arguments.model), settings.costs.matrix()
    lines = model.scorer.rules(model.labels, lambda shares: least_cost_labels(shares, model.labels, matrix))
    if (first := next(lines, None)) is None:
        raise WeirError(
            f"{model.name} ({model.method}) is no single tree or list of rules;"
            " train cs-mc4, cs-crt, tree or kmeans-fpgrowth for one that can be read"
        )
    print(f"{model.name} ({model.method}), trained on {model.trained_on}\n\n{first}")
    for line in lines:
        print(line)
