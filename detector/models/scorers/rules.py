"""Class rules, mined within clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detector.models.scorers import Array, Scorer, Verdicts, check_array, check_columns, demand, normalise
from detector.models.scorers.encoding import Encoder, nearest
from sensor.features.feature import Feature
from sensor.record import FEATURES

UNBOUNDED = 1e29


@dataclass(frozen=True, eq=False)
class RuleSet:
    """One cluster's rules. A row matches a rule when each of its features is above `low` and at most `high`."""

    columns: Array
    feature: Array
    """For each rule and condition, an index into `columns`. A short rule repeats its last condition."""
    low: Array
    high: Array
    support: Array
    """For each rule and label, the training rows that match."""
    prior: Array
    """The vote that every row of the cluster starts with."""

    def __post_init__(self) -> None:
        check_columns(self.columns)
        check_array(self.feature, "i4", None, None, least=0, most=len(self.columns) - 1)
        demand(1 <= self.feature.shape[1] <= 16, "a rule has the wrong length")
        check_array(self.low, "f8", *self.feature.shape)
        check_array(self.high, "f8", *self.feature.shape)
        check_array(self.prior, "f8", None, least=1e-20, most=1)
        check_array(self.support, "f8", len(self.feature), len(self.prior), least=0, most=1e15)
        demand((self.support.sum(axis=1) > 0).all(), "a rule has no support")

    def matches(self, X: Array) -> Array:
        matched = np.ones((len(X), len(self.feature)), bool)
        for feature, low, high in zip(self.feature.T, self.low.T, self.high.T, strict=True):
            values = X[:, self.columns[feature]]
            matched &= (values > low) & (values <= high)
        return matched

    def describe(self, rule: int) -> str:
        conditions = zip(self.columns[self.feature[rule]], self.low[rule], self.high[rule], strict=True)
        return " and ".join(dict.fromkeys(_condition(FEATURES[column], low, high) for column, low, high in conditions))


@dataclass(frozen=True, eq=False)
class ClusterRules(Scorer):
    """A row goes to its nearest cluster, where each rule that it matches votes with its support."""

    encoder: Encoder
    centres: Array
    clusters: tuple[RuleSet, ...]

    def __post_init__(self) -> None:
        self.encoder.check_points(self.centres)
        demand(len(self.clusters) == len(self.centres), "the clusters do not fit")
        demand(all(len(rules.prior) == self.outputs for rules in self.clusters), "the rules do not fit")

    @property
    def outputs(self) -> int:
        return len(self.clusters[0].prior)

    def probabilities(self, X: Array) -> Array:
        homes = np.concatenate([nearest(points, self.centres) for points in self.encoder.chunks(X, len(self.centres))])
        votes = np.zeros((len(X), self.outputs))
        for cluster in np.unique(homes):
            rules, members = self.clusters[cluster], np.flatnonzero(homes == cluster)
            for rows in np.array_split(members, 1 + len(members) * len(rules.feature) // 2**18):
                votes[rows] = rules.prior + rules.matches(X[rows]) @ rules.support
        return normalise(votes)

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        """The support of the label's matching rules that name each column; without any, what chose the cluster."""
        rules = self.clusters[nearest(self.encoder.encode(row[None]), self.centres)[0]]
        matched = rules.matches(row[None])[0] & (rules.support.argmax(axis=1) == label)
        weights = np.zeros(len(row))
        for feature, support in zip(rules.feature[matched], rules.support[matched, label], strict=True):
            weights[rules.columns[feature]] += support
        return weights if matched.any() else super().weigh(row, label, typical)

    def rules(self, labels: tuple[str, ...], verdicts: Verdicts) -> Iterator[str]:
        for number, rules in enumerate(self.clusters, 1):
            yield f"cluster {number}: {verdicts(normalise(rules.prior[None]))[0]}, unless a rule matches"
            shares, rows = normalise(rules.support), rules.support.sum(axis=1)
            for rule in np.argsort(-rows, kind="stable"):
                label = shares[rule].argmax()
                yield f"|  {rules.describe(rule)}: {labels[label]} ({rows[rule]:,.0f} rows, {shares[rule, label]:.1%})"


def _condition(feature: Feature, low: float, high: float) -> str:
    if feature.categories:
        names = [name for index, name in enumerate(feature.categories) if low < index <= high]
        return f"{feature.name} is {' or '.join(names)}"
    if high >= UNBOUNDED:
        return f"{feature.name} > {low:.7g}"
    return f"{feature.name} <= {high:.7g}" if low <= -UNBOUNDED else f"{low:.7g} < {feature.name} <= {high:.7g}"
