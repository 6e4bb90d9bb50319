"""A model's verdicts on labelled rows, measured."""

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from sklearn.metrics import auc, confusion_matrix, roc_curve

from config.costs import CLASSES, KDD_COSTS, CostMatrix
from config.errors import WeirError
from detector.datasets import Dataset
from detector.kinds import class_of
from detector.models import Model
from detector.models.scorers import Array
from detector.models.verdicts import class_shares, expected_costs, least_cost, likeliest

Curve = list[tuple[float, float]]

_CURVE_POINTS = 200


class ClassScores(Struct, frozen=True):
    """One class against the rest. A share of no rows is None."""

    rows: int
    precision: float | None
    recall: float | None
    f_measure: float | None
    true_negative_rate: float | None
    accuracy: float
    auc: float | None


class Scores(Struct, frozen=True):
    accuracy: float
    error_rate: float
    false_positive_rate: float | None
    true_negative_rate: float | None
    cost: float
    per_class: dict[str, ClassScores]
    attack: ClassScores
    """Any attack against normal."""
    confusion: list[list[int]]


class Evaluation(Struct, frozen=True):
    least_cost: Scores
    cost_blind: Scores
    rows: int
    unclassed: int
    """Rows labelled only as an anomaly. Each counts as the attack class that makes its verdict cheapest."""
    roc: dict[str, Curve]
    trade_off: Curve
    """The false-positive rate and the cost, as the bar for an alarm falls."""

    def summary(self) -> dict[str, object]:
        """What `--json` prints: the least-cost scores, and the cost-blind ones beside them."""
        return {
            "rows": self.rows,
            "unclassed": self.unclassed,
            **asdict(self.least_cost),
            "cost_blind": self.cost_blind,
        }


def evaluate(model: Model, data: Dataset, matrix: CostMatrix = KDD_COSTS) -> Evaluation:
    if missing := [name for name in model.features if name not in data.features]:
        raise WeirError(
            f"{model.name} was made for other features: {data.name} lacks {len(missing)} of them, such as {missing[0]};"
            " evaluate it on labelled captures"
        )
    names, label_of_row = np.unique(data.labels, return_inverse=True)
    truth = np.array([(*CLASSES, "anomaly").index(class_of(name)) for name in names])[label_of_row]
    probabilities = model.probabilities(data.X)
    by_class = probabilities @ class_shares(model.labels)
    classed = (truth < len(CLASSES)).all()
    roc = {name: _roc(truth == index, by_class[:, index]) for index, name in enumerate(CLASSES) if classed or not index}
    roc["attack"] = _roc(truth > 0, by_class[:, 1:].sum(axis=1))
    areas = {name: float(auc(*curve)) for name, curve in roc.items() if curve.size}
    costs = np.array(matrix, float)
    return Evaluation(
        least_cost=_scores(truth, least_cost(probabilities, model.labels, matrix), costs, areas),
        cost_blind=_scores(truth, likeliest(probabilities, model.labels), costs, areas),
        rows=len(data),
        unclassed=int((truth == len(CLASSES)).sum()),
        roc={name: _thin(curve) for name, curve in roc.items() if curve.size},
        trade_off=_thin(_trade_off(truth, expected_costs(probabilities, model.labels, matrix), costs)),
    )


def _settle(truth: Array, verdicts: Array, costs: Array) -> Array:
    """Give each attack of unknown class the class that is cheapest for its verdict."""
    return np.where(truth < len(CLASSES), truth, 1 + costs[1:].argmin(axis=0)[verdicts])


def _scores(truth: Array, verdicts: Array, costs: Array, areas: dict[str, float]) -> Scores:
    confusion: Array = confusion_matrix(_settle(truth, verdicts, costs), verdicts, labels=range(len(CLASSES)))
    classes, rows = np.arange(len(CLASSES)), len(truth)
    return Scores(
        accuracy=float(confusion.trace() / rows),
        error_rate=float((rows - confusion.trace()) / rows),
        false_positive_rate=_share(confusion[0, 1:].sum(), confusion[0].sum()),
        true_negative_rate=_share(confusion[0, 0], confusion[0].sum()),
        cost=float((confusion * costs).sum() / rows),
        per_class={name: _one(confusion, classes == index, areas.get(name)) for index, name in enumerate(CLASSES)},
        attack=_one(confusion, classes > 0, areas.get("attack")),
        confusion=confusion.tolist(),
    )


def _one(confusion: Array, members: Array, area: float | None) -> ClassScores:
    hits, passes = confusion[members][:, members].sum(), confusion[~members][:, ~members].sum()
    rows, verdicts = confusion[members].sum(), confusion[:, members].sum()
    return ClassScores(
        rows=int(rows),
        precision=_share(hits, verdicts),
        recall=_share(hits, rows),
        f_measure=_share(2 * hits, rows + verdicts),
        true_negative_rate=_share(passes, confusion[~members].sum()),
        accuracy=float((hits + passes) / confusion.sum()),
        auc=area,
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _roc(wanted: Array, scores: Array) -> Array:
    return np.array(roc_curve(wanted, scores)[:2]) if 0 < wanted.sum() < len(wanted) else np.zeros((2, 0))


def _trade_off(truth: Array, expected: Array, costs: Array) -> Array:
    """Alarm on one row after another, in order of what the alarm is expected to save."""
    if truth.all():
        return np.zeros((2, 0))
    alarms, silence = 1 + expected[:, 1:].argmin(axis=1), np.zeros(len(truth), int)
    alarmed, silent = (costs[_settle(truth, verdicts, costs), verdicts] for verdicts in (alarms, silence))
    step = np.unique(expected[:, 1:].min(axis=1) - expected[:, 0], return_inverse=True)[1]
    false_alarms = np.r_[0, np.bincount(step, truth == 0).cumsum()] / (truth == 0).sum()
    return np.array(
        [false_alarms, (silent.sum() + np.r_[0, np.bincount(step, alarmed - silent).cumsum()]) / len(truth)]
    )


def _thin(curve: Array) -> Curve:
    """Enough points to draw, evenly spaced along the curve."""
    if curve.shape[1] > _CURVE_POINTS:
        travelled = np.r_[0, np.abs(np.diff(curve)).sum(axis=0).cumsum()]
        curve = curve[:, np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))]
    return list(zip(*curve.tolist(), strict=True))
