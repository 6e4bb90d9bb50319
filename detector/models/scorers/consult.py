"""The compiled loop that asks each expert about the rows in its scope."""

import numpy as np

from detector.models.scorers.experts import DEPTH, SPLITS
from sensor.jit import Array, Row, entry, kernel

MAX_LOG_ODDS = 60.0


@entry
def consult(values: Array, stride: int, experts: Array, terms: Array, trees: Array, probabilities: Array) -> None:
    for index in range(len(probabilities)):
        row, total = values[index * stride :], 1.0
        for expert in experts:
            if is_in_scope(row, terms, expert):
                odds = np.exp(min(log_odds(row, trees, expert), MAX_LOG_ODDS))
                probabilities[index, expert.label] += odds
                total += odds
        probabilities[index, 0] = 1
        if total > 1:
            for label in range(probabilities.shape[1]):
                probabilities[index, label] /= total


@kernel
def is_in_scope(row: Array, terms: Array, expert: Row) -> bool:
    total = np.float32(0)
    for index in range(expert.first_term, expert.end_term):
        term = terms[np.uint64(index)]
        total += row[np.uint64(term.column)]
        if term.ends_clause:
            if total < term.least:
                return False
            total = np.float32(0)
    return True


@kernel
def log_odds(row: Array, trees: Array, expert: Row) -> float:
    """Unsigned indices spare Numba's test for negative ones."""
    total = np.float32(0)
    for index in range(expert.first_tree, expert.end_tree):
        tree, node = trees[np.uint64(index)], np.uint64(0)
        for _ in range(DEPTH):
            node += node + np.uint64(1) + np.uint64(row[tree.column[node]] > tree.threshold[node])
        total += tree.leaf[node - np.uint64(SPLITS)]
    return total  # type: ignore[return-value]
