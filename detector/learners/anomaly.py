"""Anomaly detection from normal rows alone: the distance to the nearest k-means centre."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.validation import validate_data

from detector.learners.estimator import check_rows, check_weights
from detector.learners.training import Training
from detector.models.scorers import Array
from detector.models.scorers.dense import Centroids

CLUSTERS = 64
FALSE_ALARMS = 0.01
"""The share of normal rows that get a probability of anomaly above one half."""

_MAX_ROWS = 40_000
_TIE = 1e-3


class KMeansDetector(OutlierMixin, BaseEstimator):
    """A row is an outlier when it is farther from every centre than all but `contamination` of the training rows."""

    def __init__(self, n_clusters: int = 8, contamination: float = 0.1, random_state: Any = 0) -> None:
        self.n_clusters, self.contamination, self.random_state = n_clusters, contamination, random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float32)
        weights = check_weights(sample_weight, len(X))
        self.centres_ = find_centres(X, weights, self.n_clusters, self.random_state)
        self.offset_ = np.quantile(self._scores(X), self.contamination, weights=weights, method="inverted_cdf") + 1e-9
        return self

    def score_samples(self, X: Any) -> Array:
        """The distance to the nearest centre, negated."""
        return self._scores(check_rows(self, X))

    def decision_function(self, X: Any) -> Array:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _scores(self, X: Array) -> Array:
        return -np.linalg.norm(X - self.centres_[pairwise_distances_argmin(X, self.centres_)], axis=1).astype(float)


def find_centres(points: Array, weights: Array, most: int, seed: Any) -> Array:
    """k-means on the distinct points, so that neither their order nor their repetition matters."""
    cells = np.ascontiguousarray(points[weights > 0])
    _, first, same = np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    kmeans = KMeans(min(most, len(first)), max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kmeans.fit(cells[first], sample_weight=np.bincount(same, weights[weights > 0])).cluster_centers_


def learn_kmeans(training: Training, clusters: int = CLUSTERS) -> Centroids:
    """The centres come from two thirds of the normal rows, and the probabilities from the rest, in whole groups."""
    normal = training.take(training.y == 0)
    folds = normal.group_folds(3)
    if not 0.1 < np.mean(folds == 2) < 0.9:
        folds = normal.folds(3)
    fitting, checking = (normal.take(rows).thinned(_MAX_ROWS) for rows in (folds < 2, folds == 2))
    encoder = fitting.encoder()
    detector = KMeansDetector(min(clusters, max(1, len(fitting.y) // 20)), FALSE_ALARMS, training.seed)
    detector.fit(encoder.encode(fitting.X), sample_weight=fitting.weights)
    distances = -detector.score_samples(encoder.encode(checking.X))
    return Centroids(encoder, detector.centres_, *_calibrate(distances, checking.weights))


def _calibrate(distances: Array, weights: Array) -> tuple[Array, Array]:
    """Distances, and at each the log odds: `FALSE_ALARMS` against the share of normal rows that lie as far out.

    Past the farthest normal row the odds keep rising, and reach a thousand times more at twice its distance.
    """
    tails = np.geomspace(1, 1 / len(distances), 100)
    knots = np.unique(np.quantile(distances, 1 - tails, weights=weights, method="inverted_cdf") // _TIE * _TIE)
    shares = np.array([weights[distances >= knot - _TIE].sum() for knot in knots]) / weights.sum()
    log_odds = np.log(FALSE_ALARMS / np.maximum(shares, 1 / len(distances)))
    return np.r_[knots, 2 * knots[-1] + 1], np.r_[log_odds, max(0, log_odds[-1]) + np.log(1000)]
