"""The files that `weir train`, `evaluate` and `compare` take."""

from collections.abc import Sequence
from pathlib import Path

from detector.datasets.dataset import Dataset
from detector.datasets.kdd import read_kdd


def read_datasets(paths: Sequence[Path]) -> Dataset:
    return Dataset.join([read_kdd(path) for path in paths])
