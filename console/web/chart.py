"""Incidents over time, as stacked bars for a template to draw."""

import time
from collections import Counter
from typing import NamedTuple

from console.options import CLASS_NAMES
from storage.database import Database
from storage.trends import DAY, HOUR, MINUTE, counts_by_period


class Range(NamedTuple):
    step: int
    bars: int
    label_every: int
    label_format: str


RANGES = {
    "15m": Range(MINUTE, 15, 3, "%H:%M"),
    "1h": Range(MINUTE, 60, 10, "%H:%M"),
    "24h": Range(HOUR, 24, 4, "%H:%M"),
    "7d": Range(DAY, 7, 1, "%b %d"),
    "30d": Range(DAY, 30, 5, "%b %d"),
    "90d": Range(DAY, 90, 15, "%b %d"),
}


class Bar(NamedTuple):
    label: str
    """Under the bar; most have none."""
    tip: str


class Chart(NamedTuple):
    bars: list[Bar]
    outlines: dict[str, str]
    """An SVG path for each class, in which a bar is 1 wide and an incident 1 high."""
    totals: Counter[str]
    top: int
    start: int
    end: int


def range_for(first: float, last: float) -> str:
    """The shortest that shows both."""
    fitting = (name for name, (step, bars, *_) in RANGES.items() if last // step - first // step < bars)
    return next(fitting, "90d")


def chart(database: Database, shown: Range, until: float) -> Chart:
    last = int(until // shown.step)
    first = last - shown.bars + 1
    counts = counts_by_period(database, shown.step, first, last)
    bars, outlines, totals, highest = [], dict.fromkeys(CLASS_NAMES, ""), Counter[str](), 1
    for place, number in enumerate(range(first, last + 1)):
        height, parts = 0, []
        for name in CLASS_NAMES:
            if count := counts.get((number, name)):
                outlines[name] += f"M{place}.12 -{height}h.76v-{count}h-.76z"
                parts.append(f"{count:,} {name}")
                totals[name] += count
                height += count
        highest = max(highest, height)
        moment = time.strftime(shown.label_format, time.gmtime(number * shown.step))
        bars.append(Bar("" if number % shown.label_every else moment, f"{moment}: {', '.join(parts) or 'none'}"))
    return Chart(bars, outlines, totals, _round_up(highest), first * shown.step, (last + 1) * shown.step)


def _round_up(count: int) -> int:
    """To a round number whose half is whole."""
    scale = 10 ** (len(str(count)) - 1)
    return int(next(factor * scale for factor in (2, 4, 6, 8, 10) if factor * scale >= count))
