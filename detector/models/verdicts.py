"""The one decision rule: the verdict of least expected cost."""

import numpy as np

from config.costs import CLASSES, CostMatrix
from detector.kinds import class_of
from detector.models.scorers import Array

MAX_ODDS = 2000.0
"""No model is trusted to be surer than this of one connection."""


def class_shares(labels: tuple[str, ...]) -> Array:
    """For each label, its share in each class. An anomaly is an attack that is as likely of one class as another."""
    shares = np.zeros((len(labels), len(CLASSES)))
    for row, name in zip(shares, map(class_of, labels), strict=True):
        if name == "anomaly":
            row[1:] = 1 / (len(CLASSES) - 1)
        else:
            row[CLASSES.index(name)] = 1
    return shares


def expected_costs(probabilities: Array, labels: tuple[str, ...], matrix: CostMatrix) -> Array:
    """For each row, what each class is expected to cost as its verdict."""
    return probabilities @ (class_shares(labels) @ np.array(matrix))


def least_cost(probabilities: Array, labels: tuple[str, ...], matrix: CostMatrix) -> Array:
    """Each row's verdict, as an index into `CLASSES`."""
    return expected_costs(probabilities, labels, matrix).argmin(axis=1)


def least_cost_labels(probabilities: Array, labels: tuple[str, ...], matrix: CostMatrix) -> list[str]:
    """Each row's verdict, as the likeliest label of its class, or as the class if the model has no such label."""
    verdicts = least_cost(probabilities, labels, matrix)
    within = (probabilities + 1e-9) * class_shares(labels).T[verdicts]
    return [
        labels[row.argmax()] if row.any() else CLASSES[verdict] for row, verdict in zip(within, verdicts, strict=True)
    ]


def likeliest(probabilities: Array, labels: tuple[str, ...]) -> Array:
    """The cost-blind verdict: the likeliest class, with an anomaly counted towards the likeliest attack class."""
    anomaly = np.array([label == "anomaly" for label in labels])
    known = probabilities[:, ~anomaly] @ class_shares(labels)[~anomaly]
    attack = 1 + known[:, 1:].argmax(axis=1)
    return np.where(known[:, 1:].max(axis=1) + probabilities[:, anomaly].sum(axis=1) > known[:, 0], attack, 0)


def label_costs(labels: tuple[str, ...], matrix: CostMatrix) -> Array:
    """The matrix between labels, truth by verdict. To confuse two kinds of one class is cheap, but not free."""
    shares = class_shares(labels)
    costs = shares @ np.array(matrix) @ shares.T
    same_class = (shares[:, None] == shares[None]).all(axis=2)
    least = min((cost for row in matrix for cost in row if cost), default=1)
    costs += same_class * (1 - np.eye(len(labels))) * least / 4
    if "anomaly" in labels:
        costs[labels.index("anomaly"), labels.index("anomaly")] = 0
    return costs
