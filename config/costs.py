"""The classes of traffic and what it costs to mistake one for another."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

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

Cost = Annotated[float, Meta(ge=0, le=1e9)]


class CostRow(Struct, frozen=True, forbid_unknown_fields=True):
    """What each verdict costs for one true class. A verdict that is left out keeps its cost from KDD'99."""

    normal: Cost | None = None
    probe: Cost | None = None
    dos: Cost | None = None
    u2r: Cost | None = None
    r2l: Cost | None = None


class CostSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The cost matrix: a table for each true class, and in it a key for each verdict."""

    normal: CostRow = CostRow()
    probe: CostRow = CostRow()
    dos: CostRow = CostRow()
    u2r: CostRow = CostRow()
    r2l: CostRow = CostRow()

    def matrix(self) -> CostMatrix:
        return tuple(
            tuple(default if cost is None else cost for cost, default in zip(astuple(row), defaults, strict=True))
            for row, defaults in zip(astuple(self), KDD_COSTS, strict=True)
        )
