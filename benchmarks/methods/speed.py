"""Training and scoring speed, in processor time on one thread."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.methods.trials import Trials
from config.settings import Settings, load_settings
from detector.learners import PUBLISHED
from detector.learners.cost_trees import learn_crt, learn_mc4
from detector.learners.ensembles import Ranked, plain_tree
from detector.learners.pipeline import Recipe, prepare
from detector.models import Model
from detector.models.scorers import Array
from detector.stage import Detector
from sensor.capture.files import CaptureFiles
from sensor.record import RECORD
from sensor.stage import Sensor

BATCH = 4096
REPEATS = 3


class Speed(NamedTuple):
    training: dict[str, float]
    """Seconds for cs-mc4, cs-crt and scikit-learn's tree."""
    forest: dict[str, float]
    """Rows a second for weir and scikit-learn."""
    connections: dict[str, float]
    """For each learner, connections a second through the detector."""
    sample: int


def least_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measure_speed(trials: Trials, captures: Path) -> Speed:
    training, test = prepare(trials.official.training, Recipe("")), trials.official.test.X
    ranked = Ranked(training)
    table, forest = ranked.table(training.X), ranked.fit(RandomForestClassifier(50, criterion="entropy"))
    trees, test_table = ranked.averaged(forest), ranked.table(test)
    np.testing.assert_allclose(trees.probabilities(test), forest.predict_proba(test_table), atol=1e-5)
    settings = load_settings(None)
    records = _records(captures, settings)
    connections = len(np.unique(records["id"]))
    return Speed(
        training={
            "cs-mc4": least_time(lambda: learn_mc4(training)),
            "cs-crt": least_time(lambda: learn_crt(training)),
            "scikit-learn": least_time(lambda: plain_tree(random_state=0).fit(table, training.y)),
        },
        forest={
            "weir": len(test) / least_time(lambda: trees.probabilities(test)),
            "scikit-learn": len(test) / least_time(lambda: forest.predict_proba(test_table)),
        },
        connections={name: connections / _detection_time(trials.model(name), settings, records) for name in PUBLISHED},
        sample=connections,
    )


def _records(captures: Path, settings: Settings) -> Array:
    sensor = Sensor(settings.sensor)
    batches = [batch for block in CaptureFiles([str(captures)], settings.sensor) for batch in sensor.process(block)]
    return np.concatenate([*batches, *sensor.finish()], dtype=np.dtype((np.record, RECORD)))


def _detection_time(model: Model, settings: Settings, records: Array) -> float:
    return least_time(partial(_detect, [Detector(model, settings) for _ in range(REPEATS)], records))


def _detect(fresh: list[Detector], records: Array) -> None:
    detector = fresh.pop()
    for start in range(0, len(records), BATCH):
        detector.process(records[start : start + BATCH], 0)
    detector.finish()
