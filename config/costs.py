"""The classes of traffic and what it costs to mistake one for another."""

CLASSES = ("normal", "probe", "dos", "u2r", "r2l")

CostMatrix = tuple[tuple[float, ...], ...]
"""Rows are the truth and columns the verdict, both in the order of `CLASSES`."""

KDD_COSTS: CostMatrix = (
    (0, 1, 2, 2, 2),
    (1, 0, 2, 2, 2),
    (2, 1, 0, 2, 2),
    (3, 2, 2, 0, 2),
    (4, 2, 2, 2, 0),
)
