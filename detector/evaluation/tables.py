"""Scores as tables of text, the same at a terminal and in a report."""

from collections.abc import Sequence
from typing import NamedTuple

from config.costs import CLASSES
from detector.evaluation.comparison import Trial
from detector.evaluation.metrics import Evaluation, Scores


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def overall(evaluation: Evaluation) -> Table:
    header = ["verdict", "cost", "accuracy", "error rate", "false positives", "true negatives"]
    rules = {"least cost": evaluation.least_cost, "cost-blind": evaluation.cost_blind}
    shares = ("accuracy", "error_rate", "false_positive_rate", "true_negative_rate")
    rows = [[name, f"{scores.cost:.4f}", *_percents(scores, shares)] for name, scores in rules.items()]
    return Table(header, rows)


def per_class(scores: Scores) -> Table:
    header = ["class", "rows", "precision", "recall", "F-measure", "true negatives", "accuracy", "ROC area"]
    shares = ("precision", "recall", "f_measure", "true_negative_rate", "accuracy")
    classes = {**scores.per_class, "any attack": scores.attack}
    rows = [
        [name, f"{one.rows:,}", *_percents(one, shares), "-" if one.auc is None else f"{one.auc:.4f}"]
        for name, one in classes.items()
    ]
    return Table(header, rows)


def confusion(scores: Scores) -> Table:
    rows = [[name, *(f"{count:,}" for count in row)] for name, row in zip(CLASSES, scores.confusion, strict=True)]
    return Table(["truth \\ verdict", *CLASSES], rows)


def ranking(trials: Sequence[Trial]) -> Table:
    """The cheapest first."""
    header = ["method", "features", "cost", "cost-blind", "accuracy", "false positives"]
    rows = []
    for trial in sorted(trials, key=lambda trial: trial.evaluation.least_cost.cost):
        scores, blind = trial.evaluation.least_cost, trial.evaluation.cost_blind
        shares = [scores.accuracy, scores.false_positive_rate, *(scores.per_class[name].recall for name in CLASSES[1:])]
        costs = [f"{scores.cost:.4f}", f"{blind.cost:.4f}"]
        rows.append(
            [trial.name, str(len(trial.features)), *costs, *map(percent, shares), f"{trial.training_seconds:.1f} s"]
        )
    return Table([*header, *(f"{name} recall" for name in CLASSES[1:]), "training"], rows)


def caveat(evaluation: Evaluation) -> str:
    if not evaluation.unclassed:
        return ""
    return (
        f"{evaluation.unclassed:,} attacks have no class in the data, so each counts as the class that is cheapest for"
        " its verdict: the cost is a lower bound, and only normal and any attack are measured."
    )


def _percents(scores: object, fields: Sequence[str]) -> list[str]:
    return [percent(getattr(scores, field)) for field in fields]
