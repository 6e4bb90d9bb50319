"""k-means, then class rules mined by FP-growth within each cluster."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from detector.extras import import_extra
from detector.learners.anomaly import find_centres
from detector.learners.bins import category_counts, telling_cuts
from detector.learners.estimator import check_rows, check_training
from detector.learners.selection import information_gain
from detector.learners.training import Training
from detector.models.scorers import Array
from detector.models.scorers.encoding import Encoder, nearest
from detector.models.scorers.rules import UNBOUNDED, ClusterRules, RuleSet

_INTERVALS = 8
_MAX_TRANSACTIONS = 2000
_MAX_RULES = 30
"""For one class in one cluster."""


class Condition(NamedTuple):
    feature: int
    low: float
    high: float


class ClusterRuleClassifier(ClassifierMixin, BaseEstimator):
    """Drops duplicate rows, clusters the rest, and in each cluster mines rules for each class.

    A rule joins up to `max_length` of the `n_features` features that best tell its class from the others. It holds for
    `min_support` of that class's rows, and `min_confidence` of the rows that it matches are of that class.
    """

    def __init__(
        self,
        categories: Any = None,
        n_clusters: int = 4,
        n_features: int = 10,
        max_length: int = 3,
        min_support: float = 0.02,
        min_confidence: float = 0.8,
        random_state: Any = 0,
    ) -> None:
        self.categories, self.n_clusters, self.n_features = categories, n_clusters, n_features
        self.max_length, self.min_support, self.min_confidence = max_length, min_support, min_confidence
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = check_training(self, X, y, sample_weight)
        X, y, weights = _distinct(X[weights > 0], y[weights > 0], weights[weights > 0])
        encoder = Encoder.fit(X, np.arange(X.shape[1]), category_counts(self.categories, X))
        points = encoder.encode(X)
        centres = find_centres(points, weights, self.n_clusters, self.random_state)
        homes = nearest(points, centres)
        members = [homes == cluster for cluster in np.unique(homes)]
        clusters = tuple(self._mine(X[rows], y[rows], weights[rows]) for rows in members)
        self.rules_ = ClusterRules(encoder, centres[np.unique(homes)], clusters)
        return self

    def predict_proba(self, X: Any) -> Array:
        rows = check_rows(self, X)
        return self.rules_.probabilities(rows)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _mine(self, X: Array, y: Array, weights: Array) -> RuleSet:
        X, labels = np.asfortranarray(X), len(self.classes_)
        rules, support = [], []
        for label in np.unique(y):
            for rule, matched in self._class_rules(X, y == label, weights):
                rules.append(rule + rule[-1:] * (self.max_length - len(rule)))
                support.append(np.bincount(y[matched], weights[matched], labels))
        table = np.array(rules, float).reshape(-1, self.max_length, 3)
        prior = np.clip(np.bincount(y, weights, labels) / weights.sum(), 1e-9, 1)
        columns = np.arange(X.shape[1], dtype="i4")
        supports = np.array(support, float).reshape(-1, labels)
        return RuleSet(columns, table[..., 0].astype("i4"), table[..., 1], table[..., 2], supports, prior)

    def _class_rules(self, X: Array, wanted: Array, weights: Array) -> list[tuple[list[Condition], Array]]:
        """Confident rules, the surest first, as long as each covers rows of the class that none before it does."""
        conditions = self._conditions(X, wanted, weights)
        holds = np.array([(X[:, feature] > low) & (X[:, feature] <= high) for feature, low, high in conditions])
        if not len(holds):
            return []
        itemsets = self._frequent(holds[:, wanted].T)
        # Rows that meet the same conditions are counted together.
        packed = np.ascontiguousarray(np.packbits(holds, axis=0).T)
        _, first, pattern = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        holds, hits, rows = holds[:, first], np.bincount(pattern, weights * wanted), np.bincount(pattern, weights)
        matches = [holds[items].all(axis=0) for items in itemsets]
        confidence = [hits[matched].sum() / (rows[matched].sum() + 1) for matched in matches]
        uncovered = hits.copy()
        rules: list[tuple[list[Condition], Array]] = []
        for index in np.argsort(np.negative(confidence), kind="stable"):
            adds_enough = uncovered[matches[index]].sum() >= self.min_support * hits.sum() / 4
            if confidence[index] >= self.min_confidence and adds_enough and len(rules) < _MAX_RULES:
                uncovered[matches[index]] = 0
                rules.append(([conditions[item] for item in itemsets[index]], matches[index][pattern]))
        return rules

    def _conditions(self, X: Array, wanted: Array, weights: Array) -> list[Condition]:
        """The categories and intervals of the most telling features."""
        sample = np.r_[_spread(np.flatnonzero(wanted)), _spread(np.flatnonzero(~wanted))]
        X, wanted, categories = X[sample], wanted[sample].astype(int), category_counts(self.categories, X[sample])
        gains, conditions = information_gain(X, wanted, weights[sample], categories), []
        for feature in np.argsort(-gains, kind="stable")[: min(self.n_features, np.count_nonzero(gains))].tolist():
            if categories[feature]:
                conditions += [Condition(feature, code - 0.5, code + 0.5) for code in np.unique(X[wanted > 0, feature])]
                continue
            edges = [-UNBOUNDED, *telling_cuts(X[:, feature], wanted, weights[sample], _INTERVALS), UNBOUNDED]
            conditions += [Condition(feature, low, high) for low, high in pairwise(edges) if len(edges) > 2]
        return conditions

    def _frequent(self, transactions: Array) -> list[list[int]]:
        """Shortest first, so that of equally sure rules the simplest is kept."""
        frame = import_extra("pandas", "learn").DataFrame(_spread(transactions))
        found = import_extra("mlxtend.frequent_patterns", "learn").fpgrowth(
            frame, self.min_support, max_len=self.max_length
        )
        return sorted((sorted(items) for items in found["itemsets"]), key=lambda items: (len(items), items))


def _spread(rows: Array) -> Array:
    """An even sample that is small enough to mine."""
    return rows[:: 1 + len(rows) // _MAX_TRANSACTIONS]


def _distinct(X: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    cells = np.ascontiguousarray(np.column_stack([X, y.astype(X.dtype)]))
    first = np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), return_index=True)[1]
    return X[first], y[first], weights[first]


def learn_cluster_rules(training: Training) -> ClusterRules:
    classifier = ClusterRuleClassifier(training.categories, random_state=training.seed)
    rules, columns = classifier.fit(training.table, training.y, training.weights).rules_, training.columns.astype("i4")
    clusters = tuple(replace(cluster, columns=columns) for cluster in rules.clusters)
    return ClusterRules(replace(rules.encoder, columns=columns), rules.centres, clusters)
