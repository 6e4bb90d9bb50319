"""The one way from labelled rows to a model: select features, resample, learn."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from config.costs import CLASSES, KDD_COSTS, CostMatrix
from config.errors import WeirError
from detector.datasets import Dataset
from detector.kinds import class_of
from detector.learners import LEARNERS
from detector.learners.sampling import learn_resampled
from detector.learners.selection import select_features
from detector.learners.training import Training
from detector.models import Model
from detector.models.scorers import Array, Scorer
from detector.models.verdicts import label_costs
from sensor.record import COLUMN, FEATURES

MIN_ROWS = 10


class Recipe(NamedTuple):
    learner: str
    select: str = "all"
    sample: str = "none"
    seed: int = 0

    def __str__(self) -> str:
        options = [self.select] * (self.select != "all") + [self.sample] * (self.sample != "none")
        return ", ".join([self.learner, *options])


def train(data: Dataset, recipe: Recipe, matrix: CostMatrix = KDD_COSTS, name: str = "") -> Model:
    """Train a model. The matrix guides pruning and thresholds; verdicts use whichever matrix is in force later."""
    learner = LEARNERS[recipe.learner]
    training = prepare(data, recipe, matrix)
    if len(training.labels) == 1 and (learner.labels != "anomaly" or recipe.select != "all"):
        raise WeirError(f"{data.name} has no attacks; add some, or use the learner kmeans with all features")
    columns, ranking = select_features(training, recipe.select)
    training = replace(training, columns=columns)
    learn = load_learner(recipe.learner)
    scorer = learn(training) if learner.holds_out else learn_resampled(learn, training)
    known = ("normal",) if learner.labels == "anomaly" else training.labels
    normal = training.table[training.y == 0]
    features = tuple(FEATURES[column].name for column in columns)
    return Model(
        name=_printable(name or recipe.learner),
        features=features,
        labels=known if learner.labels == "given" or "anomaly" in known else (*known, "anomaly"),
        trained_on=_printable(f"{data.name} ({len(data):,} rows)"),
        ordinary=dict(zip(features, np.quantile(normal, 0.99, axis=0, method="higher").tolist(), strict=True)),
        typical=dict(zip(features, map(_typical, normal.T, training.categories), strict=True)),
        scorer=scorer,
        method=str(recipe),
        ranking=ranking,
    )


def load_learner(name: str) -> Callable[[Training], Scorer]:
    return resolve_name(f"detector.learners.{LEARNERS[name].place}")


def prepare(data: Dataset, recipe: Recipe, matrix: CostMatrix = KDD_COSTS) -> Training:
    """The rows as a learner takes them."""
    if np.count_nonzero(data.labels == "normal") < MIN_ROWS:
        raise WeirError(f"{data.name} has under {MIN_ROWS} normal rows; add ordinary traffic to learn from")
    names, y = np.unique(data.labels, return_inverse=True)
    labels = tuple(sorted(names.tolist(), key=lambda label: (*CLASSES, "anomaly").index(class_of(label))))
    return Training(
        X=data.X,
        y=np.array([labels.index(name) for name in names])[y],
        weights=np.ones(len(y)),
        groups=np.unique(data.groups, return_inverse=True)[1],
        columns=np.array([COLUMN[name] for name in data.features]),
        labels=labels,
        costs=label_costs(labels, matrix),
        sampler=recipe.sample,
        seed=recipe.seed,
    )


def _typical(values: Array, categories: int) -> float:
    return float(np.bincount(values.astype(int)).argmax() if categories else np.quantile(values, 0.5, method="lower"))


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text)
