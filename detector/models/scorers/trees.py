"""One decision tree or many: the scorer of every tree, forest and boosting learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from detector.models.scorers import Array, Scorer, Verdicts, check_array, check_columns, demand, normalise, softmax
from sensor.record import FEATURES

_SPLIT = np.dtype((np.record, [("feature", "u4"), ("first", "u4"), ("threshold", "f4"), ("categories", "f4")]))
_BLOCK = 4096
"""Rows that walk together: enough to share each split's overhead, and few enough to stay in the cache."""


@dataclass(eq=False)
class Node:
    """A tree as learners hand it over."""

    value: Array
    """What the node adds to each label's score."""
    support: float
    """The training rows that reached it."""
    feature: int = -1
    threshold: float = 0.0
    branches: Array | None = None
    """For a split on a category, the child that each category goes to."""
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Trees(Scorer):
    """Nodes are numbered with all splits before all leaves, and every parent before its children."""

    columns: Array
    roots: Array
    feature: Array
    """For each split, an index into `columns`."""
    threshold: Array
    categories: Array
    """For each split, its number of categories, or 0 if it compares a number."""
    children: Array
    """For each split in turn, a node for each category, or the nodes for at most and above the threshold."""
    values: Array
    support: Array
    link: Literal["mean", "softmax"] = "mean"
    """How the sums of the leaves' values become probabilities."""

    def __post_init__(self) -> None:
        check_columns(self.columns)
        check_array(self.values, "f4", None, None, least=0 if self.link == "mean" else -1e6, most=1e6)
        check_array(self.feature, "i4", None, least=0, most=len(self.columns) - 1)
        splits, nodes = len(self.feature), len(self.values)
        demand(splits < nodes and self.outputs and len(self.roots), "the trees have no leaves")
        demand(self.link != "mean" or self.values.sum(axis=1).min() > 1e-12, "a node has no probabilities")
        check_array(self.threshold, "f4", splits)
        check_array(self.categories, "i4", splits, least=0, most=1024)
        check_array(self.support, "f4", nodes, least=0)
        check_array(self.roots, "i4", None, least=0, most=nodes - 1)
        check_array(self.children, "i4", int(self._ways.sum()), least=0, most=nodes - 1)
        self._check_shape()

    def _check_shape(self) -> None:
        """Every walk must end, and no two trees may share a node: the work for a row is then bounded by the size."""
        parents = np.repeat(np.arange(len(self.feature)), self._ways)
        demand((self.children > parents).all(), "a tree has a loop")
        nodes, owners = np.r_[self.children, self.roots], np.r_[parents, -1 - np.arange(len(self.roots))]
        owner = np.zeros(len(self.values), np.int64)
        owner[nodes] = owners
        demand((owner[nodes] == owners).all(), "a node has two parents")
        first = (np.cumsum(self._ways) - self._ways)[self.categories == 0]
        demand((self.children[first] != self.children[first + 1]).all(), "a split has one child twice")

    @staticmethod
    def from_nodes(roots: Sequence[Node], columns: Array, link: Literal["mean", "softmax"] = "mean") -> "Trees":
        """Pack trees whose nodes' features are indices into `columns`."""
        splits: list[Node] = []
        leaves: list[Node] = []
        pending = list(reversed(roots))
        while pending:
            node = pending.pop()
            (splits if node.children else leaves).append(node)
            pending += node.children
        number = {node: index for index, node in enumerate(splits + leaves)}
        ways = ((node, (0, 1) if node.branches is None else node.branches) for node in splits)
        return Trees(
            columns=np.array(columns, "i4"),
            roots=np.array([number[root] for root in roots], "i4"),
            feature=np.array([node.feature for node in splits], "i4"),
            threshold=_round_down(np.array([node.threshold for node in splits])),
            categories=np.array([0 if node.branches is None else len(node.branches) for node in splits], "i4"),
            children=np.array([number[node.children[way]] for node, branches in ways for way in branches], "i4"),
            values=np.array([node.value for node in number], "f4"),
            support=np.array([node.support for node in number], "f4"),
            link=link,
        )

    @property
    def outputs(self) -> int:
        return self.values.shape[1]

    def probabilities(self, X: Array) -> Array:
        sums = self.scores(X)
        return normalise(sums) if self.link == "mean" else softmax(sums)

    def scores(self, X: Array) -> Array:
        """For each row and label, the sum over the trees."""
        from detector.models.scorers.walk import VISIT, add_leaves  # printing a tree needs no compiler

        sums = np.zeros((len(X), self.outputs), np.float32)
        work = np.empty(_BLOCK, "u4"), np.empty(_BLOCK, "u4"), np.empty(_BLOCK, (np.record, VISIT))
        for start in range(0, len(X), _BLOCK):
            columns = np.ascontiguousarray(X[start : start + _BLOCK, self.columns].T, np.float32)
            add_leaves(columns, self._tables, work, sums[start : start + _BLOCK])
        return sums

    def weigh(self, row: Array, label: int, typical: Array) -> Array:
        """Credit each split on the row's paths with the change that it made to the label's lead over normal."""
        weights = np.zeros(len(row))
        nodes = self.roots
        while len(nodes := nodes[nodes < len(self._splits)]):
            split = self._splits[nodes]
            columns = self.columns[split["feature"]]
            value = row[columns]
            category = np.where((value >= 0) & (value < split["categories"]), value, 0).astype(int)
            children = self.children[split["first"] + category + (value > split["threshold"])]
            change = self.values[children] - self.values[nodes]
            against = change[:, 0] if label and self.link == "softmax" else 0
            np.add.at(weights, columns, change[:, label] - against)
            nodes = children
        return weights

    def rules(self, labels: tuple[str, ...], verdicts: Verdicts) -> Iterator[str]:
        if len(self.roots) > 1 or self.link != "mean":
            return
        shares = normalise(self.values)
        names = verdicts(shares)
        pending = [(int(self.roots[0]), -1, "always")]
        while pending:
            node, depth, test = pending.pop()
            if node >= len(self._splits):
                likeliest = shares[node].argmax()
                evidence = f"{self.support[node]:,.0f} rows, {shares[node, likeliest]:.1%} {labels[likeliest]}"
                yield f"{'|  ' * depth}{test}: {names[node]} ({evidence})"
                continue
            if depth >= 0:
                yield "|  " * depth + test
            pending += [(child, depth + 1, test) for child, test in reversed(self._tests(node))]

    def _tests(self, node: int) -> list[tuple[int, str]]:
        split = self._splits[node]
        feature = FEATURES[self.columns[split.feature]]
        children = self.children[split.first : split.first + self._ways[node]].tolist()
        if not split.categories:
            limit = f"{split.threshold:.7g}"
            return [(children[0], f"{feature.name} <= {limit}"), (children[1], f"{feature.name} > {limit}")]
        members: dict[int, list[str]] = {}
        for child, category in zip(children, feature.categories, strict=False):
            members.setdefault(child, []).append(category)
        groups = sorted(members.items(), key=lambda group: len(group[1]))
        tests = [(child, f"{feature.name} is {' or '.join(names)}") for child, names in groups]
        if groups and len(groups[-1][1]) > 4:
            tests[-1] = (groups[-1][0], f"{feature.name} is any other")
        return tests

    @cached_property
    def _ways(self) -> Array:
        return np.where(self.categories, self.categories, 2)

    @cached_property
    def _splits(self) -> Array:
        splits = np.zeros(len(self.feature), _SPLIT)
        splits["feature"] = self.feature
        splits["first"] = np.cumsum(self._ways) - self._ways
        splits["threshold"] = np.where(self.categories, np.inf, self.threshold)
        splits["categories"] = self.categories
        return splits

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array, Array]:
        return self.roots.astype("u4"), self._splits, self.children.astype("u4"), self.values.copy()


def _round_down(thresholds: Array) -> Array:
    """The float32 thresholds that divide float32 values just as these do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
