"""store_0004.zip has a folder of drawn images, and the rows that the release of that schema stored
for a scan of it, three tags and a threshold."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert

from commands import rows
from pixsift.resources import MIGRATIONS
from pixsift.services.exports import export_of, table_chunks
from pixsift.workspace import open_database, open_workspace
from stores import scan, summary_csv

MOMENT = (1_700_000_000, 1_700_000_000)
UNREADABLE = dict.fromkeys(["dog/cut.jpg", "dog/empty.jpg", "dog/targa.png"], "unreadable")
EXCLUDED = {"cat/copy.jpg": "tag:Duplicate;duplicate", "dog/3.jpg": "tag:Reject"} | UNREADABLE


def with_bytes(value):
    return bytes.fromhex(value["hex"]) if "hex" in value else value


@pytest.fixture
def folder(settings, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("store_0004.zip")) as archive:
        archive.extractall(tmp_path)
    for path in tmp_path.glob("set/*/*"):
        os.utime(path, MOMENT)
    stored = json.loads((tmp_path / "rows.json").read_text(), object_hook=with_bytes)
    stored["datasets"][0]["root"] = bytes(tmp_path / "set")
    settings.home.mkdir()
    database, schema = open_database(settings), MetaData()
    with database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0004")
        schema.reflect(connection)
        for name, values in stored.items():
            connection.execute(insert(schema.tables[name]), values)
        # New ids follow the stored ones. Those of jobs live on as the numbers of batches.
        for name in (*stored, "jobs"):
            if not database.is_sqlite:
                connection.exec_driver_sql(f"SELECT setval('{name}_id_seq', 1000)")
        if database.is_sqlite:
            connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES ('jobs', 1000)")
    database.close()
    return tmp_path / "set"


def state(workspace):
    export = export_of(workspace, 1, "ana")
    excluded, snapshot = rows(b"".join(table_chunks(export, "excluded"))), export.snapshot
    paths, verdict = snapshot.results.paths, snapshot.verdict
    return {
        "ids": dict(zip(paths, snapshot.results.ids.tolist(), strict=True)),
        "excluded": {path: row["reasons"] for path, row in excluded.items()},
        "reviewed": [paths[row] for row in verdict.reviewed.nonzero()[0]],
        "outdated": [paths[row] for row in verdict.outdated.nonzero()[0]],
        "threshold": snapshot.threshold("dark").value,
    }


def test_an_earlier_store_opens_whole_and_its_first_rescan_changes_nothing(settings, folder):
    with open_workspace(settings) as workspace:
        opened = state(workspace)
        assert len(rows(summary_csv(workspace, 1))) == 14
        assert opened["excluded"] == EXCLUDED
        assert opened["reviewed"] == ["cat/4.jpg", "cat/copy.jpg", "dog/3.jpg"]
        assert opened["threshold"] == pytest.approx(0.1)
        assert "Scan again" in workspace.snapshot(1).sources_not_run
        results = scan(workspace, folder, embeddings=False).snapshot().results
        assert workspace.snapshot(1).sources_not_run is None
        assert (state(workspace), results.changed_in_scan.any()) == (opened, False)


def test_its_first_rescan_finds_a_file_that_was_replaced_unseen(settings, folder):
    path = folder / "cat/4.jpg"
    path.write_bytes(path.read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(path, MOMENT)
    with open_workspace(settings) as workspace:
        scan(workspace, folder, embeddings=False)
        assert state(workspace)["outdated"] == ["cat/4.jpg"]


def test_its_results_open_on_every_page_before_a_rescan(folder, client):
    pages = "gallery map duplicates source-groups reference deep labels wrong-labels leaks export"
    addresses = [f"/datasets/1/{page}" for page in pages.split()]
    routes = "summary leaks resplit?resplit=80/10/10 report deep zip"
    addresses += [f"/api/v1/datasets/1/{route}" for route in routes.split()]
    statuses = {address: client.get(address).status_code for address in addresses}
    assert statuses == dict.fromkeys(addresses, 200)
