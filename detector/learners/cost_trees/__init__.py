"""The cost-sensitive trees CS-MC4 and CS-CRT, after Tanagra's."""

from dataclasses import replace

import numpy as np

from detector.learners.cost_trees.estimators import CSCRT, CSMC4, CostTree
from detector.learners.sampling import prior_ratios, resample, restore_priors
from detector.learners.training import Training
from detector.models.scorers import Scorer
from detector.models.scorers.trees import Trees

__all__ = ["CSCRT", "CSMC4"]


def learn_mc4(training: Training) -> Scorer:
    tree = CSMC4(costs=_present_costs(training), categories=training.categories)
    return _scorer(tree.fit(training.table, training.y, training.weights), training)


def learn_crt(training: Training) -> Scorer:
    held = training.folds(3) == 2
    growing, pruning = training.take(~held), training.take(held)
    sampled = resample(growing)
    tree = CSCRT(costs=_present_costs(training), categories=training.categories).fit(
        np.concatenate([sampled.table, pruning.table]),
        np.r_[sampled.y, pruning.y],
        np.r_[sampled.weights, pruning.weights / prior_ratios(growing, sampled)[pruning.y]],
        held_out=np.repeat([False, True], [len(sampled.y), len(pruning.y)]),
    )
    return restore_priors(_scorer(tree, training), growing, sampled)


def _present_costs(training: Training) -> np.ndarray:
    present = np.unique(training.y)
    return training.costs[np.ix_(present, present)]


def _scorer(tree: CostTree, training: Training) -> Trees:
    values = np.zeros((len(tree.tree_.values), len(training.labels)), np.float32)
    values[:, tree.classes_] = tree.tree_.values
    return replace(tree.tree_, columns=training.columns.astype("i4"), values=values)
