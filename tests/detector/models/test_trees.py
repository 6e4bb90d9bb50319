from dataclasses import replace

import numpy as np
import pytest

from detector.models.scorers.trees import Node, Trees
from sensor.jit import zeros
from sensor.record import COLUMN, FEATURES, RECORD, feature_matrix

WIDTH = len(FEATURES)


def random_tree(random, depth):
    node = Node(random.random(3) + 0.01, 1)
    if depth and random.random() < 0.8:
        node.feature, node.threshold, ways = random.integers(WIDTH), random.integers(5) + 0.5, 2
        if random.random() < 0.3:
            node.branches, ways = random.permutation([0, 1, 2, 2]), 3
        node.children = [random_tree(random, depth - 1) for _ in range(ways)]
    return node


def leaf_of(node, row):
    while node.children:
        value = row[node.feature]
        way = (
            int(value > node.threshold) if node.branches is None else node.branches[int(value) if 0 <= value < 4 else 0]
        )
        node = node.children[way]
    return node


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_walk_agrees_with_a_plain_one_in_any_layout(seed, monkeypatch):
    monkeypatch.setattr("detector.models.scorers.trees._BLOCK", 128)
    random = np.random.default_rng(seed)
    roots = [random_tree(random, 6) for _ in range(4)]
    X = feature_matrix(zeros(300, RECORD))
    X[:] = random.choice([0, 1, 2, 3, 4, 5, -1, 1e30, np.nan, np.inf], X.shape)
    expected = np.array([sum(leaf_of(root, row).value for root in roots) for row in X])
    trees = Trees.from_nodes(roots, np.arange(WIDTH))
    for rows in (X, X.copy(), np.asfortranarray(X), X.astype(float), X[::-1].copy()[::-1]):
        np.testing.assert_allclose(trees.scores(rows), expected, rtol=1e-5)


def two_splits():
    scan, flood, calm = (Node(np.array(value), 10) for value in ([0, 1, 0], [0, 0, 1], [1, 0, 0]))
    busy = Node(np.array([0, 0.8, 0.2]), 20, 1, 0.5, children=[flood, scan])
    root = Node(np.array([0.9, 0.08, 0.02]), 30, 0, 100, children=[calm, busy])
    return Trees.from_nodes([root], np.array([COLUMN["count"], COLUMN["rerror_rate"]]))


def test_splits_are_credited_with_the_change_that_they_made():
    row = np.zeros(WIDTH, "f4")
    row[[COLUMN["count"], COLUMN["rerror_rate"]]] = 200, 1
    weights = two_splits().weigh(row, 1, row)
    assert weights[[COLUMN["count"], COLUMN["rerror_rate"]]] == pytest.approx([0.72, 0.2])


def test_a_tree_reads_as_nested_tests():
    labels = ("normal", "probe", "dos")
    assert list(two_splits().rules(labels, lambda shares: [labels[index] for index in shares.argmax(axis=1)])) == [
        "count <= 100: normal (10 rows, 100.0% normal)",
        "count > 100",
        "|  rerror_rate <= 0.5: dos (10 rows, 100.0% dos)",
        "|  rerror_rate > 0.5: probe (10 rows, 100.0% probe)",
    ]


@pytest.mark.parametrize(
    ("field", "values", "fault"),
    [
        ("children", [4, 1, 3, 0], "loop"),
        ("children", [4, 1, 1, 2], "loop"),
        ("children", [4, 1, 3, 5], "out of range"),
        ("children", [4, 1, 3], "wrong size"),
        ("children", [2, 1, 3, 2], "two parents"),
        ("children", [1, 1, 3, 2], "one child twice"),
        ("roots", [0, 0], "two parents"),
        ("feature", [0, 2], "out of range"),
        ("categories", [0, 3], "wrong size"),
        ("columns", [-1, 3], "out of range"),
    ],
)
def test_a_walk_that_could_stray_or_loop_is_refused(field, values, fault):
    with pytest.raises(ValueError, match=fault):
        replace(two_splits(), **{field: np.array(values, "i4")})


def test_a_threshold_between_neighbouring_floats_still_divides_them():
    low = np.float32(2**24 + 2)
    root = Node(np.ones(2), 2, 0, float(low) + 1, children=[Node(value, 1) for value in np.eye(2)])
    assert Trees.from_nodes([root], np.arange(1)).scores(np.array([[low], [low + 2]], "f4")).tolist() == [
        [1, 0],
        [0, 1],
    ]
