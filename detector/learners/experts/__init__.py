"""The learner of the default model: for each kind of attack, monotone boosted trees over the features of its brief."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from config.errors import WeirError
from detector.datasets.thinning import first_of_each_sort
from detector.kinds import KINDS, class_of
from detector.learners.experts.briefs import BRIEFS, Brief
from detector.learners.training import Training
from detector.models.scorers import Array
from detector.models.scorers.experts import DEPTH, LEAVES, SPLITS, Clause, Expert, Experts
from sensor.record import COLUMN, FEATURES

MOST_TREES = 80
LEARNING_RATE = 0.6
STEPS_PER_DOUBLING = 3
BACKGROUND_ROWS = 500
SIDE_WEIGHT = 20_000.0
"""The total weight of the attack's rows, and of the ordinary ones."""

COPIES, BLUR = 4, 0.25
"""Each row is learned several times, a little busier or quieter, so that the odds rise gradually between the sides."""

RIVAL_WEIGHT, KIN_WEIGHT = 0.03, 0.001
"""Attacks of another class, and other kinds of its own, count against a kind too. To misname is a lesser fault."""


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
    raising, lowering = _columns(brief.raising), _columns(brief.lowering)
    columns = np.r_[raising, lowering]
    in_scope = _in_scope(training.X, brief)
    if not in_scope[training.y == label].any():
        return None
    rivals = np.flatnonzero(in_scope & (training.y != label) & _are_claimed(training))
    classes = np.array([class_of(name) for name in training.labels])
    kin = classes[training.y[rivals]] == classes[label]
    background = np.flatnonzero(~in_scope & (training.y == 0))
    background = np.random.default_rng(training.seed).permutation(background)[:BACKGROUND_ROWS]
    sides = [
        _weighed(training, np.flatnonzero(in_scope & (training.y == label)), columns, SIDE_WEIGHT),
        _weighed(training, np.r_[np.flatnonzero(in_scope & (training.y == 0)), background], columns, SIDE_WEIGHT),
        _weighed(training, rivals[~kin], columns, SIDE_WEIGHT * RIVAL_WEIGHT),
        _weighed(training, rivals[kin], columns, SIDE_WEIGHT * KIN_WEIGHT),
    ]
    rows, weights = map(np.concatenate, zip(*sides, strict=True))
    rows, weights = np.repeat(rows, COPIES), np.repeat(weights / COPIES, COPIES)
    X = _blurred(training.X[rows][:, columns], columns, np.random.default_rng(training.seed))
    booster = HistGradientBoostingClassifier(
        max_iter=MOST_TREES,
        learning_rate=LEARNING_RATE,
        max_depth=DEPTH,
        min_samples_leaf=1,
        l2_regularization=1.0,
        max_features=0.5,
        monotonic_cst=[1] * len(raising) + [-1] * len(lowering),
        early_stopping=True,  # on the training loss: an easy question needs few trees, and so is quick to ask
        validation_fraction=None,
        n_iter_no_change=3,
        tol=1e-4,
        random_state=training.seed,
    ).fit(np.log1p(X), training.y[rows] == label, sample_weight=weights)
    return Expert(label, _scope(brief), columns, *_complete_trees(booster))


def _scope(brief: Brief) -> tuple[Clause, ...]:
    return tuple(Clause(_columns(names), float(least)) for names, least in brief.scope.items())


def _in_scope(X: Array, brief: Brief) -> Array:
    return np.all([clause.holds(X) for clause in _scope(brief)], axis=0)


def _are_claimed(training: Training) -> Array:
    """The attack rows that their own kind's expert is asked about. The rest are better misnamed than missed."""
    claimed = np.zeros(len(training.y), bool)
    for label, name in enumerate(training.labels):
        if name in BRIEFS:
            rows = np.flatnonzero(training.y == label)
            claimed[rows] = _in_scope(training.X[rows], BRIEFS[name])
    return claimed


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


def _blurred(X: Array, columns: Array, random: np.random.Generator) -> Array:
    """Counts stay whole, and what happened at all still does."""
    scaled = np.round(X * random.lognormal(0, BLUR, (len(X), 1)))
    shifted = np.clip(X + random.normal(0, BLUR / 4, X.shape), 0, 1)
    types = np.array([FEATURES[column].type for column in columns])
    return np.select([types == "count", types == "share"], [np.maximum(scaled, X > 0), shifted], X)


def _complete_trees(booster: HistGradientBoostingClassifier) -> tuple[Array, Array, Array]:
    """Each tree's features, thresholds and leaves, with early leaves repeated down to the full depth."""
    trees = [predictor.nodes for (predictor,) in booster._predictors]
    feature, threshold = np.zeros((len(trees), SPLITS), "i4"), np.zeros((len(trees), SPLITS), "f4")
    leaf = np.zeros((len(trees), LEAVES), "f4")
    for tree, nodes in enumerate(trees):
        places = [0]
        for split in range(SPLITS):
            node = nodes[places[split]]
            feature[tree, split], threshold[tree, split] = node["feature_idx"], np.expm1(node["num_threshold"])
            places += [places[split]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
        leaf[tree] = nodes["value"][places[SPLITS:]]
    leaf[0] += booster._baseline_prediction.item()
    return feature, threshold, leaf
