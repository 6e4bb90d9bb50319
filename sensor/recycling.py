"""An indexed table that makes room by itself: when it is full, rows that were used only once go first."""

import numpy as np

from sensor.jit import Array, Row, clear, kernel, zeros
from sensor.tables import INDEXED, NOWHERE, find, insert, new_buckets, remove

RECYCLED = [*INDEXED, ("used_again", "?"), ("pinned", "?")]
"""The first fields of a row. A pinned row is never given up, so some must always be left unpinned."""

Table = tuple[Array, Array, Array]
"""Buckets, rows, and the hand that goes round in search of a row to reuse."""

_HAND = np.dtype([("slot", "i8"), ("evicted", "i8")])


def new_table(rows: int, row: np.dtype) -> Table:
    return new_buckets(rows), zeros(rows + 1, row), zeros(1, _HAND)


def evictions(table: Table) -> int:
    return int(table[2]["evicted"][0])


@kernel
def slot_for(table: Table, key: int) -> int:
    """The row with this key, which is made blank if there was none."""
    buckets, rows, hands = table
    slot = find(buckets, rows, key)
    if slot != NOWHERE:
        rows[slot].used_again = True
        return slot
    hand = hands[0]
    while True:
        hand.slot = slot = hand.slot + 1 if hand.slot + 1 < len(rows) else 1
        if not rows[slot].used_again and not rows[slot].pinned:
            break
        rows[slot].used_again = False
    if rows[slot].key != 0:
        remove(buckets, rows, slot)
        hand.evicted += 1
    clear(rows[slot])
    insert(buckets, rows, slot, key)
    return slot


@kernel
def row_for(table: Table, key: int, remember: bool) -> Row:
    """The row with this key or, for what is not worth remembering, a blank spare one."""
    rows = table[1]
    if remember:
        return rows[slot_for(table, key)]
    clear(rows[NOWHERE])
    return rows[NOWHERE]


@kernel
def peek(table: Table, key: int) -> Row:
    """The row with this key, to read. If there is none, a blank one."""
    buckets, rows, _ = table
    slot = find(buckets, rows, key)
    return rows[slot] if slot != NOWHERE else row_for(table, key, False)
