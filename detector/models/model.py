"""A trained model, whatever learner made it."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from detector.models.scorers import Array, Scorer, demand
from sensor.features.kdd import KDD_FEATURES
from sensor.record import COLUMN, FEATURES, feature_matrix


@dataclass(frozen=True)
class Rank:
    """A feature's place in the training data's ranking."""

    feature: str
    gain: float
    accuracy: float | None = None
    """With this feature and all before it, if bi-layer selection measured that."""


@dataclass(frozen=True)
class Model:
    name: str
    features: tuple[str, ...]
    labels: tuple[str, ...]
    """Normal first; then classes, kinds of attack, or anomaly."""
    trained_on: str
    ordinary: dict[str, float]
    """For each feature, the 99th percentile of the normal training rows."""
    typical: dict[str, float]
    """For each feature, their median, or their commonest category."""
    scorer: Scorer
    method: str = ""
    """The learner and its options, for a person to read."""
    ranking: tuple[Rank, ...] = ()

    def __post_init__(self) -> None:
        demand(self.labels[:1] == ("normal",), "the first label is not normal")
        demand(len(set(self.labels)) == len(self.labels) == self.scorer.outputs, "the labels do not fit the scorer")
        demand(_columns_used(self.scorer) <= {COLUMN[name] for name in self.features}, "it uses an unlisted feature")
        demand(all(rank.feature in COLUMN and 0 <= rank.gain < 64 for rank in self.ranking), "a bad ranking")
        demand(set(self.ordinary) == set(self.typical) == set(self.features), "the ordinary values do not fit")
        demand(all(0 <= value < 1e30 for value in (*self.ordinary.values(), *self.typical.values())), "a bad value")
        demand("".join((self.name, self.trained_on, self.method)).isprintable(), "a name has control characters")

    @property
    def is_kdd(self) -> bool:
        """It has only KDD's features."""
        return set(self.features) <= {feature.name for feature in KDD_FEATURES}

    @property
    def evidence_power(self) -> int:
        """Evidence is the sum of this power of the odds of a host's connections.

        They are far from independent, the more so with Weir's own features, which already count them. With a fourth
        power, ten thousand doubtful ones weigh only as much as one that is ten times as suspect.
        """
        return 2 if self.is_kdd else 4

    def probabilities(self, X: Array) -> Array:
        """A float32 probability for each row and label. `X` has a column for each of `FEATURES`."""
        if X.ndim != 2 or X.shape[1] != len(FEATURES):
            raise ValueError(f"expected rows of {len(FEATURES)} features, not the shape {X.shape}")
        if not len(X):
            return np.zeros((0, len(self.labels)), np.float32)
        return self.scorer.probabilities(X).astype(np.float32, copy=False)

    def score(self, records: Array) -> Array:
        """The same for a batch of records."""
        return self.probabilities(feature_matrix(records))

    def explain(self, row: Array, label: int) -> list[int]:
        """The columns of one row that moved the model towards a label, weightiest first."""
        weights = self.scorer.weigh(row, label, self._typical_row)
        return [int(column) for column in np.argsort(-weights, kind="stable") if weights[column] > 0]

    @cached_property
    def _typical_row(self) -> Array:
        row = np.full(len(FEATURES), np.nan, np.float32)
        row[[COLUMN[name] for name in self.typical]] = list(self.typical.values())
        return row


def _columns_used(part: Any) -> set[int]:
    if isinstance(part, tuple):
        return set().union(*map(_columns_used, part))
    if not is_dataclass(part):
        return set()
    own = set(part.columns.tolist()) if hasattr(part, "columns") else set()
    return own | _columns_used(tuple(getattr(part, field.name) for field in fields(part)))
