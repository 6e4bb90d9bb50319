"""Training and scoring speed, in processor time on one thread."""

import time
from collections.abc import Callable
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
from sensor.record import RECORD, feature_matrix
from sensor.stage import Sensor

BATCH = 4096
REPEATS = 3


class Pace(NamedTuple):
    """One model in the detector, in connections a second."""

    scoring: float
    detecting: float
    incidents: int


class Speed(NamedTuple):
    training: dict[str, float]
    """Seconds for cs-mc4, cs-crt and scikit-learn's tree."""
    forest: dict[str, float]
    """Rows a second for weir and scikit-learn."""
    paces: dict[str, Pace]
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
        paces={name: _pace(trials.model(name), settings, records) for name in PUBLISHED},
        sample=len(np.unique(records["id"])),
    )


def _records(captures: Path, settings: Settings) -> Array:
    sensor = Sensor(settings.sensor)
    batches = [batch for block in CaptureFiles([str(captures)], settings.sensor) for batch in sensor.process(block)]
    return np.concatenate([*batches, *sensor.finish()], dtype=np.dtype((np.record, RECORD)))


def _pace(model: Model, settings: Settings, records: Array) -> Pace:
    connections = len(np.unique(records["id"]))
    batches = np.split(records, range(BATCH, len(records), BATCH))
    scoring = least_time(lambda: [model.probabilities(feature_matrix(batch)) for batch in batches])
    Detector(model, settings).process(batches[0], 0)  # loads the kernels
    detector = Detector(model, settings)
    start = time.process_time()
    for batch in batches:
        detector.process(batch, 0)
    detector.finish()
    detecting = time.process_time() - start
    return Pace(connections / scoring, connections / detecting, detector.counters()["incidents"])
