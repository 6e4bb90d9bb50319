"""Scorers turn rows into probabilities. They hold data only, so a model file can hold them.

A scorer is a frozen dataclass of numbers, arrays, other dataclasses and other scorers. It checks itself in
`__post_init__`, since a file may say anything. A field named `columns` holds columns of `FEATURES`; a file holds their
names instead, so that it outlives a change in their order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray
Verdicts = Callable[[Array], list[str]]
"""Names a label for each row of probabilities."""

SCORERS = {
    "trees": "detector.models.scorers.trees:Trees",
    "experts": "detector.models.scorers.experts:Experts",
    "network": "detector.models.scorers.dense:Network",
    "kernel-machine": "detector.models.scorers.dense:KernelMachine",
    "neighbours": "detector.models.scorers.dense:Neighbours",
    "centroids": "detector.models.scorers.dense:Centroids",
    "cluster-rules": "detector.models.scorers.rules:ClusterRules",
    "reweighted": "detector.models.scorers.combined:Reweighted",
    "stack": "detector.models.scorers.combined:Stack",
    "hybrid": "detector.models.scorers.combined:Hybrid",
}
"""Each scorer under the name that files use. A file can make Weir import these and nothing else."""

_LARGEST = 1e30
_ORDERS = 4


class Scorer(ABC):
    @property
    @abstractmethod
    def outputs(self) -> int:
        """The number of labels."""

    @abstractmethod
    def probabilities(self, X: Array) -> Array:
        """A probability for each row and label."""

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        """How far each column moved one row towards a label. `typical` is NaN where a column is unused."""
        return shapley(lambda X: self.probabilities(X)[:, label], row, typical, np.flatnonzero(~np.isnan(typical)))

    def rules(self, labels: tuple[str, ...], verdicts: Verdicts) -> Iterator[str]:
        """Lines for a person to read, if the scorer has any."""
        return iter(())


def shapley(score: Callable[[Array], Array], row: Array, typical: Array, columns: Array) -> Array:
    """Sampled Shapley values: a typical normal row is turned into this one, a feature at a time and in several
    orders, and each feature is credited with the change that it made to the score.
    """
    differing = columns[typical[columns] != row[columns]]
    turns = np.random.default_rng(0).random((_ORDERS, len(differing))).argsort(axis=1)
    turns = np.r_[turns, len(differing) - 1 - turns]
    steps = np.tile(row, (len(turns), len(differing) + 1, 1))
    changed = turns[:, None] < np.arange(len(differing) + 1)[:, None]
    steps[..., differing] = np.where(changed, row[differing], typical[differing])
    gains = np.diff(score(steps.reshape(-1, len(row))).reshape(len(turns), -1))
    weights = np.zeros(len(row))
    weights[differing] = np.take_along_axis(gains, turns, axis=1).mean(axis=0)
    return weights


def demand(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_array(array: Array, dtype: str, *shape: int | None, least: float = -_LARGEST, most: float = _LARGEST) -> None:
    """Demand a type, a shape (None is any length) and a range of values, which NaN is never within."""
    demand(array.dtype == dtype and array.ndim == len(shape), "an array has the wrong type")
    demand(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), "an array has a wrong size")
    demand(not array.size or least <= float(array.min()) <= float(array.max()) <= most, "a value is out of range")


def check_columns(columns: Array) -> None:
    check_array(columns, "i4", None, least=0)
    demand(len(set(columns.tolist())) == len(columns), "a feature is named twice")


def softmax(scores: Array) -> Array:
    scores = np.nan_to_num(scores, posinf=_LARGEST, neginf=-_LARGEST)
    return normalise(np.exp(scores - scores.max(axis=1, keepdims=True)))


def normalise(votes: Array) -> Array:
    return votes / (votes @ np.ones(votes.shape[1], votes.dtype))[:, None]  # several times faster than sum()
