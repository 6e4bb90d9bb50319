"""scikit-learn's trees, forests and boosting, turned into compiled trees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from detector.learners.bins import telling_cuts
from detector.learners.training import NEVER, Training
from detector.models.scorers import Array
from detector.models.scorers.trees import Node, Trees


class Ranked:
    """The training rows with categories renumbered, so that like ones are neighbours and a threshold picks a subset.

    Categories are ordered along the first principal component of their label shares. A number with over `intervals`
    values is replaced by its interval, between the cuts that tell the labels apart best.
    """

    def __init__(self, training: Training, intervals: int = 0) -> None:
        self.training, self.ranks, self.cuts = training, {}, {}
        for feature in np.flatnonzero(training.categories == 0).tolist():
            if intervals and len(np.unique(values := training.table[:, feature])) > intervals:
                self.cuts[feature] = telling_cuts(values, training.y, training.weights, intervals)
        for feature in np.flatnonzero(training.categories).tolist():
            counts = np.zeros((training.categories[feature], len(training.labels)))
            np.add.at(counts, (training.table[:, feature].astype(int), training.y), training.weights)
            sizes, priors = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
            shares = (counts + priors) / (sizes + 1) - priors
            component = np.linalg.svd(shares * np.sqrt(sizes), full_matrices=False)[2][0]
            component *= np.sign(component[np.abs(component).argmax()])
            self.ranks[feature] = np.argsort(np.argsort(shares @ component, kind="stable"))

    def table(self, X: Array) -> Array:
        table = X[:, self.training.columns]
        for feature, ranks in self.ranks.items():
            table[:, feature] = ranks[table[:, feature].astype(int)]
        for feature, cuts in self.cuts.items():
            table[:, feature] = np.searchsorted(cuts, table[:, feature])
        return table

    def fit(self, estimator: Any) -> Any:
        estimator.set_params(random_state=self.training.seed)
        weights = self.training.weights if (self.training.weights != 1).any() else None
        return estimator.fit(self.table(self.training.X), self.training.y, sample_weight=weights)

    def convert(self, structure: tuple[Array, ...], support: Array, leaf_values: Array) -> Node:
        """A tree from its nodes' features, thresholds and children. Parents come first, and 0 is no child."""
        nodes = [Node(value, rows) for value, rows in zip(leaf_values, support.tolist(), strict=True)]
        described = list(zip(nodes, *(part.tolist() for part in structure), strict=True))
        for node, feature, threshold, left, right in reversed(described):
            if left > 0:
                node.feature, node.threshold, node.children = feature, threshold, [nodes[left], nodes[right]]
                share = nodes[left].support / (nodes[left].support + nodes[right].support)
                node.value = share * nodes[left].value + (1 - share) * nodes[right].value
                if feature in self.ranks:
                    node.branches = (self.ranks[feature] > threshold).astype(int)
                elif feature in self.cuts:
                    node.threshold = self.cuts[feature][int(threshold)]
        return nodes[0]

    def convert_tree(self, tree: Any, labels: Array, vote: Callable[[Array], Array] = lambda shares: shares) -> Node:
        inner = tree.tree_
        values = np.zeros((inner.node_count, len(self.training.labels)))
        values[:, labels] = vote(inner.value[:, 0])
        structure = inner.feature, inner.threshold, inner.children_left, inner.children_right
        return self.convert(structure, inner.weighted_n_node_samples, values)

    def averaged(self, ensemble: Any) -> Trees:
        labels = ensemble.classes_
        roots = [self.convert_tree(tree, labels[tree.classes_.astype(int)]) for tree in ensemble.estimators_]
        return Trees.from_nodes(roots, self.training.columns)

    def boosted(self, boosting: HistGradientBoostingClassifier) -> Trees:
        """scikit-learn keeps these trees private, so a test compares our probabilities with its own."""
        labels = np.eye(len(self.training.labels))
        scored = boosting.classes_[-boosting.n_trees_per_iteration_ :]  # of two labels, only the second
        start = np.where(self.training.totals > 0, 0, NEVER)
        start[scored] = boosting._baseline_prediction.ravel()
        roots = [Node(start, len(self.training.y))]
        for trees in boosting._predictors:
            for label, tree in zip(scored, trees, strict=True):
                nodes = tree.nodes
                structure = nodes["feature_idx"], nodes["num_threshold"], nodes["left"], nodes["right"]
                roots.append(self.convert(structure, nodes["count"], np.outer(nodes["value"], labels[label])))
        return Trees.from_nodes(roots, self.training.columns, "softmax")


def plain_tree(**options: Any) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(**{"criterion": "entropy", "min_samples_leaf": 5, **options})


def learn_tree(training: Training) -> Trees:
    ranked = Ranked(training)
    tree = ranked.fit(plain_tree())
    return Trees.from_nodes([ranked.convert_tree(tree, tree.classes_)], training.columns)


def learn_bagging(training: Training) -> Trees:
    ranked = Ranked(training)
    return ranked.averaged(ranked.fit(BaggingClassifier(plain_tree(min_samples_leaf=1), n_estimators=10)))


def learn_forest(training: Training, trees: int = 50) -> Trees:
    ranked = Ranked(training)
    return ranked.averaged(ranked.fit(RandomForestClassifier(trees, criterion="entropy")))


def learn_adaboost(training: Training) -> Trees:
    """SAMME's own probabilities, the softmax of the weighted votes. scikit-learn's are too flat to weigh costs by."""
    ranked = Ranked(training)
    boosting = ranked.fit(AdaBoostClassifier(plain_tree(max_depth=6, max_features=0.33), n_estimators=30))
    says = boosting.estimator_weights_.copy()
    if not boosting.estimator_errors_[len(boosting.estimators_) - 1]:
        says[len(boosting.estimators_) - 1] = np.log(len(training.y) * len(training.labels))  # flawless, yet given 1
    roots = [Node(np.where(training.totals > 0, 0, NEVER), len(training.y))]
    for tree, say in zip(boosting.estimators_, says, strict=False):
        votes = say * np.eye(len(tree.classes_))
        roots.append(ranked.convert_tree(tree, tree.classes_, lambda shares, votes=votes: votes[shares.argmax(axis=1)]))  # type: ignore[misc]
    return Trees.from_nodes(roots, training.columns, "softmax")


def learn_boosting(training: Training, intervals: int = 250, **options: Any) -> Trees:
    """Left to itself, scikit-learn cuts a number at 255 quantiles, which blurs the exact size of an attack."""
    ranked = Ranked(training, intervals)
    settings = {"max_iter": 100, "l2_regularization": 1.0, "max_features": 0.5, "early_stopping": False, **options}
    return ranked.boosted(ranked.fit(HistGradientBoostingClassifier(**settings)))
