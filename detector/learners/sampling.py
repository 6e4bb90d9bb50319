"""Resampling against class imbalance, and the correction of the priors that it changes."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median_high, median_low
from typing import Any

import numpy as np

from detector.extras import import_extra
from detector.learners.training import Training
from detector.models.scorers import Array, Scorer
from detector.models.scorers.combined import Reweighted
from sensor.record import FEATURES


def learn_resampled(learn: Callable[[Training], Scorer], training: Training) -> Scorer:
    sampled = resample(training)
    return restore_priors(learn(sampled), training, sampled)


def restore_priors(scorer: Scorer, original: Training, sampled: Training) -> Scorer:
    return scorer if sampled is original else Reweighted(scorer, prior_ratios(original, sampled).astype("f4"))


def prior_ratios(original: Training, sampled: Training) -> Array:
    """How much commoner each label is in truth than in the sample."""
    before, after = (part.totals / part.totals.sum() for part in (original, sampled))
    return np.divide(before, after, out=np.ones(len(after)), where=after > 0)


def resample(training: Training) -> Training:
    """Cut every label down to the median label's size, or raise it to that size and to a fifth of the largest.

    Full balance would leave KDD 52 rows a class, or make up 200,000.
    """
    sizes = {label: int(size) for label, size in enumerate(np.bincount(training.y)) if size}
    if training.sampler == "none" or len(sizes) < 2:
        return training
    if training.sampler == "under":
        targets = {label: min(size, median_low(sizes.values())) for label, size in sizes.items()}
        return _pick(training, import_extra("imblearn.under_sampling", "learn").RandomUnderSampler, targets)
    floor = max(median_high(sizes.values()), max(sizes.values()) // 5)
    targets = {label: floor for label, size in sizes.items() if size < floor}
    if training.sampler == "over":
        return _pick(training, import_extra("imblearn.over_sampling", "learn").RandomOverSampler, targets)
    return _smote(training, {label: size for label, size in targets.items() if sizes[label] > 1})


def _pick(training: Training, sampler: Any, targets: dict[int, int]) -> Training:
    indices = np.arange(len(training.y))[:, None]
    rows, _ = sampler(sampling_strategy=targets, random_state=training.seed).fit_resample(indices, training.y)
    return training.take(rows[:, 0])


def _smote(training: Training, targets: dict[int, int]) -> Training:
    """Numbers are interpolated on a logarithmic scale; categories and yes-or-no features take their neighbours'."""
    if not targets:
        return training
    samplers = import_extra("imblearn.over_sampling", "learn")
    types = np.array([FEATURES[column].type for column in training.columns])
    nominal = np.isin(types, ("category", "bool"))
    neighbours = min(5, *(int(np.count_nonzero(training.y == label)) - 1 for label in targets))
    options = {"sampling_strategy": targets, "k_neighbors": neighbours, "random_state": training.seed}
    if nominal.all() or not nominal.any():
        sampler = (samplers.SMOTEN if nominal.all() else samplers.SMOTE)(**options)
    else:
        sampler = samplers.SMOTENC(nominal.tolist(), **options)
    table, y = sampler.fit_resample(np.where(nominal, training.table, np.arcsinh(training.table)), training.y)
    made, labels = table[len(training.y) :], y[len(training.y) :]
    made[:, ~nominal] = np.sinh(made[:, ~nominal])
    X = np.zeros((len(made), training.X.shape[1]), np.float32)
    X[:, training.columns] = np.where(types == "count", made.round(), made)
    weights = training.totals[labels] / np.bincount(training.y)[labels]
    return replace(
        training,
        X=np.concatenate([training.X, X]),
        y=y,
        weights=np.r_[training.weights, weights],
        groups=np.r_[training.groups, np.full(len(X), -1)],
    )
