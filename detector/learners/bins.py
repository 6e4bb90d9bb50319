"""Columns as small integers, so that rows can be counted instead of sorted."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from detector.models.scorers import Array


def bin_column(values: Array, most: int) -> tuple[Array, Array, Array]:
    """Each value's bin, and each bin's least and greatest value. Equal values share a bin; bins hold like numbers."""
    distinct, counts = np.unique(values, return_counts=True)
    ends = np.arange(len(distinct))
    if len(distinct) > most:
        ends = np.unique(np.searchsorted(counts.cumsum(), np.linspace(0, len(values), most + 1)[1:]))
    return np.searchsorted(distinct[ends], values), distinct[np.r_[0, ends[:-1] + 1]], distinct[ends]


def telling_cuts(values: Array, y: Array, weights: Array, intervals: int) -> Array:
    """The sorted thresholds of an entropy tree over one column."""
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=intervals, random_state=0)
    splits = tree.fit(values[:, None], y, weights).tree_
    return np.sort(splits.threshold[splits.feature == 0])


def category_counts(categories: Array | None, X: Array) -> Array:
    """Check an estimator's `categories`: for each feature, its number of categories, or 0 for a number."""
    counts = np.zeros(X.shape[1], int) if categories is None else np.asarray(categories, int)
    if counts.shape != (X.shape[1],) or counts.min() < 0 or counts.max() > 1024:
        raise ValueError("categories must give each feature a number from 0 to 1024")
    codes = X[:, counts > 0]
    if ((codes < 0) | (codes >= counts[counts > 0]) | (codes != np.floor(codes))).any():
        raise ValueError("a category must be a whole number below its feature's number of categories")
    return counts
