import io
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest

from stores import scan

GOOD = [f"good/{number:02}.jpg" for number in range(24)]


@pytest.fixture
def scanned(scanned, workspace):
    """As classes, its folders would hold the copies back for their labels."""
    scan(workspace, scanned.folder, embeddings=False, folders_are_classes=False)
    return scanned


def test_pandas_and_pyarrow_read_the_manifest_of_any_filter_in_each_format(scanned):
    def file(format, route="/manifest", **query):
        return io.BytesIO(scanned.call("GET", route, params={"format": format, **query}).content)

    assert list(pd.read_csv(file("csv"))["path"]) == GOOD
    assert list(pd.read_json(file("jsonl", search="/1"), lines=True)["path"]) == GOOD[10:20]
    table = pq.read_table(file("parquet")).to_pydict()
    assert (table["path"], table["width"]) == (GOOD, [128] * 24)
    assert file("txt", search="/2").read().decode().splitlines() == GOOD[20:]
    assert pq.read_table(file("parquet", search="no such name")).num_rows == 0
    summary = pd.read_parquet(file("parquet", "/issues-summary", folder="bad"))
    assert list(summary["status"]) == ["ok", "ok", "unreadable"]
    scanned.call("GET", "/manifest", 422, params={"format": "xlsx"})


def test_a_zip_holds_the_filtered_images_and_a_record_of_who_asked(scanned):
    answer = scanned.call("GET", "/zip", params={"search": "/2"})
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        tables = ["export.json", "excluded.csv", "manifest.csv"]
        assert archive.namelist() == [*(f"dataset/{path}" for path in GOOD[20:]), *tables]
    record = scanned.get("/export-record", search="/2")
    assert (list(record["images"]), record["made_by"]) == (GOOD[20:], "owner")
    assert "bad/dark.jpg" in scanned.call("GET", "/quarantine-script").text


def test_a_refusal_comes_as_a_problem_and_not_as_a_broken_download(scanned):
    (scanned.folder / "good/23.jpg").unlink()
    assert "good/23.jpg" in scanned.call("GET", "/zip", 409).json()["detail"]
    for route in ("/zip", "/quarantine-script", "/export-record", "/excluded"):
        scanned.call("GET", route, 422, params={"flagged": "ugly"})
