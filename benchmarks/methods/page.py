"""Fills in the results page. Asking for a figure runs its trial."""

import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
import sklearn

from benchmarks.methods.speed import BATCH, REPEATS, Speed
from benchmarks.methods.trials import Trials
from config.costs import CLASSES, KDD_COSTS
from detector.evaluation.comparison import Trial
from detector.evaluation.metrics import Scores
from detector.learners import PUBLISHED, SAMPLERS
from detector.learners.selection import layers

FIRST_PAPER = {
    "cs-mc4": {
        41: (0.989, 0.013, 0.0199),
        37: (0.989, 0.013, 0.0199),
        30: (0.988, 0.014, 0.0201),
        24: (0.988, 0.014, 0.0232),
    },
    "cs-crt": {
        41: (0.942, 0.071, 0.0895),
        37: (0.941, 0.072, 0.0887),
        30: (0.984, 0.017, 0.0335),
        24: (0.941, 0.064, 0.0982),
    },
}
"""Accuracy, false-positive rate and cost, by the number of features."""


def write_page(path: Path, trials: Trials, speed: Callable[[], Speed]) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(
        percent=lambda share: "-" if share is None else f"{share:.1%}",
        rate="{:.2%}".format,
        cost="{:.4f}".format,
        rounded=lambda number: f"{float(f'{number:.2g}'):,.0f}",
        met=lambda condition: "met" if condition else "**missed**",
    )
    page = environment.get_template("page.md.jinja").render(
        trial=cache(trials.trial),
        scores=cache(trials.scores),
        speed=cache(speed),
        machine=f"{_processor()}, Python {platform.python_version()}, scikit-learn {sklearn.__version__}",
        standard_error=standard_error,
        cost_by_class=cost_by_class,
        first_layer=first_layer,
        paper=FIRST_PAPER,
        learners=list(PUBLISHED),
        samplers=SAMPLERS,
        batch=BATCH,
        repeats=REPEATS,
    )
    path.write_text(page.rstrip() + "\n")


def standard_error(scores: Scores) -> float:
    """Of the cost, as a mean over the test rows."""
    confusion = np.array(scores.confusion)
    return float(np.sqrt((confusion * (np.array(KDD_COSTS) - scores.cost) ** 2).sum()) / confusion.sum())


def cost_by_class(scores: Scores) -> dict[str, float]:
    confusion = np.array(scores.confusion)
    return dict(zip(CLASSES, (confusion * KDD_COSTS).sum(axis=1) / confusion.sum(), strict=True))


def first_layer(trial: Trial) -> int:
    return len(layers(np.array([rank.accuracy for rank in trial.ranking]))[0])


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
