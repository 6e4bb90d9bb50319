"""Labelled rows to train and evaluate on."""

from detector.datasets.dataset import Dataset

__all__ = ["Dataset"]
