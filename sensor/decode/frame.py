"""A captured frame: what every source of packets hands to the decoder."""

from typing import NamedTuple

import numpy as np

from sensor.jit import Array, zeros

FRAME = np.dtype(
    [
        ("time", "i8"),
        ("start", "u4"),  # in the data
        ("captured", "u4"),
        ("length", "u4"),  # on the wire
        ("link_type", "u4"),
    ]
)


class Frames(NamedTuple):
    """Frames in order of arrival, with the bytes that they point into."""

    data: Array
    rows: Array


NO_FRAMES = Frames(np.zeros(0, np.uint8), zeros(0, FRAME))
