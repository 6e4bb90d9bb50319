"""One HTML page that holds all that it shows, and runs nothing."""

from collections.abc import Sequence
from pathlib import Path

from config.costs import CLASSES, CostMatrix
from detector.evaluation import charts, tables
from detector.evaluation.comparison import Trial
from detector.extras import import_extra

jinja2 = import_extra("jinja2", "report")


def write_report(path: Path, protocol: str, trials: Sequence[Trial], matrix: CostMatrix) -> None:
    trials = sorted(trials, key=lambda trial: trial.evaluation.least_cost.cost)
    selections: dict[tuple[object, ...], list[Trial]] = {}
    for trial in trials:
        if trial.ranking:
            selections.setdefault((trial.features, trial.ranking), []).append(trial)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = environment.get_template("report.html").render(
        protocol=protocol,
        trials=trials,
        selections=selections.values(),
        costs=[[name, *(f"{cost:g}" for cost in row)] for name, row in zip(CLASSES, matrix, strict=True)],
        classes=CLASSES,
        charts=charts,
        tables=tables,
    )
    path.write_text(page, encoding="utf-8", errors="replace")
