"""Rows as points in a space where distance means something."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detector.models.scorers import Array, check_array, check_columns, demand

_CELLS_AT_ONCE = 1 << 20
_LIMIT = 1e3


@dataclass(frozen=True, eq=False)
class Encoder:
    """Numbers go on a logarithmic scale and are standardised; each category gets an axis of its own."""

    columns: Array
    categories: Array
    """For each column, its number of categories, or 0 for a number."""
    centre: Array
    scale: Array

    def __post_init__(self) -> None:
        check_columns(self.columns)
        demand(len(self.columns), "it uses no feature")
        check_array(self.categories, "i4", len(self.columns), least=0, most=1024)
        check_array(self.centre, "f4", int((self.categories == 0).sum()), least=-_LIMIT, most=_LIMIT)
        check_array(self.scale, "f4", len(self.centre), least=0, most=_LIMIT)

    @staticmethod
    def fit(X: Array, columns: Array, categories: Array, least_spread: float = 0.25) -> "Encoder":
        """`least_spread` keeps a feature that hardly varies from drowning the rest."""
        numbers = np.arcsinh(X[:, columns[categories == 0]], dtype=np.float64)
        centre, scale = numbers.mean(axis=0), 1 / np.maximum(numbers.std(axis=0), least_spread)
        return Encoder(columns.astype("i4"), categories.astype("i4"), centre.astype("f4"), scale.astype("f4"))

    @property
    def axes(self) -> Array:
        """The column behind each axis."""
        return np.r_[self.columns[self.categories == 0], np.repeat(self.columns, self.categories)]

    def encode(self, X: Array) -> Array:
        points = np.zeros((len(X), len(self.centre) + self.categories.sum()), np.float32)
        start = len(self.centre)
        numbers = np.arcsinh(np.nan_to_num(X[:, self.columns[self.categories == 0]]))
        points[:, :start] = (numbers - self.centre) * self.scale
        for column, count in zip(self.columns[self.categories > 0], self.categories[self.categories > 0], strict=True):
            category = np.where((X[:, column] >= 0) & (X[:, column] < count), X[:, column], 0).astype(int)
            points[np.arange(len(X)), start + category] = 1
            start += count
        return points

    def chunks(self, X: Array, width: int) -> Iterator[Array]:
        """The points, few enough at a time that `width` numbers for each stay in the cache."""
        rows = max(16, _CELLS_AT_ONCE // max(width, len(self.axes)))
        for start in range(0, len(X), 4096):
            points = self.encode(X[start : start + 4096])
            yield from (points[first : first + rows] for first in range(0, len(points), rows))

    def check_points(self, points: Array) -> None:
        check_array(points, "f4", None, len(self.axes), least=-1e6, most=1e6)
        demand(len(points), "it has no points")


def lengths(points: Array) -> Array:
    """Each point's squared distance from the origin."""
    return np.einsum("ij,ij->i", points, points)


def remoteness(points: Array, others: Array, other_lengths: Array) -> Array:
    """The squared distance from each point to each other one, less the point's own squared length."""
    products = (-2 * points) @ others.T
    products += other_lengths
    return products


def nearest(points: Array, centres: Array) -> Array:
    return remoteness(points, centres, lengths(centres)).argmin(axis=1)
