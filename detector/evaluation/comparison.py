"""A grid of recipes, each trained and scored under one protocol."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from threadpoolctl import threadpool_limits

from config.costs import CostMatrix
from config.errors import WeirError
from detector.datasets import Dataset
from detector.evaluation.metrics import Evaluation, evaluate
from detector.learners.pipeline import Recipe, load_learner, prepare, train
from detector.models import Model
from detector.models.model import Rank
from detector.parallel import run_jobs


class Split(NamedTuple):
    training: Dataset
    test: Dataset
    protocol: str
    """In words, to stand beside every figure."""


class Trial(Struct, frozen=True):
    name: str
    features: tuple[str, ...]
    ranking: tuple[Rank, ...]
    evaluation: Evaluation
    training_seconds: float = 0
    """Of processor time."""

    @staticmethod
    def of(name: str, model: Model, test: Dataset, matrix: CostMatrix, training_seconds: float = 0) -> "Trial":
        return Trial(name, model.features, model.ranking, evaluate(model, test, matrix), training_seconds)


def separate(training: Dataset, test: Dataset) -> Split:
    return Split(training, test, f"trained on {training.name}, tested on {test.name}")


def pooled(data: Dataset, held_out: int, seed: int = 0) -> Split:
    held = np.random.default_rng(seed).permutation(len(data)) < held_out
    return Split(data.take(~held), data.take(held), f"pooled: {data.name} shuffled, {held_out:,} rows held out")


def by_groups(data: Dataset) -> Split:
    """A third of the attack types, or of the captures' sources, is held out."""
    rows = prepare(data, Recipe(""))
    held = rows.group_folds(3) == 2
    if len(np.unique(rows.groups)) < 3 or any(len(np.unique(rows.y[side] > 0)) < 2 for side in (held, ~held)):
        raise WeirError(
            f"{data.name} has too few attack types or sources to hold out both attacks and normal traffic;"
            " give --test or --pooled"
        )
    protocol = f"{data.name}, with a third of its attack types or sources held out"
    return Split(data.take(~held), data.take(held), protocol)


def run_trial(split: Split, matrix: CostMatrix, recipe: Recipe) -> tuple[Trial, Model]:
    """On one thread, so that the result is the same wherever it runs."""
    load_learner(recipe.learner)  # only libraries that are already loaded can be limited
    with threadpool_limits(1):
        start = time.thread_time()
        model = train(split.training, recipe, matrix)
        return Trial.of(str(recipe), model, split.test, matrix, time.thread_time() - start), model


def compare(
    split: Split,
    recipes: Sequence[Recipe],
    matrix: CostMatrix,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Trial]:
    return run_jobs(partial(_trial_alone, split, matrix), recipes, workers, scheduler)


def _trial_alone(split: Split, matrix: CostMatrix, recipe: Recipe) -> Trial:
    return run_trial(split, matrix, recipe)[0]
