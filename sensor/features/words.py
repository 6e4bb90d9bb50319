"""Records as rows of float32 words, for kernels that pick features by number.

Unlike `feature_matrix`, the view is contiguous for a batch of any length, so such a kernel is compiled only once.
"""

import numpy as np

from sensor.jit import Array
from sensor.record import RECORD


def words_of(records: Array) -> Array:
    return records.view(np.float32).reshape(len(records), RECORD.itemsize // 4)


def word_of(feature: str) -> int:
    return int(RECORD.fields[feature][1]) // 4  # type: ignore[index]
