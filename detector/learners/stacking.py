"""Stacking: a logistic regression over what several learners say of rows that they have not seen."""

from dataclasses import replace
from functools import partial

import numpy as np

from detector.learners.dense import learn_knn, logistic_layer
from detector.learners.ensembles import learn_forest, learn_tree
from detector.learners.sampling import resample, restore_priors
from detector.learners.training import Training
from detector.models.scorers import Scorer
from detector.models.scorers.combined import Stack

FOLDS = 3
_MAX_JUDGED = 20_000
_BASE = (learn_tree, partial(learn_forest, trees=15), learn_knn)


def learn_stacking(training: Training) -> Stack:
    judged = replace(training, groups=training.folds(FOLDS))
    sample = judged.thinned(_MAX_JUDGED)
    opinions = np.zeros((len(sample.y), len(_BASE) * len(training.labels)))
    for fold in np.unique(sample.groups):
        rows = sample.groups == fold
        opinions[rows] = Stack.opinions(_learn_parts(training.take(judged.groups != fold)), sample.X[rows])
    return Stack(_learn_parts(training), logistic_layer(opinions, sample))


def _learn_parts(training: Training) -> tuple[Scorer, ...]:
    sampled = resample(training)
    return tuple(restore_priors(learn(sampled), training, sampled) for learn in _BASE)
