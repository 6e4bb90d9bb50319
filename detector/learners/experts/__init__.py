"""The learner of the default model: for each kind of attack, monotone boosted trees over the features of its brief."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from config.errors import WeirError
from detector.datasets.thinning import first_of_each_sort
from detector.kinds import KINDS
from detector.learners.experts.briefs import BRIEFS, Brief
from detector.learners.training import Training
from detector.models.scorers import Array
from detector.models.scorers.experts import DEPTH, LEAVES, SPLITS, Clause, Expert, Experts
from sensor.record import COLUMN

TREES = 32
LEARNING_RATE = 0.4
STEPS_PER_DOUBLING = 3
BACKGROUND_ROWS = 500
SIDE_WEIGHT = 2000.0
"""The total weight of the attack's rows, and of the ordinary ones."""

RIVAL_WEIGHT = 0.1
"""Other attacks count against a kind too, but to misname an attack is a smaller fault than to invent one."""


def learn_experts(training: Training) -> Experts:
    """A bare class gets the experts of each of its kinds that fits some of its rows."""
    if len(training.columns) < len(COLUMN):
        raise WeirError("the learner modern needs labelled captures and all features; give it a manifest")
    experts = []
    for label, name in enumerate(training.labels[1:], 1):
        kinds = [name] if name in BRIEFS else [kind for kind in BRIEFS if KINDS[kind].attack_class == name]
        experts += [expert for kind in kinds if (expert := learn_expert(training, label, BRIEFS[kind]))]
    return Experts(len(training.labels), tuple(experts))


def learn_expert(training: Training, label: int, brief: Brief) -> Expert | None:
    scope = tuple(Clause(_columns(names), float(least)) for names, least in brief.scope.items())
    raising, lowering = _columns(brief.raising), _columns(brief.lowering)
    columns = np.r_[raising, lowering]
    in_scope = np.all([clause.holds(training.X) for clause in scope], axis=0)
    if not in_scope[training.y == label].any():
        return None
    rivals = [index for index, name in enumerate(training.labels) if index not in (0, label) and name != "anomaly"]
    background = np.flatnonzero(~in_scope & (training.y == 0))
    background = np.random.default_rng(training.seed).permutation(background)[:BACKGROUND_ROWS]
    sides = [
        _weighed(training, np.flatnonzero(in_scope & (training.y == label)), columns, SIDE_WEIGHT),
        _weighed(training, np.r_[np.flatnonzero(in_scope & (training.y == 0)), background], columns, SIDE_WEIGHT),
        _weighed(training, np.flatnonzero(in_scope & np.isin(training.y, rivals)), columns, SIDE_WEIGHT * RIVAL_WEIGHT),
    ]
    rows, weights = map(np.concatenate, zip(*sides, strict=True))
    booster = HistGradientBoostingClassifier(
        max_iter=TREES,
        learning_rate=LEARNING_RATE,
        max_depth=DEPTH,
        min_samples_leaf=1,
        l2_regularization=1.0,
        monotonic_cst=[1] * len(raising) + [-1] * len(lowering),
        early_stopping=False,
        random_state=training.seed,
    ).fit(training.X[rows][:, columns], training.y[rows] == label, sample_weight=weights)
    return Expert(label, scope, columns, *_complete_trees(booster))


def _columns(names: str) -> Array:
    return np.array([COLUMN[name] for name in names.split()], "i4")


def _weighed(training: Training, rows: Array, columns: Array, total: float) -> tuple[Array, Array]:
    """Rows that look alike to this expert count once in each source, and a large source only as its square root."""
    kept, weights = [rows[:0]], [np.zeros(0)]
    for group in np.unique(training.groups[rows]):
        members = rows[training.groups[rows] == group]
        kept.append(members[first_of_each_sort(training.X[members], columns, STEPS_PER_DOUBLING)])
        weights.append(training.weights[kept[-1]] / np.sqrt(len(kept[-1])))
    weight = np.concatenate(weights)
    return np.concatenate(kept), weight * total / (weight.sum() or 1)


def _complete_trees(booster: HistGradientBoostingClassifier) -> tuple[Array, Array, Array]:
    """Each tree's features, thresholds and leaves, with early leaves repeated down to the full depth."""
    trees = [predictor.nodes for (predictor,) in booster._predictors]
    feature, threshold = np.zeros((len(trees), SPLITS), "i4"), np.zeros((len(trees), SPLITS), "f4")
    leaf = np.zeros((len(trees), LEAVES), "f4")
    for tree, nodes in enumerate(trees):
        places = [0]
        for split in range(SPLITS):
            node = nodes[places[split]]
            feature[tree, split], threshold[tree, split] = node["feature_idx"], node["num_threshold"]
            places += [places[split]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
        leaf[tree] = nodes["value"][places[SPLITS:]]
    leaf[0] += booster._baseline_prediction.item()
    return feature, threshold, leaf
