"""The report's charts, each as an SVG image in a data URL."""

import base64
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from detector.evaluation.comparison import Trial
from detector.evaluation.metrics import Evaluation
from detector.extras import import_extra

matplotlib = import_extra("matplotlib", "report")
figures = import_extra("matplotlib.figure", "report")
ticker = import_extra("matplotlib.ticker", "report")

MAX_LINES = 8
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#222222", "#56b4e9", "#888888")
_CLASS_COLOURS = dict(zip(("probe", "dos", "u2r", "r2l", "normal", "attack"), _COLOURS, strict=False))


def trade_off(trials: Sequence[Trial]) -> str:
    """Cost against false alarms. The dot is the verdict of least expected cost."""
    axes = _axes("false-positive rate", "cost per connection")
    for trial, colour in zip(trials[:MAX_LINES], _COLOURS, strict=False):
        scores = trial.evaluation.least_cost
        axes.plot(*zip(*trial.evaluation.trade_off, strict=True), color=colour, label=_plain(trial.name))
        axes.plot(scores.false_positive_rate, scores.cost, "o", color=colour, clip_on=False)
    _rate_axis(axes)
    axes.set_ylim(bottom=0)
    return _image(axes)


def roc(evaluation: Evaluation) -> str:
    axes = _axes("false-positive rate", "recall")
    scores = {**evaluation.least_cost.per_class, "attack": evaluation.least_cost.attack}
    for name, curve in evaluation.roc.items():
        label = f"{'any attack' if name == 'attack' else name} ({scores[name].auc:.3f})"
        axes.plot(*zip(*curve, strict=True), color=_CLASS_COLOURS[name], label=label)
    _rate_axis(axes)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return _image(axes)


def selection(trial: Trial) -> str:
    """Each feature's gain, in order, and the accuracy curve if bi-layer selection drew one."""
    axes = _axes("", "information gain (bits)", width=11)
    for kept, colour, label in ((True, _COLOURS[0], "kept"), (False, "#c4c4c4", "dropped")):
        bars = [
            (place, rank.gain) for place, rank in enumerate(trial.ranking) if (rank.feature in trial.features) == kept
        ]
        if bars:
            axes.bar(*zip(*bars, strict=True), color=colour, label=label)
    names = [rank.feature for rank in trial.ranking]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8 if len(names) < 60 else 6)
    axes.margins(x=0.01)
    axes.grid(False, axis="x")
    if trial.ranking[0].accuracy is not None:
        curve = axes.twinx()
        curve.plot([rank.accuracy for rank in trial.ranking], ".-", color=_COLOURS[1], label="held-out accuracy")
        curve.set_ylabel("accuracy with the features so far")
        curve.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return _image(axes)


def _axes(across: str, up: str, width: float = 7.5) -> Any:
    axes = figures.Figure(figsize=(width, 4.2), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _rate_axis(axes: Any) -> None:
    """Logarithmic, since only low rates are of use."""
    axes.set_xscale("symlog", linthresh=0.001, linscale=0.5)
    axes.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    axes.set_xlim(0, 1)


def _plain(text: str) -> str:
    """Matplotlib reads dollars as mathematics, and hides a label that starts with an underscore."""
    return text[:40].replace("$", r"\$").lstrip("_")


def _image(axes: Any) -> str:
    axes.figure.legend(loc="outside right upper", frameon=False)
    svg = BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "weir"}):
        axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
