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
        demand(sum(part.outputs for part in self.parts) == len(self.layer.weights), "the stack does not fit")

    @staticmethod
    def opinions(parts: tuple[Scorer, ...], X: Array) -> Array:
        return np.log(np.hstack([part.probabilities(X) for part in parts]) + _FLOOR)

    @property
    def outputs(self) -> int:
        return len(self.layer.bias)

    def probabilities(self, X: Array) -> Array:
        return softmax(self.layer(self.opinions(self.parts, X)))
