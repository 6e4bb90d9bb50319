"""Small made-up data sets in which each label has a mark of its own, and models trained on them."""

from functools import cache

import numpy as np

from detector.datasets import Dataset
from detector.learners.pipeline import Recipe, train
from sensor.features.kdd import KDD_FEATURES, SERVICES
from sensor.record import COLUMN, FEATURES

KDD_NAMES = tuple(feature.name for feature in KDD_FEATURES)
MARKS = {"port-scan": "rerror_rate", "sweep": "service", "syn-flood": "count", "password-guessing": "num_failed_logins"}
TYPES = {
    "normal": "normal",
    "port-scan": "satan",
    "sweep": "ipsweep",
    "syn-flood": "neptune",
    "password-guessing": "imap",
}


def made_up(rows=600, seed=0, labels=("normal", *MARKS)):
    """Labels are kinds, and rows have groups, as rows from captures do."""
    random = np.random.default_rng(seed)
    names = np.where(random.random(rows) < 0.5, "normal", random.choice(labels, rows))
    columns = {
        "duration": random.integers(0, 5, rows),
        "src_bytes": random.integers(100, 2000, rows),
        "logged_in": random.integers(0, 2, rows),
        "service": np.where(names == "sweep", SERVICES.index("eco_i"), random.choice([10, 18, 23], rows)),
        "rerror_rate": (random.integers(0, 10, rows) + 90 * (names == "port-scan")) / 100,
        "count": random.integers(1, 10, rows) + 400 * (names == "syn-flood"),
        "num_failed_logins": random.integers(3, 6, rows) * (names == "password-guessing"),
    }
    X = np.zeros((rows, len(FEATURES)), np.float32)
    for name, values in columns.items():
        X[:, COLUMN[name]] = values
    groups = np.char.add(names, random.integers(0, 6, rows).astype(str))
    return Dataset("made-up", X, KDD_NAMES, names, groups)


@cache
def model_of(learner, sample="none"):
    return train(made_up(), Recipe(learner, sample=sample))


def kdd_rows(data):
    """As NSL-KDD spells them, without the difficulty."""
    return [
        [
            *(f.categories[int(x)] if f.categories else f"{x:g}" for f, x in zip(KDD_FEATURES, row, strict=False)),
            TYPES[label],
        ]
        for row, label in zip(data.X, data.labels, strict=True)
    ]


def write_kdd(path, rows=300, seed=0):
    path.write_text("".join(",".join(row) + "\n" for row in kdd_rows(made_up(rows, seed))))
    return str(path)
