"""Known attacks and ordinary traffic: a few rows of each capture of Weir's lab, against which lessons are tried."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.models.files import BUNDLED
from detector.models.scorers import Array
from detector.site import gauges
from sensor.features.behaviour import BEHAVIOUR_FEATURES
from sensor.record import COLUMN, FEATURES

KNOWN = BUNDLED / "known.npz"
ROWS_KEPT = 8

_KEPT = list(dict.fromkeys([*(feature.name for feature in BEHAVIOUR_FEATURES), *gauges.NAMES, "protocol_type"]))


class Known(NamedTuple):
    label: str
    X: Array
    weight: float
    """How many of the capture's rows each of these stands for."""


def write_known(captures: Sequence[tuple[str, Array]], path: Path = KNOWN) -> None:
    """Each capture is given as its label and its training rows."""
    captures = [(label, X) for label, X in captures if len(X)]
    samples = [_sample(X) for _, X in captures]
    values = np.concatenate(samples)[:, [COLUMN[name] for name in _KEPT]]
    np.savez_compressed(
        path,
        features=_KEPT,
        values=np.ascontiguousarray(values.round(2).T),  # a feature at a time packs best
        labels=[label for label, _ in captures],
        kept=[len(sample) for sample in samples],
        rows=[len(X) for _, X in captures],
    )


def read_known(path: Path = KNOWN) -> list[Known]:
    with np.load(path) as file:
        X = np.zeros((file["kept"].sum(), len(FEATURES)), np.float32)
        X[:, [COLUMN[name] for name in file["features"]]] = file["values"].T
        samples = np.split(X, file["kept"].cumsum()[:-1])
        return list(map(Known, file["labels"].tolist(), samples, file["rows"] / file["kept"]))


def _sample(X: Array) -> Array:
    """The rows in which the gauges stand highest, and others from all along the capture."""
    shown = gauges.readings(X) / gauges.SLACK
    peaks = shown.argmax(axis=0)[np.argsort(-shown.max(axis=0), kind="stable")]
    along = np.linspace(len(X) - 1, 0, ROWS_KEPT // 2, endpoint=False).astype(int)
    return X[sorted(list(dict.fromkeys([*along, *peaks]))[:ROWS_KEPT])]
