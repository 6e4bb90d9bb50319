"""Leaving out rows that nearly repeat an earlier one."""

import numpy as np

from detector.datasets.dataset import Array
from sensor.record import FEATURES

_MIXERS = np.random.default_rng(0).integers(1, 1 << 62, len(FEATURES))
_SHARES = np.array([feature.type == "share" for feature in FEATURES])


def first_of_each_sort(X: Array, columns: Array, steps_per_doubling: float) -> Array:
    """The indices of the rows that differ from all before them, when values are told apart only coarsely."""
    values = X[:, columns]
    coarse = np.ceil(np.where(_SHARES[columns], values * 4, np.log2(1 + values)) * steps_per_doubling)
    return np.sort(np.unique(coarse.astype(np.int64) @ _MIXERS[columns], return_index=True)[1])
