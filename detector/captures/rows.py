"""Labelled captures as training rows, made by the same sensor that runs in service."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from config.sensor import SensorSettings
from detector.captures.manifest import Capture, Hosts
from detector.datasets import Dataset
from detector.datasets.thinning import first_of_each_sort
from detector.incidents.policy import network_row
from detector.kinds import KINDS
from detector.parallel import run_jobs
from sensor.capture.files import CaptureFiles
from sensor.features.behaviour import BEHAVIOUR_FEATURES
from sensor.jit import Array
from sensor.record import COLUMN, FEATURES, feature_matrix
from sensor.stage import Sensor

MAX_ROWS = 60_000
"""From one capture."""

UNDER_WAY = 0.85
"""How near to its height an attack must be, on a logarithmic scale, for a record to be labelled."""

_COUNTS = np.array([COLUMN[feature.name] for feature in BEHAVIOUR_FEATURES if feature.type == "count"])
_BEHAVIOUR = np.array([COLUMN[feature.name] for feature in BEHAVIOUR_FEATURES])


def sense(path: Path, settings: SensorSettings) -> Iterator[Array]:
    """The records of a capture, in batches."""
    sensor = Sensor(settings)
    for block in CaptureFiles([str(path)], settings):
        yield from sensor.process(block)
    yield from sensor.finish()


def read_labelled(captures: Sequence[Capture], settings: SensorSettings, name: str) -> Dataset:
    jobs = [(capture, settings) for capture in captures]
    return as_dataset(captures, list(run_jobs(_read_rows, jobs)), name)


def as_dataset(captures: Sequence[Capture], rows: Sequence[Array], name: str) -> Dataset:
    sizes = [len(part) for part in rows]
    return Dataset(
        name=name,
        X=np.concatenate(rows),
        features=tuple(COLUMN),
        labels=np.repeat([capture.label for capture in captures], sizes),
        groups=np.repeat([capture.source for capture in captures], sizes),
    )


def _read_rows(job: tuple[Capture, SensorSettings]) -> Array:
    capture, settings = job
    return labelled_rows(capture, sense(capture.path, settings))


def labelled_rows(capture: Capture, batches: Iterable[Array]) -> Array:
    """The features of the records that the label speaks for, without near-repeats.

    The first connections of an attack look like any others. To label them would teach that ordinary hosts attack.
    """
    parts = [np.zeros((0, len(FEATURES)), np.float32)]
    for records in batches:
        if capture.label != "normal":
            records = records[_is_attack(capture, records)]
        parts.append(_unlike(feature_matrix(records)))
    rows = _unlike(np.concatenate(parts))
    if capture.label != "normal":
        heights = np.log1p(rows[:, _COUNTS]).sum(axis=1)
        rows = rows[heights >= UNDER_WAY * heights.max(initial=0)]
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS])]


def _unlike(X: Array) -> Array:
    return X[first_of_each_sort(X, _BEHAVIOUR, 1.5)]


def _is_attack(capture: Capture, records: Array) -> Array:
    """All else in an attack's capture is unlabelled, and is left out."""
    backwards = records["reversed"]
    actors = np.where(backwards, records["dest"], records["src"])
    targets = np.where(backwards, records["src"], records["dest"])
    between = _among(capture.attackers, actors) & _among(capture.victims, targets)
    if capture.attackers or KINDS[capture.label].needs_handshake:
        return between
    return between & (records["handshake"] == 0)  # the victim's real clients are among the many


def _among(hosts: Hosts, addresses: Array) -> Array:
    found = np.full(len(addresses), not hosts)
    for network in hosts:
        (high, low), (high_mask, low_mask) = network_row(network)
        found |= (addresses["high"] & high_mask == high) & (addresses["low"] & low_mask == low)
    return found
