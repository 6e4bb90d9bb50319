"""Learners that see a row as a point: nearest neighbours, a support vector machine and a neural network."""

import warnings
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from detector.learners.sampling import resample
from detector.learners.training import NEVER, Training
from detector.models.scorers import Array
from detector.models.scorers.dense import KernelMachine, Layer, Neighbours, Network

MAX_POINTS = 20_000
"""Training rows that knn and svm use. Scoring a row, or training, would otherwise slow down as the data grows."""


def learn_knn(training: Training, k: int = 5) -> Neighbours:
    kept, encoder = training.thinned(MAX_POINTS), training.encoder()
    votes = np.eye(len(training.labels))[kept.y] * kept.weights[:, None]
    return Neighbours(encoder, encoder.encode(kept.X), votes.astype("f4"), min(k, len(votes)))


def learn_svm(training: Training) -> KernelMachine:
    """One machine for each pair of labels. Held-out rows, never resampled, turn their margins into probabilities."""
    held = training.folds(4) == 3
    scarce = np.bincount(training.y)[training.y] < 4  # too few to spare one, so they serve twice
    fitting, checking = resample(training.take(~held)), training.take(held | scarce)
    fitting, checking, encoder = fitting.thinned(MAX_POINTS), checking.thinned(MAX_POINTS), training.encoder()
    gamma = 1 / len(training.columns)
    svm = SVC(C=10, gamma=gamma, decision_function_shape="ovo")
    svm.fit(encoder.encode(fitting.X), fitting.y, sample_weight=fitting.weights)
    margins = svm.decision_function(encoder.encode(checking.X)).reshape(len(checking.y), -1)
    calibration = logistic_layer(margins, checking)
    weights, bias = _pairwise_weights(svm) @ calibration.weights, calibration(svm.intercept_)
    return KernelMachine(
        encoder, svm.support_vectors_.astype("f4"), gamma, Layer(weights.astype("f4"), bias.astype("f4"))
    )


def _pairwise_weights(svm: SVC) -> Array:
    """Each support vector's weight in each pair's margin, out of libsvm's packed layout."""
    owner = np.repeat(np.arange(len(svm.classes_)), svm.n_support_)
    pairs = combinations(range(len(svm.classes_)), 2)
    return np.column_stack([svm.dual_coef_[j - 1] * (owner == i) + svm.dual_coef_[i] * (owner == j) for i, j in pairs])


def learn_mlp(training: Training) -> Network:
    encoder, rows = training.encoder(), len(training.y)
    epochs = int(np.clip(2_000_000 // rows, 5, 300))
    network = MLPClassifier((64, 32), batch_size=min(256, rows), max_iter=epochs, random_state=training.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(encoder.encode(training.X), training.y, sample_weight=training.weights)
    *hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
    layers = [Layer(_without_dust(weights), _without_dust(bias)) for weights, bias in hidden]
    return Network(encoder, (*layers, _output_layer(*last, network.classes_, training)))


def logistic_layer(inputs: Array, training: Training) -> Layer:
    """A logistic regression from some inputs to the labels of the same rows."""
    regression = LogisticRegression(solver="newton-cg").fit(inputs.astype(float), training.y, training.weights)
    return _output_layer(regression.coef_.T, regression.intercept_, regression.classes_, training)


def _output_layer(weights: Array, bias: Array, present: Array, training: Training) -> Layer:
    """A score for every label. Of two labels, scikit-learn scores only the second."""
    all_weights, all_bias = np.zeros((len(weights), len(training.labels))), np.full(len(training.labels), NEVER)
    all_bias[present] = 0
    all_weights[:, present[-len(bias) :]], all_bias[present[-len(bias) :]] = weights, bias
    return Layer(_without_dust(all_weights), _without_dust(all_bias))


def _without_dust(weights: Array) -> Array:
    """Unused weights decay into denormal numbers, which are a hundred times slower to multiply."""
    return np.where(np.abs(weights) < 1e-12, 0, weights).astype("f4")
