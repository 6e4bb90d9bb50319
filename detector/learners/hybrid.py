"""Misuse detection joined with anomaly detection, calibrated on attacks that neither has seen.

A misuse model is sure of itself on new attacks, and wrong. So whole groups (attack types, or captures) are held out in
turn, and two logistic regressions learn from them how far to trust each part.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from config.errors import WeirError
from detector.learners.anomaly import learn_kmeans
from detector.learners.dense import logistic_layer
from detector.learners.ensembles import learn_boosting
from detector.learners.sampling import learn_resampled
from detector.learners.training import Training
from detector.models.scorers import Array, Scorer
from detector.models.scorers.combined import Hybrid
from detector.models.scorers.dense import Layer

FOLDS = 5
NEW_ATTACKS = 0.5
"""The share of attacks that are assumed to be of a type that the training data lacks."""

_MAX_ROWS = 30_000
_CLUSTERS = 256
_DAMPING = 0.005
"""The trees' regularisation for each row. Like the other settings, it was chosen on held-out attack types."""


def learn_hybrid(training: Training) -> Hybrid:
    attack_share = 1 - training.totals[0] / training.totals.sum()
    sample = training.thinned(_MAX_ROWS, _cells(training))
    by_group, by_row = sample.group_folds(FOLDS), sample.folds(FOLDS)
    judged = []
    for fold in range(FOLDS):
        held = (by_group == fold) | ((by_row == fold) & (sample.y > 0))
        rest = sample.take(~held)
        if held.any() and rest.totals[1:].any() and np.count_nonzero(rest.y == 0) >= 3:
            evidence, names = Hybrid.evidence(*_learn_parts(rest), sample.X[held])
            judged.append((np.flatnonzero(held), by_group[held] == fold, evidence, 1 + names.argmax(axis=1)))
    if {bool(label) for rows, *_ in judged for label in sample.y[rows]} != {False, True}:
        raise WeirError("hybrid needs attacks and normal rows to hold out; add more of each, or use another learner")
    rows, new, evidence, named = map(np.concatenate, zip(*judged, strict=True))
    checking = sample.take(rows)
    checking = replace(checking, weights=_as_deployed(checking, new, attack_share))
    attacks = checking.y > 0
    return Hybrid(
        *_learn_parts(sample),
        attack=_yes_or_no(evidence[:, :2], attacks, checking),
        named=_yes_or_no(evidence[attacks], (named == checking.y)[attacks], checking.take(attacks)),
        adds_label="anomaly" not in training.labels,
    )


def _learn_parts(training: Training) -> tuple[Scorer, Scorer]:
    """To the misuse model all labels weigh the same, and a large group only a little more than a small one."""
    cells = _cells(training)
    weights = np.bincount(cells)[cells] ** -0.5
    weights /= np.bincount(training.y, weights)[training.y]
    balanced = replace(training, weights=weights / weights.mean())
    damping = _DAMPING * len(weights)
    learn = partial(learn_boosting, intervals=0, max_iter=40, max_leaf_nodes=15, l2_regularization=damping)
    return learn_resampled(learn, balanced), learn_kmeans(training, _CLUSTERS)


def _as_deployed(checking: Training, new: Array, attack_share: float) -> Array:
    """Weights under which each attack type is as likely as another, and `NEW_ATTACKS` of the attacks are new."""
    normal, cells = checking.y == 0, _cells(checking)
    weights = np.where(normal, checking.weights * (1 - attack_share) / checking.totals[0], 0)
    for rows, share in ((~normal & new, NEW_ATTACKS), (~normal & ~new, 1 - NEW_ATTACKS)):
        even = 1 / np.bincount(cells[rows])[cells[rows]]
        weights[rows] = share * even / even.sum()
    weights[~normal] *= attack_share / weights[~normal].sum()
    return weights / weights.mean()


def _cells(training: Training) -> Array:
    """A number for each label within each group."""
    return np.unique(training.groups * len(training.labels) + training.y, return_inverse=True)[1]


def _yes_or_no(evidence: Array, answers: Array, checking: Training) -> Layer:
    if answers.all() or not answers.any():
        odds = np.log(1 + np.bincount(answers, minlength=2))
        return Layer(np.zeros((evidence.shape[1], 2), "f4"), odds.astype("f4"))
    return logistic_layer(evidence, replace(checking, y=answers.astype(int), labels=("no", "yes")))
