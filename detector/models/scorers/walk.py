"""The compiled walk of rows down trees."""

import numpy as np

from sensor.jit import Array, Row, entry, kernel

BLOCK = 256


@kernel
def branch_taken(split: Row, value: float) -> int:
    """A number goes to the second branch if above the threshold; a category goes to its own, or the first."""
    category = value if 0 <= value < split.categories else np.float32(0)
    return np.uint32(category) + np.uint32(value > split.threshold)  # type: ignore[return-value]


@entry
def add_leaves(
    cells: Array, stride: int, roots: Array, splits: Array, children: Array, values: Array, work: Array, sums: Array
) -> None:
    """Add to each row of `sums` the values of the leaves that it reaches. Row r starts at `cells[r * stride]`.

    A block of rows goes down each tree a level at a time, without a jump that depends on the data, so that the
    processor overlaps their steps. Unsigned indices spare the check for negative ones.
    """
    walking, reached = work[0], work[1]
    for start in range(0, len(sums), BLOCK):
        size = min(BLOCK, len(sums) - start)
        block = cells[start * stride :]
        for root in roots:
            for row in range(size):
                walking[row], reached[row] = row, root
            remaining = size if root < len(splits) else 0
            while remaining:
                kept = 0
                for place in range(remaining):
                    row = walking[np.uint32(place)]
                    split = splits[reached[row]]
                    value = block[np.uint64(row * stride + split.column)]
                    node = children[split.first + branch_taken(split, value)]
                    reached[row], walking[np.uint32(kept)] = node, row
                    kept += node < len(splits)
                remaining = kept
            for row in range(size):
                for label in range(sums.shape[1]):
                    sums[np.uint64(start + row), label] += values[reached[row], label]
