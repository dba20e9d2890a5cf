import csv
import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixsift.output.table_files import csv_chunks


def rows(columns):
    text = b"".join(csv_chunks(columns)).decode("utf-8", "surrogateescape")
    return list(csv.reader(io.StringIO(text, newline="")))


def test_each_kind_of_column_has_its_form():
    columns = {
        "path": ["a.jpg", "é,b.jpg"],
        "score": np.array([1 / 3, np.nan], np.float32),
        "flag": np.array([True, False]),
        "area": np.array([199_756_800, -1]),
        "status": np.array(["ok", ""]),
    }
    assert b"".join(csv_chunks(columns)).decode() == (
        'path,score,flag,area,status\na.jpg,0.333333,true,199756800,ok\n"é,b.jpg",,false,-1,\n'
    )


@pytest.mark.parametrize(("value", "text"), [(0.1, "0.1"), (True, "true"), (7, "7"), ("a", "a")])
def test_masked_entries_are_empty(value, text):
    assert rows({"x": np.ma.array([value, value], mask=[True, False])}) == [["x"], [""], [text]]
    assert rows({"x": np.ma.array([value], mask=True)}) == [["x"], [""]]


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_a_float_of_any_size_comes_back_to_six_digits(values):
    written = [float(cell) for (cell,) in rows({"x": np.array(values, np.float32)})[1:]]
    assert written == pytest.approx(values, rel=5.1e-6, abs=0)


def test_floats_are_short_and_whole_ones_exact():
    floats = np.array([0, 1, 0.001, 2 / 3, 4032 * 3024, -0.00123456789], np.float32)
    expected = ["x", "0", "1", "0.001", "0.666667", "12192768", "-0.00123457"]
    assert [cell for (cell,) in rows({"x": floats})] == expected


def test_a_table_without_rows_has_its_header():
    assert rows({"path": [], "score": np.array([])}) == [["path", "score"]]


def test_a_long_table_comes_in_pieces_with_every_row_in_order():
    columns = {"n": np.arange(10_000), "path": [f"{n}.jpg" for n in range(10_000)]}
    assert len(list(csv_chunks(columns))) > 2
    assert rows(columns)[1:] == [[str(n), f"{n}.jpg"] for n in range(10_000)]


def test_columns_of_different_lengths_are_an_error():
    with pytest.raises(ValueError, match="shorter"):
        rows({"a": np.arange(3), "b": np.arange(2)})


AWKWARD = st.sampled_from(
    [b",", b'"', b"\n", b"\r", b";", b" ", b"\xff", "猫é".encode(), b"=", b"a"]
)


@given(st.lists(st.lists(AWKWARD).map(lambda parts: b"x" + b"".join(parts)), min_size=1))
def test_any_name_makes_the_round_trip(names):
    table = rows({"path": list(map(os.fsdecode, names)), "n": np.arange(len(names))})
    assert [os.fsencode(path) for path, _ in table[1:]] == names


@pytest.mark.parametrize("start", "=+-@\t\r\n")
def test_a_formula_stays_text_and_its_path_still_opens(tmp_path, start):
    name = f"{start}SUM(1,2).jpg"
    (tmp_path / name).write_text("picture")
    header, (path, label, _) = rows({"path": [name], "label": [name], name: [""]})
    assert (path, label, header[2]) == (f"./{name}", f"'{name}", f"'{name}")
    assert (tmp_path / path).read_text() == "picture"
