import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.errors import WeirError
from detector.datasets import Dataset
from detector.datasets.kdd import read_kdd
from detector.kinds import class_of
from tests.detector.made_up import KDD_NAMES, kdd_rows, made_up

DATA = made_up(40)
ROWS = kdd_rows(DATA)
HEADER = [*KDD_NAMES, "label"]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def each_cell(change):
    return [[change(cell) for cell in row] for row in ROWS]


def with_cell(row, column, cell):
    rows = [list(row) for row in ROWS]
    rows[row][column] = cell
    return text(rows)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "rows"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_kdd(path)

    return read


FORMS = {
    "plain": text(ROWS),
    "gzip": gzip.compress(text(ROWS).encode()),
    "difficulty": text([*row, "21"] for row in ROWS),
    "trailing dots": text(ROWS, end=".\n"),
    "header": text([HEADER, *ROWS]),
    "header in words": text([[name.replace("_", " ").title() for name in HEADER], *ROWS]),
    "columns reversed": text(row[::-1] for row in [HEADER, *ROWS]),
    "pandas index": text([["", *HEADER], *([str(number), *row] for number, row in enumerate(ROWS))]),
    "pandas numbers": text([map(str, range(42)), *ROWS]),
    "pandas index and numbers": text([["", *map(str, range(42))], *([str(n), *row] for n, row in enumerate(ROWS))]),
    "joined": text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "windows": "\ufeff" + text(ROWS, end="\r\n"),
    "tabs": text(ROWS, "\t"),
    "decimal commas": text(each_cell(lambda cell: cell.replace(".", ",")), ";"),
    "thousands": text(each_cell(lambda cell: f'"{int(cell):,}"' if cell.isdigit() else cell)),
    "capitals and spaces": text(each_cell(str.upper), ", "),
    "spreadsheet": "Our export" + "," * 43 + "\n" + "," * 43 + "\n" + text([HEADER, *ROWS], end=",,\n") + ",,,\n",
    "arff": "% note\n@relation 'x'\n"
    + "".join(f"@attribute '{name}' real\n" for name in HEADER)
    + "@data\n"
    + text(ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, form):
    data = read(FORMS[form])
    np.testing.assert_array_equal(data.X, DATA.X)
    assert data.labels.tolist() == [class_of(label) for label in DATA.labels]


FAULTS = {
    "line 3: the label is 'nessus'": with_cell(2, 41, "nessus"),
    "line 5: 40 values where 42": text([*ROWS[:4], ROWS[4][:40], *ROWS[5:]]),
    "line 1: 7 values": text([ROWS[0][:7], *ROWS[1:]]),
    "line 1201: 43 values": text([*ROWS * 30, [*ROWS[0], "1"]]),
    "line 1: .*add each row's label": text(row[:41] for row in ROWS),
    "line 2: service is 'quic'": with_cell(1, 2, "quic"),
    "line 2: src_bytes is 'nan'": with_cell(1, 4, "nan"),
    "line 2: src_bytes is '1.234'": with_cell(1, 4, "1.234"),
    "line 2: src_bytes is '-1'": with_cell(1, 4, "-1"),
    "line 2: serror_rate is '7'": with_cell(1, 24, "7"),
    "line 1: duration is ''": with_cell(0, 0, ""),
    "header lacks 1 of KDD's 41 features, such as service": text(row[:2] + row[3:] for row in [HEADER, *ROWS]),
    "line 4: duration is '#N/A'": with_cell(3, 0, "#N/A"),
    "has no rows": text([HEADER]),
    "not UTF-8": text(ROWS).encode("utf-16"),
    "is this one": "0," * 100_000,
    "cannot read": gzip.compress(text(ROWS).encode())[:-30],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_line(read, message):
    with pytest.raises(WeirError, match=message):
        read(FAULTS[message])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(["plain", "header", "arff"]), st.integers(0, 1500), st.integers(0, 90), st.text(',;"\n\r .09e%x')
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, form, start, length, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(FORMS[form][:start] + junk + FORMS[form][start + length :])
    try:
        assert np.isfinite(read_kdd(path).X).all()
    except WeirError as error:
        assert "\n" not in str(error) and "cannot read" not in str(error)


def test_the_published_files(data):
    test = read_kdd(data / "kdd/KDDTest+.txt.gz")
    assert Counter(test.labels.tolist()) == {"normal": 9711, "probe": 2421, "dos": 7458, "u2r": 200, "r2l": 2754}
    plain, arff = (read_kdd(data / f"kdd/KDDTest-21.{form}.gz") for form in ("txt", "arff"))
    np.testing.assert_array_equal(plain.X, arff.X)
    np.testing.assert_array_equal(plain.labels != "normal", arff.labels == "anomaly")


def test_duplicates_are_dropped_in_order():
    np.testing.assert_array_equal(Dataset.join([DATA, DATA]).distinct().X, DATA.X)
