"""The default model's scorer: for each kind of attack, small boosted trees that give its odds against normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from detector.models.scorers import Array, Scorer, check_array, check_columns, demand, shapley

DEPTH = 3
SPLITS, LEAVES = (1 << DEPTH) - 1, 1 << DEPTH
MAX_TREES = 10_000

TREE = np.dtype([("column", "u2", (SPLITS,)), ("threshold", "f4", (SPLITS,)), ("leaf", "f4", (LEAVES,))], align=True)
TERM = np.dtype([("column", "i8"), ("least", "f4"), ("ends_clause", "?")], align=True)
EXPERT = np.dtype([(name, "i8") for name in ("label", "first_term", "end_term", "first_tree", "end_tree")])


@dataclass(frozen=True, eq=False)
class Clause:
    """The sum of some features is at least so much."""

    columns: Array
    least: float

    def __post_init__(self) -> None:
        check_columns(self.columns)
        demand(len(self.columns), "a clause has no features")

    def holds(self, X: Array) -> Array:
        return X[:, self.columns].sum(axis=1) >= self.least


@dataclass(frozen=True, eq=False)
class Expert:
    """Complete trees, each stored level by level. Their leaves add up to the log of the odds."""

    label: int
    scope: tuple[Clause, ...]
    """It is asked only about rows that meet every clause, which few ordinary ones do."""
    columns: Array
    feature: Array
    """For each tree and split, an index into `columns`."""
    threshold: Array
    leaf: Array

    def __post_init__(self) -> None:
        check_columns(self.columns)
        check_array(self.feature, "i4", None, SPLITS, least=0, most=len(self.columns) - 1)
        check_array(self.threshold, "f4", len(self.feature), SPLITS)
        check_array(self.leaf, "f4", len(self.feature), LEAVES, least=-1e3, most=1e3)

    def log_odds(self, X: Array) -> Array:
        """For a few rows, whatever the scope."""
        rows, trees = np.arange(len(X))[:, None], np.arange(len(self.leaf))
        node = np.zeros((len(X), len(trees)), int)
        for _ in range(DEPTH):
            node = 2 * node + 1 + (X[rows, self.columns[self.feature[trees, node]]] > self.threshold[trees, node])
        return self.leaf[trees, node - SPLITS].sum(axis=1)


@dataclass(frozen=True, eq=False)
class Experts(Scorer):
    labels: int
    experts: tuple[Expert, ...]

    def __post_init__(self) -> None:
        demand(all(0 < expert.label < self.labels for expert in self.experts), "an expert has no label")
        demand(sum(len(expert.leaf) for expert in self.experts) <= MAX_TREES, "there are too many trees")

    @property
    def outputs(self) -> int:
        return self.labels

    def probabilities(self, X: Array) -> Array:
        from detector.models.scorers.consult import consult  # reading a model needs no compiler

        probabilities = np.zeros((len(X), self.labels), np.float32)
        consult(*_flatten(X), *self._tables, probabilities)
        return probabilities

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        """Each feature's part in the log of the odds, as a typical normal row is turned into this one."""
        weights = np.zeros(len(row))
        for expert in (expert for expert in self.experts if expert.label == label):
            weights += shapley(expert.log_odds, row, typical, expert.columns)
        return weights

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        experts: list[tuple[int, ...]] = []
        terms: list[tuple[int, float, bool]] = []
        trees: list[tuple[Array, ...]] = []
        for expert in self.experts:
            first_term, first_tree = len(terms), len(trees)
            for clause in expert.scope:
                terms += [(column, clause.least, column == clause.columns[-1]) for column in clause.columns]
            trees += zip(expert.columns[expert.feature], expert.threshold, expert.leaf, strict=True)
            experts.append((expert.label, first_term, len(terms), first_tree, len(trees)))
        return _table(experts, EXPERT), _table(terms, TERM), _table(trees, TREE)


def _table(rows: list[Any], dtype: np.dtype[Any]) -> Array:
    return np.array(rows, np.dtype((np.record, dtype)))


def _flatten(X: Array) -> tuple[Array, int]:
    """The rows' memory and the step between them, so that one compiled walk serves every layout without a copy."""
    if X.dtype != np.float32 or X.strides[1] != 4 or X.strides[0] < 0 or X.strides[0] % 4 or not X.flags.aligned:
        X = np.array(X, np.float32, order="C")
    stride = X.strides[0] // 4
    return np.lib.stride_tricks.as_strided(X, ((len(X) - 1) * stride + X.shape[1],), (4,), writeable=False), stride
