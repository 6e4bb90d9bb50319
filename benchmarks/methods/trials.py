"""The three protocols, and each trial run once."""

import logging
from functools import cached_property
from pathlib import Path

import msgspec

from config.costs import KDD_COSTS
from detector.datasets import Dataset
from detector.datasets.kdd import read_kdd
from detector.evaluation.comparison import Split, Trial, pooled, run_trial, separate
from detector.evaluation.metrics import Scores
from detector.learners.pipeline import Recipe
from detector.models import Model, load_model, save_model


class Trials:
    def __init__(self, data: Path, kept: Path) -> None:
        self.data, self.kept = data, kept
        kept.mkdir(parents=True, exist_ok=True)

    @cached_property
    def official(self) -> Split:
        return separate(read_kdd(self.data / "KDDTrain+.txt.gz"), read_kdd(self.data / "KDDTest+.txt.gz"))

    @cached_property
    def pooled(self) -> Split:
        return self._shuffled(0)

    def _shuffled(self, seed: int) -> Split:
        return pooled(Dataset.join(self.official[:2]), len(self.official.test), seed)

    @cached_property
    def kdd99(self) -> Split:
        training = read_kdd(self.data / "kddcup.data_10_percent.gz").distinct()
        return separate(training, read_kdd(self.data / "corrected.gz"))

    def trial(self, protocol: str, learner: str, select: str = "all", sample: str = "none") -> Trial:
        """The protocol is official, pooled, kdd99, or pooled@N for another shuffle."""
        path = self.kept / f"{protocol}-{learner}-{select}-{sample}.json"
        if not path.exists():
            seed = protocol.partition("@")[2]
            split = self._shuffled(int(seed)) if seed else getattr(self, protocol)
            trial, model = run_trial(split, KDD_COSTS, Recipe(learner, select, sample))
            save_model(model, path.with_suffix(".weir"))
            path.write_bytes(msgspec.json.encode(trial))
            logging.getLogger("weir").info("%s, %s: trained in %.1f s", protocol, trial.name, trial.training_seconds)
        return msgspec.json.decode(path.read_bytes(), type=Trial)

    def scores(self, protocol: str, learner: str, select: str = "all", sample: str = "none") -> Scores:
        return self.trial(protocol, learner, select, sample).evaluation.least_cost

    def model(self, learner: str) -> Model:
        self.trial("official", learner)
        return load_model(self.kept / f"official-{learner}-all-none.weir")
