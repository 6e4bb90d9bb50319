"""What a learner is given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detector.models.scorers import Array
from detector.models.scorers.encoding import Encoder
from sensor.record import FEATURES

NEVER = -30.0
"""The logarithmic score of a label that the training rows lack."""


@dataclass(frozen=True, eq=False)
class Training:
    X: Array
    """With a column for each of `FEATURES`, as scorers take it."""
    y: Array
    """Indices into `labels`. A part of the rows may lack some labels."""
    weights: Array
    """Above zero, and 1 on average."""
    groups: Array
    """Integers."""
    columns: Array
    """The columns that the learner may use."""
    labels: tuple[str, ...]
    costs: Array
    """Between labels, truth by verdict."""
    sampler: str = "none"
    seed: int = 0

    @cached_property
    def table(self) -> Array:
        """The columns that the learner may use."""
        return self.X[:, self.columns]

    @property
    def categories(self) -> Array:
        """For each column in use, its number of categories, or 0 for a number."""
        return np.array([len(FEATURES[column].categories) for column in self.columns])

    @property
    def totals(self) -> Array:
        """The weight of each label."""
        return np.bincount(self.y, self.weights, len(self.labels))

    def encoder(self) -> Encoder:
        return Encoder.fit(self.X, self.columns, self.categories)

    def take(self, rows: Array) -> "Training":
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows], groups=self.groups[rows])

    def folds(self, count: int) -> Array:
        return stratified_folds(self.y, count, np.random.default_rng(self.seed))

    def group_folds(self, count: int) -> Array:
        """A fold for each row that keeps groups whole and deals out each label's groups evenly, largest first."""
        groups, group_of_row, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        if len(groups) < count:
            return self.folds(count)
        label = np.zeros(len(groups), int)
        np.maximum.at(label, group_of_row, self.y)
        fold = np.empty(len(groups), int)
        fold[np.lexsort((-sizes, label))] = np.arange(len(groups)) % count
        return fold[group_of_row]

    def thinned(self, most: int, strata: Array | None = None) -> "Training":
        """About so many rows at most. Small strata (by default, labels) stay whole, and each keeps its weight."""
        if len(self.y) <= most:
            return self
        strata = self.y if strata is None else strata
        place = stratified_folds(strata, len(strata), np.random.default_rng(self.seed))
        kept = place < max(1, np.searchsorted(np.bincount(place).cumsum(), most, side="right"))
        part, strata_kept = self.take(kept), strata[kept]
        weights = part.weights * np.bincount(strata, self.weights)[strata_kept]
        weights /= np.bincount(strata_kept, part.weights)[strata_kept]
        return replace(part, weights=weights / weights.mean())


def stratified_folds(y: Array, count: int, random: np.random.Generator) -> Array:
    """A fold for each row, with each label dealt evenly. A label's first row is in fold 0, so hold out the last."""
    order = np.lexsort((random.random(len(y)), y))
    folds = np.empty(len(y), int)
    folds[order] = (np.arange(len(y)) - np.searchsorted(y[order], y[order])) % count
    return folds
