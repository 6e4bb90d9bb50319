"""The two ways to prune by cost. Nodes come with every parent before its children."""

import numpy as np

from detector.models.scorers import Array
from detector.models.scorers.trees import Node

_ROUNDING = 1e-9


def prune_bottom_up(nodes: list[Node], costs: Array) -> None:
    """Remove each split that does not lower the expected cost. A node's value is its probabilities."""
    as_leaf = (np.array([node.value for node in nodes]) @ costs).min(axis=1)
    cost = {node: node.support * least for node, least in zip(nodes, as_leaf, strict=True)}
    for node in reversed(nodes):
        as_split = sum(cost[child] for child in node.children)
        if node.children and as_split < cost[node] - _ROUNDING:
            cost[node] = as_split
        else:
            node.children = []


def prune_by_complexity(nodes: list[Node], costs: Array, held_out: Array, standard_errors: float) -> None:
    """Keep the smallest tree of CART's sequence whose held-out cost is within so many standard errors of the least.

    A node's value is its weight of each label; `held_out` is the same for the held-out rows. Splits are binary.
    """
    expected = np.array([node.value for node in nodes]) @ costs
    losses = costs.T[expected.argmin(axis=1)]
    prices, parents = _collapse_prices(nodes, expected.min(axis=1))
    steps = np.unique(np.r_[0, prices])[:, None]
    is_leaf = (prices <= steps) & (steps < np.where(parents < 0, np.inf, prices[parents]))
    rows = held_out[0].sum()
    mean, mean_square = (is_leaf @ (held_out * losses**power).sum(axis=1) / rows for power in (1, 2))
    best = mean.argmin()
    error = np.sqrt(max(0, mean_square[best] - mean[best] ** 2) / rows)
    price = steps[mean <= mean[best] + standard_errors * error + _ROUNDING].max()
    for node, collapses_at in zip(nodes, prices, strict=True):
        if collapses_at <= price:
            node.children = []


def _collapse_prices(nodes: list[Node], as_leaf: Array) -> tuple[Array, Array]:
    """For each node, the price of a leaf from which the best tree has no split there; and its parent."""
    number = {node: index for index, node in enumerate(nodes)}
    parents, prices = np.full(len(nodes), -1), np.zeros(len(nodes))
    savings: dict[Node, list[tuple[float, float, int]]] = {}  # each branch's (price, cost saved, leaves added), sorted
    for index, node in reversed(list(enumerate(nodes))):
        below = sorted(entry for child in node.children for entry in savings.pop(child))
        if node.children:
            children = [number[child] for child in node.children]
            parents[children] = index
            saved, added = as_leaf[index] - as_leaf[children].sum(), len(children) - 1
            while below and below[-1][0] >= saved / added:  # worth more than this split, so they stand or fall with it
                _, more_saved, more_added = below.pop()
                saved, added = saved + more_saved, added + more_added
            prices[index] = max(0, round(saved / added, 9))
            below.append((saved / added, saved, added))
        savings[node] = below
    for index in range(1, len(nodes)):
        prices[index] = min(prices[index], prices[parents[index]])
    return prices, parents
