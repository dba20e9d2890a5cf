import io
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from pixsift.errors import InvalidInputError
from pixsift.output.table_files import TABLE_FORMATS

COLUMNS = {
    "path": ["=a.jpg", 'é,"猫"\n\u2028.png'],
    "width": np.ma.array([640, 0], mask=[False, True]),
    "score": np.array([0.1, np.nan], np.float32),
    "flag": np.ma.array([True, False], mask=[False, True]),
    "status": np.array(["ok", "unreadable"]),
}
FIRST = {"path": "=a.jpg", "width": 640, "score": pytest.approx(0.1), "flag": True, "status": "ok"}
SECOND = dict.fromkeys(FIRST) | {"path": COLUMNS["path"][1], "status": "unreadable"}


def written(format, columns):
    return io.BytesIO(b"".join(TABLE_FORMATS[format].chunks(columns)))


def test_json_lines_and_parquet_keep_names_types_and_missing_values():
    assert list(map(json.loads, written("jsonl", COLUMNS))) == [FIRST, SECOND]
    assert pq.read_table(written("parquet", COLUMNS)).to_pylist() == [FIRST, SECOND]
    frames = [
        pd.read_json(written("jsonl", COLUMNS), lines=True),
        pd.read_parquet(written("parquet", COLUMNS)),
    ]
    assert [list(frame["path"]) for frame in frames] == [COLUMNS["path"]] * 2


@pytest.mark.parametrize(("count", "groups"), [(0, 0), (70_000, 2)])
def test_parquet_is_written_in_row_groups(count, groups):
    file = pq.ParquetFile(written("parquet", {"path": ["a"] * count, "n": np.arange(count)}))
    assert (file.num_row_groups, file.read()["n"].to_pylist()) == (groups, list(range(count)))


def test_a_name_that_is_not_utf8_comes_back_from_json_lines_and_a_list():
    columns = {"path": ["a\udcff.jpg", "b.jpg"]}
    assert [json.loads(line)["path"] for line in written("jsonl", columns)] == columns["path"]
    assert written("txt", columns).read() == b"a\xff.jpg\nb.jpg\n"


@pytest.mark.parametrize(("format", "name"), [("txt", "a\n.jpg"), ("parquet", "a\udcff.jpg")])
def test_a_name_that_a_format_cannot_hold_is_refused_before_any_is_sent(format, name):
    with pytest.raises(InvalidInputError, match="export CSV or JSON Lines"):
        TABLE_FORMATS[format].chunks({"path": ["b.jpg", name]})
