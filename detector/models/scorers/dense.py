"""Scorers that see a row as a point: neural networks, kernel machines, neighbours and centroids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.models.scorers import Array, Scorer, check_array, demand, normalise, softmax
from detector.models.scorers.encoding import Encoder, lengths, nearest, remoteness


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Array
    bias: Array

    def __post_init__(self) -> None:
        check_array(self.bias, "f4", None, least=-1e6, most=1e6)
        check_array(self.weights, "f4", None, len(self.bias), least=-1e6, most=1e6)
        demand(self.weights.size, "a layer is empty")

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Network(Scorer):
    """Rectified linear layers, then a softmax."""

    encoder: Encoder
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        widths = [len(self.encoder.axes), *(len(layer.bias) for layer in self.layers)]
        demand(self.layers and widths[:-1] == [len(layer.weights) for layer in self.layers], "the layers do not fit")

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    def probabilities(self, X: Array) -> Array:
        widest = max(len(layer.bias) for layer in self.layers)
        return softmax(np.concatenate([self._forward(points) for points in self.encoder.chunks(X, widest)]))

    def _forward(self, signal: Array) -> Array:
        for layer in self.layers[:-1]:
            signal = np.clip(layer(signal), 0, 1e12)
        return self.layers[-1](signal)


@dataclass(frozen=True, eq=False)
class KernelMachine(Scorer):
    """A Gaussian kernel at each support vector, then a calibrated linear layer."""

    encoder: Encoder
    vectors: Array
    gamma: float
    layer: Layer

    def __post_init__(self) -> None:
        self.encoder.check_points(self.vectors)
        demand(0 < self.gamma < 1e6 and len(self.layer.weights) == len(self.vectors), "the kernel does not fit")

    @property
    def outputs(self) -> int:
        return len(self.layer.bias)

    def probabilities(self, X: Array) -> Array:
        chunks = self.encoder.chunks(X, len(self.vectors))
        return softmax(np.concatenate([self.layer(self._kernel(points)) for points in chunks]))

    def _kernel(self, points: Array) -> Array:
        squares = remoteness(points, self.vectors, lengths(self.vectors)) + lengths(points)[:, None]
        return np.exp(np.clip(-self.gamma * squares, -40, 0))  # smaller numbers would be denormal, and slow


@dataclass(frozen=True, eq=False)
class Neighbours(Scorer):
    """The weighted vote of the k nearest training rows."""

    encoder: Encoder
    points: Array
    votes: Array
    """For each point, its weight under its label."""
    k: int

    def __post_init__(self) -> None:
        self.encoder.check_points(self.points)
        check_array(self.votes, "f4", len(self.points), None, least=0, most=1e12)
        demand(
            1 <= self.k <= min(100, len(self.points)) and self.votes.sum(axis=1).min() > 1e-20, "a point has no vote"
        )

    @property
    def outputs(self) -> int:
        return self.votes.shape[1]

    def probabilities(self, X: Array) -> Array:
        return normalise(np.concatenate([self._vote(points) for points in self.encoder.chunks(X, len(self.points))]))

    def _vote(self, points: Array) -> Array:
        distances = remoteness(points, self.points, self._lengths)
        votes = np.zeros((len(points), self.outputs), np.float32)
        for _ in range(self.k):  # for a small k, much faster than a partition
            closest = distances.argmin(axis=1)
            votes += self.votes[closest]
            distances[np.arange(len(points)), closest] = np.inf
        return votes

    @cached_property
    def _lengths(self) -> Array:
        return lengths(self.points)


@dataclass(frozen=True, eq=False)
class Centroids(Scorer):
    """Normal or anomaly, by the distance to the nearest centre of normal traffic."""

    encoder: Encoder
    centres: Array
    distances: Array
    log_odds: Array
    """Of an anomaly at each of `distances`; between them, interpolated."""

    def __post_init__(self) -> None:
        self.encoder.check_points(self.centres)
        check_array(self.distances, "f8", None, least=0)
        check_array(self.log_odds, "f8", len(self.distances), least=-50, most=50)
        demand(len(self.distances) and (np.diff(self.distances) > 1e-12).all(), "the distances are out of order")

    @property
    def outputs(self) -> int:
        return 2

    def probabilities(self, X: Array) -> Array:
        squares = np.concatenate([lengths(self._offsets(part)) for part in self.encoder.chunks(X, len(self.centres))])
        odds = np.exp(np.interp(np.sqrt(squares), self.distances, self.log_odds))
        return np.column_stack([1 / (1 + odds), odds / (1 + odds)])

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        """Each column's part in the squared distance."""
        squares = self._offsets(self.encoder.encode(row[None]))[0] ** 2
        return np.bincount(self.encoder.axes, squares, len(row)) * (1 if label else -1)

    def _offsets(self, points: Array) -> Array:
        return points - self.centres[nearest(points, self.centres)]
