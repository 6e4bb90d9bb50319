"""The parts that the sensor's tables share: counters, keyed hashes and an index from a hash to a row.

A row is identified by a 64-bit hash of what it stands for. The hash is keyed at random, so traffic cannot be shaped to
collide. Which row is given up when a table is full never depends on the hash, so neither do results.
"""

import secrets

import numpy as np

from sensor.counters import COUNTERS
from sensor.jit import Array, Row, kernel, zeros

COUNTS = np.dtype([(name, "i8") for name in COUNTERS])

INDEXED = [("key", "u8"), ("next", "u4")]
"""The first fields of an indexed row."""

NOWHERE = 0
"""Row 0 is never used, so that fresh memory is an empty index and costs nothing until it is touched."""


def new_counts() -> Array:
    """One row of counters. Each part keeps its own, as the parts run in different threads."""
    return zeros(1, COUNTS)


def new_seed() -> int:
    return secrets.randbits(63)


def new_buckets(rows: int) -> Array:
    """The buckets of an index over that many rows."""
    return np.zeros(1 << (2 * rows - 1).bit_length(), np.uint32)


@kernel
def mix(state: int, value: int) -> int:
    """Fold a value into a hash."""
    bits = (np.uint64(state) ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return bits ^ (bits >> np.uint64(29))  # type: ignore[return-value]


@kernel
def mix_address(state: int, address: Row) -> int:
    return mix(mix(state, address.high), address.low)


@kernel
def bucket_of(buckets: Array, key: int) -> int:
    return np.int64(np.uint64(key) & np.uint64(len(buckets) - 1))  # type: ignore[return-value]


@kernel
def find(buckets: Array, rows: Array, key: int) -> int:
    """The row with this key, or NOWHERE."""
    slot = buckets[bucket_of(buckets, key)]
    while slot != NOWHERE and rows[slot].key != key:
        slot = rows[slot].next
    return np.int64(slot)  # type: ignore[return-value]


@kernel
def insert(buckets: Array, rows: Array, slot: int, key: int) -> None:
    bucket = bucket_of(buckets, key)
    rows[slot].key = key
    rows[slot].next = buckets[bucket]
    buckets[bucket] = slot


@kernel
def remove(buckets: Array, rows: Array, slot: int) -> None:
    """Take a row that is in the index out of it."""
    bucket = bucket_of(buckets, rows[slot].key)
    before = buckets[bucket]
    if before == slot:
        buckets[bucket] = rows[slot].next
        return
    while rows[before].next != slot:
        before = rows[before].next
    rows[before].next = rows[slot].next
