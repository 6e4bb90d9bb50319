"""Labelled connection records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Dataset:
    name: str
    """Where the rows came from. A model trained on them repeats it."""
    X: Array
    """float32, with a column for each of `FEATURES`. Those that the source lacks are zero."""
    features: tuple[str, ...]
    """The features that the source has."""
    labels: Array
    """A string for each row: normal, a class, a kind of attack, or anomaly for an attack of unknown class."""
    groups: Array
    """A string for each row. Rows of one group, such as a source or an attack type, are held out together."""

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Array) -> "Dataset":
        """The rows that a mask or a list of indices picks."""
        return replace(self, X=self.X[rows], labels=self.labels[rows], groups=self.groups[rows])

    def distinct(self) -> "Dataset":
        """The first of each set of rows with the same features and label."""
        rows = np.column_stack([self.X, np.unique(self.labels, return_inverse=True)[1].astype(np.float32)])
        whole_rows = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        return self.take(np.sort(np.unique(whole_rows, return_index=True)[1]))

    @staticmethod
    def join(parts: Sequence["Dataset"]) -> "Dataset":
        """All the rows, with the features that every part has."""
        if len(parts) == 1:
            return parts[0]
        return Dataset(
            name=" and ".join(part.name for part in parts),
            X=np.concatenate([part.X for part in parts]),
            features=tuple(name for name in parts[0].features if all(name in part.features for part in parts)),
            labels=np.concatenate([part.labels for part in parts]),
            groups=np.concatenate([part.groups for part in parts]),
        )
