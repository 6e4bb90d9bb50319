"""Feature selection: by information gain, or bi-layer."""

from typing import Any, Self

import numpy as np
from scipy.stats import entropy
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from config.errors import WeirError
from detector.learners.bins import bin_column, category_counts
from detector.learners.estimator import check_training
from detector.learners.training import Training, stratified_folds
from detector.models.model import Rank
from detector.models.scorers import Array
from sensor.record import FEATURES


def select_features(training: Training, select: str) -> tuple[Array, tuple[Rank, ...]]:
    """The columns to keep, and the ranking that led to them."""
    gains = information_gain(training.table, training.y, training.weights, training.categories)
    order = np.argsort(-gains, kind="stable")
    accuracies: list[Any] = [None] * len(order)
    limit = select.removeprefix("gain:")
    if select == "all":
        kept = order
    elif select == "bi-layer":
        selector = BiLayerSelector(training.categories, training.seed)
        kept = selector.fit(training.table, training.y, training.weights).get_support(indices=True)
        accuracies = selector.curve_.tolist()
    elif limit.isdigit():
        if int(limit) > len(order):
            raise WeirError(f"cannot keep {limit} features: the data has {len(order)}")
        kept = order[: int(limit)]
    elif not len(kept := np.flatnonzero((gains > 0) & (gains >= float(limit)))):
        raise WeirError(f"no feature has a gain of {limit} bits; the best has {gains.max():.3f}")
    names = [FEATURES[column].name for column in training.columns[order]]
    return training.columns[np.sort(kept)], tuple(map(Rank, names, gains[order].tolist(), accuracies))


def information_gain(X: Array, y: Array, weights: Array | None = None, categories: Array | None = None) -> Array:
    """What each feature tells of the label, in bits. Numbers are first put into bins of like size."""
    labels, bins, gains = y.max() + 1, int(np.clip(np.sqrt(len(y)), 2, 256)), []
    for values, count in zip(np.asfortranarray(X).T, category_counts(categories, X), strict=True):
        codes = bin_column(values, count or bins)[0]
        joint = np.bincount(codes * labels + y, weights, (codes.max() + 1) * labels).reshape(-1, labels)
        gains.append(entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel()))
    return np.maximum(np.round(gains, 12), 0) / np.log(2)


class BiLayerSelector(SelectorMixin, BaseEstimator):
    """Adds features in order of gain, and measures a CS-MC4 tree's accuracy on a held-out third after each.

    Layer 1 cuts the ranking where that curve is highest. Layer 2 keeps those before the cut that raised it.
    """

    def __init__(self, categories: Any = None, random_state: Any = 0) -> None:
        self.categories, self.random_state = categories, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        from detector.learners.cost_trees import CSMC4  # only this selection needs the compiler

        X, y, weights = check_training(self, X, y, sample_weight)
        categories = category_counts(self.categories, X)
        self.ranking_ = np.argsort(-information_gain(X, y, weights, categories), kind="stable")
        X, y, weights = X[weights > 0][:, self.ranking_], y[weights > 0], weights[weights > 0]
        held = stratified_folds(y, 3, np.random.default_rng(check_random_state(self.random_state).randint(2**31))) == 2
        if not held.any():
            raise ValueError("bi-layer selection needs a class with 3 rows, not 1 sample or 2")
        curve = []
        for count in range(1, X.shape[1] + 1):
            tree = CSMC4(categories=categories[self.ranking_[:count]]).fit(X[~held, :count], y[~held], weights[~held])
            curve.append(tree.score(X[held, :count], y[held], weights[held]))
        self.curve_ = np.array(curve)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.curve_)), self.ranking_[layers(self.curve_)[1]])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def layers(curve: Array) -> tuple[Array, Array]:
    """The places in the ranking that each layer keeps."""
    first = np.arange(curve.argmax() + 1)
    return first, first[np.diff(curve[first], prepend=-1) > 0]
