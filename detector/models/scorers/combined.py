"""Scorers made of other scorers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detector.models.scorers import Array, Scorer, Verdicts, check_array, demand, normalise, softmax
from detector.models.scorers.dense import Layer

_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Reweighted(Scorer):
    """A scorer that was trained on resampled rows, with the true priors restored."""

    scorer: Scorer
    factors: Array

    def __post_init__(self) -> None:
        check_array(self.factors, "f4", self.scorer.outputs, least=1e-12, most=1e12)

    @property
    def outputs(self) -> int:
        return self.scorer.outputs

    def probabilities(self, X: Array) -> Array:
        return normalise(self.scorer.probabilities(X) * self.factors)

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        return self.scorer.weigh(row, label, typical)

    def rules(self, labels: tuple[str, ...], verdicts: Verdicts) -> Iterator[str]:
        return self.scorer.rules(labels, lambda shares: verdicts(normalise(shares * self.factors)))


@dataclass(frozen=True, eq=False)
class Stack(Scorer):
    """A linear model over the opinions of several scorers."""

    parts: tuple[Scorer, ...]
    layer: Layer

    def __post_init__(self) -> None:
        demand(len(self.parts) <= 16 and all(part.outputs == self.outputs for part in self.parts), "a bad stack")
        demand(len(self.layer.weights) == len(self.parts) * self.outputs, "the stack does not fit")

    @staticmethod
    def opinions(parts: tuple[Scorer, ...], X: Array) -> Array:
        return np.log(np.hstack([part.probabilities(X) for part in parts]) + _FLOOR)

    @property
    def outputs(self) -> int:
        return len(self.layer.bias)

    def probabilities(self, X: Array) -> Array:
        return softmax(self.layer(self.opinions(self.parts, X)))


@dataclass(frozen=True, eq=False)
class Hybrid(Scorer):
    """A misuse model and an anomaly detector. An attack that the first is unlikely to name rightly is an anomaly."""

    misuse: Scorer
    anomaly: Scorer
    attack: Layer
    """From the first two pieces of evidence to the scores of normal and attack."""
    named: Layer
    """From all three to the scores of a wrong and a right name."""
    adds_label: bool
    """False if the misuse model's last label is already anomaly."""

    def __post_init__(self) -> None:
        demand(self.misuse.outputs >= 2 and self.anomaly.outputs == 2, "the parts do not fit")
        demand((self.attack.weights.shape, self.named.weights.shape) == ((2, 2), (3, 2)), "the layers do not fit")

    @staticmethod
    def evidence(misuse: Scorer, anomaly: Scorer, X: Array) -> tuple[Array, Array]:
        """The log odds of an attack, an anomaly and the likeliest name; and each name's probability given an attack."""
        known, unusual = misuse.probabilities(X), anomaly.probabilities(X)
        names = normalise(known[:, 1:] + _FLOOR / 10)
        odds = np.column_stack([1 - known[:, 0], names.max(axis=1)])
        odds = np.log((odds + _FLOOR) / (1 - odds + _FLOOR))
        return np.column_stack([odds[:, 0], np.log((unusual[:, 1] + 1e-9) / (unusual[:, 0] + 1e-9)), odds[:, 1]]), names

    @property
    def outputs(self) -> int:
        return self.misuse.outputs + self.adds_label

    def probabilities(self, X: Array) -> Array:
        evidence, names = self.evidence(self.misuse, self.anomaly, X)
        attack, named = softmax(self.attack(evidence[:, :2])), softmax(self.named(evidence))
        probabilities = np.zeros((len(X), self.outputs))
        probabilities[:, 0] = attack[:, 0]
        probabilities[:, 1 : self.misuse.outputs] = attack[:, 1:] * named[:, 1:] * names
        probabilities[:, -1] += attack[:, 1] * named[:, 0]
        return probabilities

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        if label < self.misuse.outputs and (weights := self.misuse.weigh(row, label, typical)).max() > 0:
            return weights
        return self.anomaly.weigh(row, min(label, 1), typical)
