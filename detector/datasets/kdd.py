"""Reads NSL-KDD and KDD'99 files: plain, CSV or ARFF, compressed or not."""

import csv
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from operator import getitem, itemgetter
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from xopen import xopen

from config.errors import WeirError
from detector.datasets.attacks import CLASS_OF_TYPE
from detector.datasets.cells import TYPES, BadCell, feature_column, label_column, tidy
from detector.datasets.dataset import Array, Dataset
from sensor.features.kdd import KDD_FEATURES
from sensor.record import FEATURES

MAX_LINES = 10_000_000
"""Twice the full KDD'99 training set."""
MAX_LINE = 1 << 16

_NAMES = tuple(feature.name for feature in KDD_FEATURES)
_LABEL_HEADS = ("label", "labels", "attack", "attack_type", "attack_name", "subclass", "outcome", "class", "target")
_ATTRIBUTE = re.compile(r"\s*@attribute\s+(\S+)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*([%@]|#(?![A-Z]{3,5}[!?/]|N/A))")  # but not a spreadsheet's #REF!
_SEPARATORS = "\t;|, "
_NORMAL_GROUPS = 30


class Layout(NamedTuple):
    places: list[int]
    """Where each feature stands, and last the label."""
    width: int


class _Lines:
    """A file's lines, counted and bounded."""

    def __init__(self, file: IO[str]) -> None:
        self.file, self.number = file, 0

    def __iter__(self) -> Iterator[str]:
        while line := self.file.readline(MAX_LINE):
            self.number += 1
            if len(line) == MAX_LINE or self.number > MAX_LINES:
                raise BadCell(f"a KDD file has at most {MAX_LINES:,} lines of {MAX_LINE:,} characters; is this one?")
            if "\0" in line:
                raise BadCell("this is not UTF-8 text; save it as CSV in UTF-8, or list captures in a manifest")
            yield line


def read_kdd(path: Path) -> Dataset:
    """A row's label is its class, and its group is its attack type."""
    try:
        with xopen(path, "rt", encoding="utf-8-sig", errors="replace", threads=0) as file:
            lines = _Lines(file)
            table = _read_table(lines)
    except (BadCell, csv.Error) as error:
        raise WeirError(f"{path}, line {error.args[1] if error.args[1:] else lines.number}: {error.args[0]}") from None
    except Exception as error:  # each decompressor has an error of its own
        raise WeirError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}; check the file") from None
    if not len(table):
        raise WeirError(f"{path} has no rows of KDD's 41 features and a label; give an NSL-KDD or KDD'99 file")
    return _dataset(Path(path).name.removesuffix(".gz"), table)


def _read_table(lines: _Lines) -> Array:
    rows, attributes = _rows(lines)
    first = [(lines.number, row) for row in islice(rows, 1000)]
    if not first:
        return np.zeros(0)
    layout, has_header = _layout(attributes, *first[0])
    header = first.pop(0)[1] if has_header else None
    shares = [place for place, feature in zip(layout.places, KDD_FEATURES, strict=False) if feature.type == "share"]
    decimal_comma = any("," in row[place] for _, row in first for place in shares if place < len(row))
    columns = [*(feature_column(feature, decimal_comma) for feature in KDD_FEATURES), label_column()]
    pick, values = itemgetter(*layout.places), array("f")
    for number, row in chain(first, ((lines.number, row) for row in rows)):
        if row == header:  # files that were joined end to end
            continue
        try:
            if len(row) != layout.width and _width(row) != layout.width:
                raise BadCell(f"{_width(row)} values where {layout.width} are expected; mend or remove the line")
            values.extend(map(getitem, columns, pick(row)))
        except BadCell as error:
            raise BadCell(error.args[0], number) from None
    return np.frombuffer(values, np.float32).reshape(-1, len(columns))


def _rows(lines: _Lines) -> tuple[Iterator[list[str]], list[str]]:
    """The rows from the header or the first record on, past any title, and ARFF's attribute names."""
    attributes, rest = [], iter(lines)
    for line in rest:
        if match := _ATTRIBUTE.match(line):
            attributes.append(match[1])
        elif not _COMMENT.match(line) and (separator := _separator(line)):
            reader = csv.reader(chain([line], rest), delimiter=separator, skipinitialspace=True)
            return (row for row in reader if any(map(str.strip, row)) and not _COMMENT.match(row[0])), attributes
    return iter(()), attributes


def _separator(line: str) -> str | None:
    """What divides this line, if it is a header or a record, even a short one, and not a title."""
    for separator in _SEPARATORS:
        cells = [tidy(cell) for cell in line.split(separator)]
        starts_record = len(cells) > 1 and cells[0].isdigit() and cells[1] in KDD_FEATURES[1].categories
        if starts_record or sum(map(bool, cells)) > (40 if separator == " " else 20):
            return separator
    return None


def _width(row: list[str]) -> int:
    """A spreadsheet may add empty cells on the right."""
    return max(place for place, cell in enumerate(row, 1) if cell.strip())


def _layout(attributes: list[str], line: int, first: list[str]) -> tuple[Layout, bool]:
    """Where the columns stand, and whether the first row is a header."""
    heads = [re.sub("[ -]", "_", tidy(head)) for head in attributes or first[: _width(first)]]
    if attributes or len(set(heads) & set(_NAMES)) > 1 or not any(char.isdigit() for char in "".join(heads)):
        return _named_layout(heads, line), not attributes
    start = next((place for place, head in enumerate(heads) if head), 0)
    start -= start > 0 and heads[start] in KDD_FEATURES[1].categories  # an empty duration, not an empty margin
    numbered = heads[start:] == [str(number) for number in range(len(heads) - start)]  # as pandas writes them
    width = len(heads) - start
    if width not in (42, 43):
        remedy = "add each row's label" if width == 41 else "a file with other columns needs a header that names them"
        raise BadCell(f"{width} values where KDD has 41 features, a label and perhaps a difficulty; {remedy}", line)
    return Layout(list(range(start, start + 42)), len(heads)), numbered


def _named_layout(heads: list[str], line: int) -> Layout:
    if missing := [name for name in _NAMES if name not in heads]:
        raise BadCell(f"the header lacks {len(missing)} of KDD's 41 features, such as {missing[0]}; add them", line)
    if twice := [name for name in (*_NAMES, *_LABEL_HEADS) if heads.count(name) > 1]:
        raise BadCell(f"the header has {twice[0]} twice; remove one", line)
    places = [heads.index(name) for name in _NAMES]
    label = next((heads.index(name) for name in _LABEL_HEADS if name in heads), max(places) + 1)
    if label == len(heads):
        raise BadCell("the header has no label; add a column named label", line)
    return Layout([*places, label], len(heads))


def _dataset(name: str, table: Array) -> Dataset:
    X = np.zeros((len(table), len(FEATURES)), np.float32)
    X[:, : len(_NAMES)] = table[:, :-1]
    types = table[:, -1].astype(int)
    # Normal rows are dealt into several groups, so that a part of them can be held out with some attack types.
    group_names = np.array([*TYPES, *(f"normal {number}" for number in range(_NORMAL_GROUPS))])
    groups = np.where(types == TYPES.index("normal"), len(TYPES) + np.arange(len(X)) % _NORMAL_GROUPS, types)
    return Dataset(name, X, _NAMES, np.array(list(CLASS_OF_TYPE.values()))[types], groups=group_names[groups])
