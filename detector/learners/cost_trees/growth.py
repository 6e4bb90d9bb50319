"""Grows a tree in full, by C4.5's rules or CART's."""

import numpy as np

from detector.learners.bins import bin_column
from detector.learners.cost_trees.search import RULE, SPLIT, search_splits
from detector.models.scorers import Array
from detector.models.scorers.trees import Node
from sensor.jit import zeros

MAX_BINS = 4096
"""A feature with more distinct values than this is cut only at its quantiles."""

_NO_GAIN = 1e-7


class Grower:
    def __init__(self, X: Array, y: Array, weights: Array, labels: int, categories: Array, gini: bool, min_leaf: float):
        self.y, self.weights, self.labels = y.astype(np.uint32), weights, labels
        self.categories, self.gini, self.min_leaf = categories.astype(np.int64), gini, min_leaf
        self.codes = np.empty(X.shape[::-1], np.uint16)
        self.bounds = {}
        for feature, values in enumerate(np.asfortranarray(X).T):
            if categories[feature]:
                self.codes[feature] = values
            else:
                self.codes[feature], *self.bounds[feature] = bin_column(values, MAX_BINS)
        self.rule = zeros(1, RULE)[0]
        self.rule.min_leaf, self.rule.gini = min_leaf, gini
        self.splits = zeros(len(categories), SPLIT)
        self.work = np.zeros((MAX_BINS, labels)), np.zeros(MAX_BINS), np.zeros(MAX_BINS, int), np.zeros((3, labels))

    def grow(self) -> list[Node]:
        """The nodes, every parent before its children. A node's value is its weight of each label."""
        nodes = [Node(np.zeros(0), 0)]
        pending = [(nodes[0], np.arange(len(self.y), dtype=np.uint32))]
        while pending:
            node, rows = pending.pop()
            y, weights = self.y[rows], self.weights[rows]
            node.value = np.bincount(y, weights, self.labels)
            node.support = node.value.sum()
            if node.support < 2 * self.min_leaf or np.count_nonzero(node.value) < 2:
                continue
            search_splits(self.codes, y, weights, rows, self.categories, self.rule, self.work, self.splits)
            if self.splits["gain"].max() > _NO_GAIN:
                node.feature = self._choose()
                parts = self._divide(node, rows, y, weights)
                node.children = [Node(node.value, 0) for _ in parts]
                nodes += node.children
                pending += zip(node.children, parts, strict=True)
        return nodes

    def _choose(self) -> int:
        """CART takes the best gain; C4.5 the best gain ratio among the splits with at least the average gain."""
        gains = self.splits["gain"]
        if self.gini:
            return int(gains.argmax())
        good = np.flatnonzero(gains >= gains[gains > _NO_GAIN].mean() * (1 - 1e-9))
        return int(good[(gains[good] / self.splits["spread"][good]).argmax()])

    def _divide(self, node: Node, rows: Array, y: Array, weights: Array) -> list[Array]:
        split, codes, count = self.splits[node.feature], self.codes[node.feature][rows], self.categories[node.feature]
        if not count:
            least, greatest = self.bounds[node.feature]
            node.threshold = (float(greatest[split.cut]) + float(least[split.next])) / 2
            above = codes > split.cut
            return [rows[~above], rows[above]]
        sizes = np.bincount(codes, weights, count)
        if self.gini:
            node.branches = _subsets(sizes, np.bincount(codes, weights * (y == split.label), count), split.cut)
        else:
            node.branches = np.unique(np.where(sizes >= self.min_leaf, np.arange(count), count), return_inverse=True)[1]
        ways = node.branches[codes]
        return [rows[ways == way] for way in range(node.branches.max() + 1)]


def _subsets(sizes: Array, of_label: Array, cut: int) -> Array:
    """The side of each category. Those that no row has go with the larger side."""
    shares = of_label / np.where(sizes, sizes, 1)
    right = (shares > shares[cut]) | ((shares == shares[cut]) & (np.arange(len(sizes)) > cut))
    return np.where(sizes, right, sizes[right].sum() > sizes[~right].sum()).astype(int)
