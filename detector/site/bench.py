"""Cases whose truth is known or marked, and what a version of the site's model would make of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from config.settings import Settings
from detector.models import Model
from detector.models.scorers import Array, normalise
from detector.models.verdicts import MAX_ODDS, class_shares, least_cost
from detector.site.model import SiteModel
from detector.site.rows import Rows
from detector.site.versions import Version


class Case(NamedTuple):
    rows: Rows
    weight: float
    """How many records each row stands for."""
    label: str
    """The attack that it is, or that it was taken for."""
    is_attack: bool


class Bench:
    """A case has only a sample of its records, so this estimates what the detector would do with them all.

    It errs towards caution. An attack is lost when its evidence falls short of both an alert and what the bundled model
    gives it. An incident that is no attack is silent only when none of its rows is suspected.
    """

    def __init__(self, base: Model, settings: Settings, cases: Sequence[Case], from_site: bool) -> None:
        self._base, self._from_site, self._matrix = base, from_site, settings.costs.matrix()
        self._rows = Rows.join([case.rows for case in cases])
        self._owner = np.repeat(np.arange(len(cases)), [len(case.rows.X) for case in cases])
        self._weights = np.array([case.weight for case in cases])
        self._model = SiteModel.over(base, Version())
        self._experts = ask_experts(self._model, self._rows.X)
        self.is_attack = np.array([case.is_attack for case in cases], bool)
        shares, costs = class_shares(tuple(case.label for case in cases)), np.array(self._matrix)
        false_alarm, miss = np.where(shares > 0, costs[0], np.inf).min(axis=1), shares @ costs[:, 0]
        self.stakes = np.where(self.is_attack, miss, false_alarm)
        """What it costs to be wrong about each case."""
        alert, plain = false_alarm / np.maximum(miss, 1e-9) / settings.detector.base_rate, self._evidence(self._experts)
        self._enough = np.where(self.is_attack & (plain > 0), np.minimum(alert, plain), alert) * 0.99
        self._enough[~self.is_attack & from_site] = 0

    def raised(self, version: Version) -> Array:
        """For each case, whether it would be an alert."""
        version = version if self._from_site else Version(lessons=version.lessons)  # a baseline is one network's
        probabilities = self._experts.copy()
        SiteModel.over(self._base, version).correct(self._rows, probabilities)
        return self._evidence(probabilities) > self._enough

    def suspected_of(self, case: int) -> tuple[str, ...]:
        """The kinds that the experts see in a case."""
        own = self._experts[self._owner == case]
        seen = (own > own[:, :1] / 10).any(axis=0)
        return tuple(label for label, is_seen in zip(self._model.labels[1:], seen[1:], strict=True) if is_seen)

    def _evidence(self, probabilities: Array) -> Array:
        attack = probabilities[:, 1:].sum(axis=1)
        odds = attack / np.maximum(probabilities[:, 0], attack / MAX_ODDS)
        odds *= least_cost(probabilities, self._model.labels, self._matrix) > 0
        power = self._model.evidence_power
        sums = np.bincount(self._owner, odds.astype(float) ** power, len(self._weights))
        return (sums * self._weights) ** (1 / power)


def ask_experts(model: SiteModel, X: Array) -> Array:
    """What `model.probabilities` gives, without the compiler."""
    odds = np.zeros((len(X), len(model.labels)))
    odds[:, 0] = 1
    for expert in model.scorer.experts:
        in_scope = np.flatnonzero(np.all([clause.holds(X) for clause in expert.scope], axis=0))
        odds[in_scope, expert.label] += np.exp(np.minimum(expert.log_odds(X[in_scope]), 60))
    return normalise(odds).astype(np.float32)
