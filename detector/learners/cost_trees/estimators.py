"""CS-MC4 and CS-CRT as scikit-learn classifiers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from detector.learners.bins import category_counts
from detector.learners.cost_trees.growth import Grower
from detector.learners.cost_trees.pruning import prune_bottom_up, prune_by_complexity
from detector.learners.estimator import check_rows, check_training
from detector.learners.training import stratified_folds
from detector.models.scorers import Array
from detector.models.scorers.trees import Node, Trees


class CostTree(ClassifierMixin, BaseEstimator):
    """A tree that predicts the class of least expected cost.

    `costs` is truth by verdict, in the order of `classes_`; without it every mistake costs 1. `categories` gives each
    feature's number of categories, coded from 0, or 0 for a number. `min_leaf` is the least weight of a branch.
    """

    costs: Any
    categories: Any
    min_leaf: float
    classes_: Array
    tree_: Trees

    def predict_proba(self, X: Any) -> Array:
        rows = check_rows(self, X)
        return self.tree_.probabilities(rows).astype(np.float64)

    def predict(self, X: Any) -> Array:
        verdicts = (self.predict_proba(X) @ self._cost_matrix()).argmin(axis=1)
        return self.classes_[verdicts]

    def _cost_matrix(self) -> Array:
        costs = 1 - np.eye(len(self.classes_)) if self.costs is None else np.asarray(self.costs, float)
        if costs.shape != (len(self.classes_),) * 2:
            raise ValueError(f"costs must have a row and a column for each of the {len(self.classes_)} classes")
        return costs

    def _grow(self, X: Array, y: Array, weights: Array, gini: bool) -> list[Node]:
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        categories = category_counts(self.categories, X)
        return Grower(X, y, weights, len(self.classes_), categories, gini, self.min_leaf).grow()


class CSMC4(CostTree):
    """C4.5's growth; leaves smoothed by `m` imagined rows of the class priors; pruned by expected cost."""

    def __init__(self, costs: Any = None, categories: Any = None, min_leaf: float = 5, m: float = 2) -> None:
        self.costs, self.categories, self.min_leaf, self.m = costs, categories, min_leaf, m

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = check_training(self, X, y, sample_weight)
        nodes = self._grow(X, y, weights, gini=False)
        imagined = self.m * nodes[0].value / nodes[0].support
        for node in reversed(nodes):
            node.value = (node.value + imagined) / (node.support + self.m)
            for child in node.children:
                if child.support < self.min_leaf:  # the branch of rare and unseen categories
                    child.value = node.value
        prune_bottom_up(nodes, self._cost_matrix())
        self.tree_ = Trees.from_nodes(nodes[:1], np.arange(X.shape[1]))
        return self


class CSCRT(CostTree):
    """CART's growth; pruned by cost-complexity, in misclassification cost, on one held-out fold of `folds`."""

    def __init__(
        self,
        costs: Any = None,
        categories: Any = None,
        min_leaf: float = 1,
        folds: int = 3,
        standard_errors: float = 1,
        random_state: Any = 0,
    ) -> None:
        self.costs, self.categories, self.min_leaf = costs, categories, min_leaf
        self.folds, self.standard_errors, self.random_state = folds, standard_errors, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, held_out: Array | None = None) -> Self:
        """`held_out` marks the rows to prune on, in place of a random fold."""
        X, y, weights = check_training(self, X, y, sample_weight)
        if held_out is None:
            random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            held_out = np.zeros(len(y), bool)
            held_out[weights > 0] = stratified_folds(y[weights > 0], self.folds, random) == self.folds - 1
        nodes = self._grow(X[~held_out], y[~held_out], weights[~held_out], gini=True)
        if held_out.any():
            reached = self._reach(nodes, X[held_out], y[held_out], weights[held_out])
            prune_by_complexity(nodes, self._cost_matrix(), reached, self.standard_errors)
        for node in nodes:
            node.value = node.value / node.support
        self.tree_ = Trees.from_nodes(nodes[:1], np.arange(X.shape[1]))
        return self

    def _reach(self, nodes: list[Node], X: Array, y: Array, weights: Array) -> Array:
        """The weight of each label among the rows that reach each node."""
        category_counts(self.categories, X)
        rows_at, reached = {nodes[0]: np.arange(len(y))}, []
        for node in nodes:
            rows = rows_at.pop(node)
            reached.append(np.bincount(y[rows], weights[rows], len(self.classes_)))
            if node.children:
                values = X[rows, node.feature]
                if node.branches is None:
                    right = values > np.float64(node.threshold)
                else:
                    right = node.branches[values.astype(int)] == 1
                rows_at.update(zip(node.children, (rows[~right], rows[right]), strict=True))
        return np.array(reached)
