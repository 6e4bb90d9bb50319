"""The compiled walk of rows down trees.

All the rows at a split are divided together, as in quicksort. The inner loops then hold no jump that depends on the
data, which is what slows a walk of one row at a time. Unsigned indices spare the check for negative ones.
"""

import numpy as np

from sensor.jit import Array, Row, entry, kernel

VISIT = np.dtype([("node", "i8"), ("start", "i8"), ("end", "i8")])
"""The rows `order[start:end]` have reached a node. Visits never share a row, so there are at most as many as rows."""


@entry
def add_leaves(columns: Array, trees: tuple, work: tuple, sums: Array) -> None:
    """Add to each row of `sums` the values of the leaves that it reaches. `columns` has a row for each feature."""
    roots, splits, children, values = trees
    order, spare, visits = work
    for root in roots:
        for row in range(len(sums)):
            order[row] = row
        pending = _plan(visits, 0, root, 0, len(sums))
        while pending:
            pending -= 1
            node, start, end = visits[pending].node, visits[pending].start, visits[pending].end
            if node >= len(splits):
                _add_leaf(values[node], order[start:end], sums)
                continue
            split = splits[node]
            column, ways = columns[split.feature], children[split.first :]
            if not split.categories:
                middle = start + _gather_low(order[start:end], spare, column, split.threshold)
                pending = _plan(visits, pending, ways[0], start, middle)
                pending = _plan(visits, pending, ways[1], middle, end)
            while split.categories and start < end:
                child = _child_of(split, ways, column[order[start]])
                middle = start + _gather_child(order[start:end], spare, column, split, ways, child)
                pending, start = _plan(visits, pending, child, start, middle), middle


@kernel
def _plan(visits: Array, pending: int, node: int, start: int, end: int) -> int:
    if start == end:
        return pending
    visit = visits[pending]
    visit.node, visit.start, visit.end = node, start, end
    return pending + 1


@kernel
def _gather_low(rows: Array, spare: Array, column: Array, threshold: float) -> int:
    """Move to the front the rows that are not above the threshold, and count them."""
    others = 0
    for place in range(len(rows)):
        row = rows[np.uint64(place)]
        rows[np.uint64(place - others)] = spare[np.uint64(others)] = row
        others += column[row] > threshold
    return _put_last(rows, spare, others)


@kernel
def _gather_child(rows: Array, spare: Array, column: Array, split: Row, ways: Array, child: int) -> int:
    """Move to the front the rows whose category leads to the child, and count them."""
    others = 0
    for place in range(len(rows)):
        row = rows[np.uint64(place)]
        rows[np.uint64(place - others)] = spare[np.uint64(others)] = row
        others += _child_of(split, ways, column[row]) != child
    return _put_last(rows, spare, others)


@kernel
def _child_of(split: Row, ways: Array, category: float) -> int:
    """A category that the tree does not know goes with the first."""
    return ways[np.uint64(category if 0 <= category < split.categories else np.float32(0))]


@kernel
def _put_last(rows: Array, spare: Array, count: int) -> int:
    first = len(rows) - count
    for place in range(count):
        rows[np.uint64(first + place)] = spare[np.uint64(place)]
    return first


@kernel
def _add_leaf(leaf: Array, rows: Array, sums: Array) -> None:
    for label in range(len(leaf)):
        value = leaf[label]
        if value:
            for place in range(len(rows)):
                sums[rows[np.uint64(place)], label] += value
