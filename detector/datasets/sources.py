"""The files that `weir train`, `evaluate` and `compare` take."""

from collections.abc import Sequence
from pathlib import Path

from config.sensor import SensorSettings
from detector.captures.manifest import is_manifest, read_manifest
from detector.datasets.dataset import Dataset
from detector.datasets.kdd import read_kdd


def read_datasets(paths: Sequence[Path], settings: SensorSettings) -> Dataset:
    """Each path is a KDD file, or a manifest of captures for a sensor with these settings."""
    return Dataset.join([_read_captures(path, settings) if is_manifest(path) else read_kdd(path) for path in paths])


def _read_captures(path: Path, settings: SensorSettings) -> Dataset:
    from detector.captures.rows import read_labelled  # KDD files need no sensor

    return read_labelled(read_manifest(path), settings, path.name)
