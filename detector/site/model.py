"""The default model with a site's lessons and baseline laid over it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress

import numpy as np

from config.detector import DEFAULT_MODEL, DetectorSettings
from detector.kinds import class_of
from detector.models import Model, load_model
from detector.models.scorers import Array, normalise
from detector.models.scorers.experts import Experts
from detector.models.verdicts import MAX_ODDS
from detector.site import gauges
from detector.site.baseline import Study
from detector.site.lessons import Lesson
from detector.site.rows import Rows, halves
from detector.site.versions import Version, read_site
from sensor.record import COLUMN, FEATURES, feature_matrix

ANOMALIES = ("anomaly", "target-anomaly")
UNSUSPECTED = 0.75
"""A record that the experts think less likely than this to be normal is theirs to name."""
ODDS_AT_LIMIT = 300.0
"""With the default costs, a few connections past a limit make an alert, and so does one at twice the limit."""


@dataclass(frozen=True)
class SiteModel(Model):
    """`probabilities` are the experts' alone, since lessons need to know the hosts; `score` has it all."""

    scorer: Experts
    version: Version = field(default_factory=Version)

    @staticmethod
    def over(base: Model, version: Version) -> "SiteModel":
        assert isinstance(base.scorer, Experts)
        labels = base.labels + ANOMALIES
        parts = {part.name: getattr(base, part.name) for part in fields(Model)}
        parts |= {
            "name": f"{base.name}+site{version.number}",
            "labels": labels,
            "scorer": replace(base.scorer, labels=len(labels)),
            "ordinary": base.ordinary | (version.baseline.peaks if version.baseline else {}),
        }
        return SiteModel(**parts, version=version)

    def score(self, records: Array) -> Array:
        probabilities = self.probabilities(feature_matrix(records))
        self.correct(Rows.of_records(records), probabilities)
        return probabilities

    def correct(self, rows: Rows, probabilities: Array) -> None:
        """Change the experts' probabilities, in place."""
        self._silence(rows, probabilities)
        chosen = np.flatnonzero((probabilities[:, 0] >= UNSUSPECTED) & (self._triggers < rows.X).any(axis=1))
        if len(chosen):
            odds = self._anomaly_odds(Rows(*(part[chosen] for part in rows)))
            probabilities[chosen, -len(ANOMALIES) :] = odds * probabilities[chosen, :1]
            probabilities[chosen] = normalise(probabilities[chosen])

    def explain(self, row: Array, label: int) -> list[int]:
        if self.labels[label] not in ANOMALIES:
            return super().explain(row, label)
        excess = gauges.readings(row[None])[0] / (self._limits if self.version.baseline else gauges.SLACK)
        return [int(gauges.COLUMNS[gauge]) for gauge in np.argsort(-excess)[: max(1, (excess > 1).sum())]]

    def teach(self, study: Study, records: Array) -> None:
        """Add a batch to a study. This model must have no baseline, or it would hide what is new.

        What was marked false stays out too: its lesson excuses it, and need not excuse every other host.
        """
        rows, probabilities = Rows.of_records(records), self.probabilities(feature_matrix(records))
        unsuspected = probabilities[:, 0] >= UNSUSPECTED
        flooding = probabilities[:, [class_of(label) == "dos" for label in self.labels]].sum(axis=1) > 0.5
        self.correct(rows, probabilities)
        study.add(records, unsuspected & (probabilities[:, 0] >= UNSUSPECTED), flooding)

    @cached_property
    def sizes_of(self) -> dict[str, Array]:
        """For each kind that an expert names, the columns of the counts that it goes by."""
        return {
            self.labels[expert.label]: expert.columns[[FEATURES[each].type == "count" for each in expert.columns]]
            for expert in self.scorer.experts
        }

    def _silence(self, rows: Rows, probabilities: Array) -> None:
        suspected = np.flatnonzero(probabilities[:, 0] < 1)
        for lesson, concerned in self._lessons_for(rows, suspected):
            if lesson.harmless:
                for kind in self.sizes_of.keys() & lesson.kinds:
                    columns = self.sizes_of[kind]
                    within = concerned[(rows.X[np.ix_(concerned, columns)] <= lesson.ceilings(columns)).all(axis=1)]
                    probabilities[within, self.labels.index(kind)] = 0
                    probabilities[within] = normalise(probabilities[within])

    def _anomaly_odds(self, rows: Rows) -> Array:
        """For each row, of an anomaly of its source and of one at its target."""
        readings, everything = gauges.readings(rows.X), np.arange(len(rows.X))
        excess, confirmed = readings / self._limits, np.zeros((len(rows.X), len(ANOMALIES)))
        for lesson, concerned in self._lessons_for(rows, everything):
            if lesson.harmless:  # or what was marked false would come back as an anomaly
                excess[concerned] *= readings[concerned] > lesson.ceilings(gauges.COLUMNS)
            else:
                columns = np.array([COLUMN[name] for name in lesson.sizes], int)
                reached = (rows.X[np.ix_(concerned, columns)] >= list(lesson.sizes.values())).all(axis=1)
                confirmed[concerned[reached], int(lesson.kinds[0] == ANOMALIES[1])] = MAX_ODDS
        worst = np.column_stack([excess[:, side].max(axis=1) for side in (~gauges.AT_TARGET, gauges.AT_TARGET)])
        worst[worst[:, 0] > 1, 1] = 0  # one source that is to blame is the better story
        return np.maximum(confirmed, np.minimum((worst > 1) * ODDS_AT_LIMIT * np.sqrt(worst), MAX_ODDS))

    def _lessons_for(self, rows: Rows, among: Array) -> Iterator[tuple[Lesson, Array]]:
        """Each lesson that concerns some of these rows, and which. One whose hosts are absent costs next to nothing."""
        if len(among) and self.version.lessons:
            is_present = np.isin(self._hosts, np.r_[rows.actor[among, 1], rows.target[among, 1]]) | (self._hosts == 0)
            for lesson in compress(self.version.lessons, is_present):
                if len(concerned := lesson.concerns(rows, among)):
                    yield lesson, concerned

    @cached_property
    def _hosts(self) -> Array:
        """For each lesson, the lower half of an address that it names, or 0."""
        return np.array([halves(lesson.src or lesson.dest or "::")[1] for lesson in self.version.lessons], "u8")

    @cached_property
    def _limits(self) -> Array:
        return self.version.baseline.limits() if self.version.baseline else np.full(len(gauges.NAMES), np.inf)

    @cached_property
    def _triggers(self) -> Array:
        """For each feature, the most that cannot be an anomaly. One comparison with it clears nearly every row."""
        triggers = np.full(len(FEATURES), np.inf, np.float32)
        triggers[gauges.COLUMNS] = self._limits
        for lesson in (lesson for lesson in self.version.lessons if not lesson.harmless and lesson.sizes):
            name = max(lesson.sizes, key=lesson.sizes.__getitem__)
            triggers[COLUMN[name]] = min(triggers[COLUMN[name]], lesson.sizes[name] - 1)
        return triggers


def model_in_force(settings: DetectorSettings) -> Model:
    """The configured model. The default one comes with what the site has taught it."""
    return taught(read_site(settings.site).current) if settings.model == DEFAULT_MODEL else load_model(settings.model)


def taught(version: Version) -> Model:
    base = load_model(DEFAULT_MODEL)
    return SiteModel.over(base, version) if version.number else base


def student(version: Version) -> SiteModel:
    """The model under which a new baseline is learned."""
    return SiteModel.over(load_model(DEFAULT_MODEL), Version(lessons=version.lessons))
