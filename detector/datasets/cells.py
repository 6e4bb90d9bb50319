"""The values in a KDD file, as its publishers, Weka, pandas and spreadsheets spell them."""

import re
from collections.abc import Callable

from detector.datasets.attacks import CLASS_OF_TYPE
from sensor.features.feature import Feature

TYPES = tuple(CLASS_OF_TYPE)
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,'\u2019\s]\d{3})+(\.\d*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")


class BadCell(Exception):
    pass


class Column(dict[str, float]):
    """Reads each spelling once: a column has few, so most cells cost one look-up."""

    def __init__(self, name: str, parse: Callable[[str], float | None], wanted: str) -> None:
        self.name, self.parse, self.wanted = name, parse, wanted

    def __missing__(self, cell: str) -> float:
        value = self.parse(tidy(cell))
        if value is None:
            raise BadCell(f"{self.name} is {cell[:40]!r}; it must be {self.wanted}")
        if len(self) < 100_000:
            self[cell] = value
        return value


def tidy(cell: str) -> str:
    return cell.strip().strip("'\"").strip().lower()


def label_column() -> Column:
    numbers = {name: float(number) for number, name in enumerate(TYPES)}
    wanted = "normal, one of KDD's attack types, probe, dos, u2r, r2l or anomaly"
    return Column("the label", lambda text: numbers.get(re.sub("[ -]", "_", text.rstrip("."))), wanted)


def feature_column(feature: Feature, decimal_comma: bool) -> Column:
    if feature.categories:
        numbers = {name.lower(): float(number) for number, name in enumerate(feature.categories)}
        return Column(feature.name, numbers.get, f"one of KDD's names, such as {', '.join(feature.categories[:3])}")

    def parse(text: str) -> float | None:
        if feature.type == "bool" and text in _TRUTHS:
            return _TRUTHS[text]
        value = _number(text.translate(_SWAP_MARKS) if decimal_comma else text)
        if value is None or value > (1e18 if feature.type == "count" else 1):
            return None
        return value if feature.type == "share" or value.is_integer() else None

    wanted = {"count": "a whole number from 0", "share": "a number from 0 to 1", "bool": "0 or 1"}[feature.type]
    return Column(feature.name, parse, wanted + (", with a decimal comma like the rest" if decimal_comma else ""))


def _number(text: str) -> float | None:
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[^\d.]", "", text)
    return float(text) / divisor if len(text) < 64 and _NUMBER.fullmatch(text) else None
