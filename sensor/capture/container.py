"""What the readers of pcap and pcapng share."""

import numpy as np

from sensor.decode.wire import be32, le32
from sensor.jit import Array, kernel

LONGEST_RECORD = 1 << 20
"""Four times libpcap's longest snap length, and twice Linux's largest offloaded packet."""

CURSOR = np.dtype(
    [
        ("at", "i8"),  # the first byte of the data that has not been used; beyond it while a long block is skipped
        ("frames", "i8"),  # found in the data so far
        ("time", "i8"),  # of the latest frame
        ("damaged", "i8"),  # bytes passed over
        ("cut_off", "?"),  # the stream ended inside a record
        ("ended", "?"),  # no more data will come, so a record that needs more is none
        ("lost", "?"),  # looking for the next record after damage
        ("big_endian", "?"),
    ],
    align=True,
)


class BadHeader(Exception):
    """A header without which the rest of a file cannot be read."""


@kernel
def word(data: Array, at: int, big_endian: bool) -> int:
    return be32(data, at) if big_endian else le32(data, at)
