"""The export formats. Each is a list of columns with the fixed text between them, which one kernel writes."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sensor.export.community import WORK_WORDS, put_community_id
from sensor.export.text import LONGEST_VALUE, put, put_address, put_bytes, put_hundredths, put_time, put_whole
from sensor.features.feature import Feature
from sensor.features.kdd import KDD_FEATURES
from sensor.features.words import word_of, words_of
from sensor.jit import Array, Row, entry, kernel
from sensor.record import FEATURES, ConnState, protocol_name


class Kind(IntEnum):
    COUNT = 0
    SHARE = 1
    CATEGORY = 2
    # The others are read from the table of facts, which float32 could not hold.
    WHOLE = 3
    NAME = 4
    TIME = 5
    ADDRESS = 6
    COMMUNITY_ID = 7


class Column(NamedTuple):
    name: str
    kind: Kind
    source: int = 0
    """Its word in a record, or its row among the facts."""
    names: Sequence[str] = ()


_FIELDS = ("src_port", "dest_port", "proto", "conn_state", "vlan", "final", "orig_packets", "resp_packets")
_EXACT = {"src_bytes": "orig_bytes", "dst_bytes": "resp_bytes"}
_FACTS = ("start_date", "start", "end_date", "end", "src", "src_low", "dest", "dest_low", *_FIELDS, *_EXACT)
_STEP = np.dtype([(name, "i8") for name in ("kind", "source", "names", "mark", "more")])
"""A column for the kernel: where its names start, the character after it, and whether more text follows that."""


def _fact(name: str, kind: Kind = Kind.WHOLE, source: str = "", names: Sequence[str] = ()) -> Column:
    return Column(name, kind, _FACTS.index(source or name), names)


def _feature(feature: Feature) -> Column:
    if feature.name in _EXACT:
        return _fact(feature.name)
    kind = {"share": Kind.SHARE, "category": Kind.CATEGORY}.get(feature.type, Kind.COUNT)
    return Column(feature.name, kind, word_of(feature.name), feature.categories)


IDENTITY = (
    _fact("start", Kind.TIME, "start_date"),
    _fact("end", Kind.TIME, "end_date"),
    _fact("src_ip", Kind.ADDRESS, "src"),
    _fact("src_port"),
    _fact("dest_ip", Kind.ADDRESS, "dest"),
    _fact("dest_port"),
    _fact("proto", Kind.NAME, names=[protocol_name(number) for number in range(256)]),
    _fact("vlan"),
    _fact("conn_state", Kind.NAME, names=[state.name for state in ConnState]),
    Column("community_id", Kind.COMMUNITY_ID),
    _fact("orig_packets"),
    _fact("resp_packets"),
)


def _facts(records: Array) -> Array:
    columns = [_date(records["start"]), records["start"], _date(records["end"]), records["end"]]
    columns += [records[end][half].view(np.int64) for end in ("src", "dest") for half in ("high", "low")]
    return np.array(columns + [records[name] for name in (*_FIELDS, *_EXACT.values())], np.int64)


def _date(times: Array) -> Array:
    """The day of each time, as a number like 20270102."""
    days = times.view("M8[ns]").astype("M8[D]")
    months = days.astype("M8[M]")
    years, month = np.divmod(months.view(np.int64), 12)
    return (1970 + years) * 10000 + (month + 1) * 100 + (days - months).view(np.int64) + 1  # type: ignore[no-any-return]


def _json_between(columns: Sequence[Column]) -> list[str]:
    """No value needs escaping: none is text from the wire."""
    numbers = (Kind.COUNT, Kind.SHARE, Kind.WHOLE)
    values = ("\0" if column.kind in numbers else '"\0"' for column in columns)
    members = (f'"{column.name}":{value}' for column, value in zip(columns, values, strict=True))
    return ("{" + ",".join(members) + "}\n").split("\0")


class Exporter:
    """Turns batches into "json", "csv" or "kdd". With `interim`, it keeps the records of open connections too."""

    def __init__(self, style: str, interim: bool = False) -> None:
        identity = () if style == "kdd" else (*IDENTITY, _fact("final")) if interim else IDENTITY
        columns = [*identity, *map(_feature, KDD_FEATURES if style == "kdd" else FEATURES)]
        self.header = (",".join(column.name for column in columns) + "\n").encode() if style == "csv" else b""
        texts = _json_between(columns) if style == "json" else ["", *"," * (len(columns) - 1), "\n"]
        after = texts[1:]
        self._longest_line = sum(map(len, texts)) + LONGEST_VALUE * len(columns)
        self._steps = np.zeros(len(columns), _STEP)
        for index, column in enumerate(columns):
            self._steps[index] = column.kind, column.source, len(texts), ord(after[index][0]), len(after[index]) > 1
            texts.extend(column.names)
        self._text = np.frombuffer("".join(texts).encode(), np.uint8)
        self._bounds = np.cumsum([0, *map(len, texts)])
        self._interim = interim
        self._work = np.zeros(WORK_WORDS, np.int64)

    def lines(self, records: Array) -> memoryview:
        wanted = np.flatnonzero(records["final"] | self._interim)
        if not len(wanted):
            return memoryview(b"")
        out = np.empty(len(wanted) * self._longest_line, np.uint8)
        tables = self._steps, self._text, self._bounds, self._work
        return out[: _write(out, records, words_of(records), _facts(records), wanted, *tables)].data


@kernel
def _put_text(out: Array, at: int, text: Array, bounds: Array, index: int) -> int:
    return put_bytes(out, at, text, bounds[np.uint64(index)], bounds[np.uint64(index + 1)])


@kernel
def _put_number(out: Array, at: int, step: Row, value: float) -> int:
    if step.kind == Kind.COUNT and value == int(value):
        return put_whole(out, at, int(value))
    return put_hundredths(out, at, value)


@entry
def _write(
    out: Array,
    records: Array,
    rows: Array,
    facts: Array,
    wanted: Array,
    steps: Array,
    text: Array,
    bounds: Array,
    work: Array,
) -> int:
    at = 0
    for row in wanted:
        at = _put_text(out, at, text, bounds, 0)
        for index in range(len(steps)):
            step = steps[np.uint64(index)]
            if step.kind <= Kind.SHARE:
                at = _put_number(out, at, step, rows[np.uint64(row), np.uint64(step.source)])
            elif step.kind == Kind.CATEGORY:
                at = _put_text(out, at, text, bounds, step.names + int(rows[row, step.source]))
            elif step.kind == Kind.WHOLE:
                at = put_whole(out, at, facts[step.source, row])
            elif step.kind == Kind.NAME:
                at = _put_text(out, at, text, bounds, step.names + facts[step.source, row])
            elif step.kind == Kind.TIME:
                at = put_time(out, at, facts[step.source, row], facts[step.source + 1, row])
            elif step.kind == Kind.ADDRESS:
                at = put_address(out, at, facts[step.source, row], facts[step.source + 1, row])
            else:
                at = put_community_id(out, at, records[row], work)
            at = _put_text(out, at, text, bounds, index + 1) if step.more else put(out, at, step.mark)
    return at
