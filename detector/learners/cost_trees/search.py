"""The compiled search for each feature's best split of a node's rows.

`counts[bin, label]` is the weight of the node's rows in one feature's bin. Impurities are totals, not means.
"""

import math

import numpy as np

from sensor.jit import Array, Row, entry, kernel

SPLIT = np.dtype([("gain", "f8"), ("spread", "f8"), ("cut", "i8"), ("next", "i8"), ("label", "i8")])
"""`spread` is the entropy of the branch sizes. A number is cut between the bins `cut` and `next`; categories are
ordered by their share of `label`, and cut after the category `cut`."""

RULE = np.dtype([("min_leaf", "f8"), ("gini", "?")])
WHOLE, LEFT, RIGHT = 0, 1, 2


@entry
def search_splits(
    codes: Array, y: Array, weights: Array, rows: Array, categories: Array, rule: Row, work: tuple, splits: Array
) -> None:
    counts, sizes, order, sides = work
    for feature in range(len(codes)):
        used = _tally(codes[feature], y, weights, rows, counts, sizes, order)
        split = splits[feature]
        split.gain = 0.0
        if used > 1:
            _add_up(counts, order, used, sides[WHOLE])
            if not categories[feature]:
                _best_cut(counts, order, used, rule, sides, split)
            elif rule.gini:
                _best_subset(counts, sizes, order, used, rule, sides, split)
            else:
                _branch_per_category(counts, sizes, order, used, rule, sides, split)
        for place in range(used):
            sizes[order[place]] = 0.0
            for label in range(counts.shape[1]):
                counts[order[place], label] = 0.0


@kernel
def _tally(codes: Array, y: Array, weights: Array, rows: Array, counts: Array, sizes: Array, order: Array) -> int:
    """Count the rows, and list the bins in use. `y` and `weights` are those of `rows`."""
    low = high = codes[rows[0]]
    for place in range(len(rows)):
        code = codes[rows[place]]
        low, high = min(low, code), max(high, code)
    if low == high:
        return 0
    for place in range(len(rows)):
        code = codes[rows[place]]
        counts[code, y[place]] += weights[place]
        sizes[code] = 1.0
    used = 0
    for code in range(low, high + 1):
        if sizes[code]:
            sizes[code] = _total(counts[code])
            order[used] = code
            used += 1
    return used


@kernel
def _best_cut(counts: Array, order: Array, used: int, rule: Row, sides: Array, split: Row) -> bool:
    """Try a cut after each bin in turn. True if one is better than `split` was."""
    whole, left, right = sides[WHOLE], sides[LEFT], sides[RIGHT]
    size, before = _total(whole), _impurity(whole, rule.gini)
    if not rule.gini:
        before -= math.log(used - 1)  # C4.5 charges a number for the choice among its thresholds
    for label in range(len(left)):
        left[label] = 0.0
    improved = False
    for place in range(used - 1):
        for label in range(len(left)):
            left[label] += counts[order[place], label]
            right[label] = whole[label] - left[label]
        below = _total(left)
        if min(below, size - below) >= rule.min_leaf:
            gain = before - _impurity(left, rule.gini) - _impurity(right, rule.gini)
            if gain > split.gain:
                split.gain, split.spread = gain, _xlogx(size) - _xlogx(below) - _xlogx(size - below)
                split.cut, split.next = order[place], order[place + 1]
                improved = True
    return improved


@kernel
def _best_subset(counts: Array, sizes: Array, order: Array, used: int, rule: Row, sides: Array, split: Row) -> None:
    """Order the categories by their share of each label in turn. With two labels, this finds the best subset."""
    for label in range(counts.shape[1]):
        if sides[WHOLE, label]:
            for end in range(1, used):
                moved, place = order[end], end
                while place and _comes_before(moved, order[place - 1], counts, sizes, label):
                    order[place] = order[place - 1]
                    place -= 1
                order[place] = moved
            if _best_cut(counts, order, used, rule, sides, split):
                split.label = label


@kernel
def _comes_before(first: int, second: int, counts: Array, sizes: Array, label: int) -> bool:
    share, other = counts[first, label] / sizes[first], counts[second, label] / sizes[second]
    return share < other or (share == other and first < second)


@kernel
def _branch_per_category(
    counts: Array, sizes: Array, order: Array, used: int, rule: Row, sides: Array, split: Row
) -> None:
    """Categories that are too rare for a leaf share one branch."""
    rare = sides[LEFT]
    for label in range(len(rare)):
        rare[label] = 0.0
    gain, spread, branches = _impurity(sides[WHOLE], rule.gini), _xlogx(_total(sides[WHOLE])), 0
    for place in range(used):
        code = order[place]
        if sizes[code] >= rule.min_leaf:
            gain -= _impurity(counts[code], rule.gini)
            spread -= _xlogx(sizes[code])
            branches += 1
        else:
            for label in range(len(rare)):
                rare[label] += counts[code, label]
    if branches + (_total(rare) >= rule.min_leaf) >= 2:
        split.gain, split.spread = gain - _impurity(rare, rule.gini), spread - _xlogx(_total(rare))


@kernel
def _add_up(counts: Array, order: Array, used: int, totals: Array) -> None:
    for label in range(len(totals)):
        totals[label] = 0.0
        for place in range(used):
            totals[label] += counts[order[place], label]


@kernel
def _impurity(counts: Array, gini: bool) -> float:
    size, parts = _total(counts), 0.0
    for count in counts:
        parts += count * count if gini else _xlogx(count)
    return size - parts / size if gini else _xlogx(size) - parts


@kernel
def _total(counts: Array) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total


@kernel
def _xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0
