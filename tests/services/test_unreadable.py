"""Damaged files and those that were only not read, from the scan to the quarantine script."""

import errno
import os
import subprocess
import sys

import pytest

from pixsift.decoding import limits
from pixsift.services.gates import judge, parse_gate
from pixsift.settings import Settings
from pixsift.sources.source import FolderSource
from sample_sets import photos, save
from servers import Scanned

DAMAGED = ["cut.jpg", "empty.jpg"]
NOT_READ = ["dead link.jpg", "huge.png", "locked.jpg", "targa.png"]
KINDS = dict.fromkeys(DAMAGED, "damaged") | dict.fromkeys(NOT_READ, "not_read")


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


@pytest.fixture
def dataset(client, tmp_path, monkeypatch):
    folder, open_file = tmp_path / "set", FolderSource._open
    for number, name in enumerate(["good.jpg", "cut.jpg", "locked.jpg"]):
        save(photos()[number], folder / name)
    os.truncate(folder / "cut.jpg", 2000)
    (folder / "empty.jpg").touch()
    (folder / "dead link.jpg").symlink_to("unmounted/a.jpg")
    (folder / "targa.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    photos()[3].save(folder / "targa.png", "TGA")
    save(photos()[4].resize((400, 400)), folder / "huge.png")

    def locked(source, path):  # Permissions do not hold for root, who may run the tests.
        if path == "locked.jpg":
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(source, path)

    monkeypatch.setattr(FolderSource, "_open", locked)
    monkeypatch.setattr(limits, "MAX_PIXELS", 100_000)
    return Scanned(client, folder)


def run_script(dataset, *arguments):
    text = dataset.call("GET", "/quarantine-script").text
    command = [sys.executable, "-", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def test_every_table_tells_them_apart_and_still_calls_both_unreadable(dataset):
    summary, excluded = dataset.table("issues-summary"), dataset.table("excluded")
    for rows, column in ((summary, "status"), (excluded, "reasons"), (dataset.images(), "status")):
        assert {p: row["unreadable"] for p, row in rows.items() if row["unreadable"]} == KINDS
        assert {rows[path][column] for path in KINDS} == {"unreadable"}
    counts = dataset.get("/summary")
    assert [counts[name] for name in ("unreadable", "damaged", "not_read")] == [6, 2, 4]
    found = [list(dataset.images(status=name)) for name in ("damaged", "not_read", "unreadable")]
    assert found == [DAMAGED, NOT_READ, sorted(KINDS)]
    gates = judge(dataset.review.snapshot(), [parse_gate("damaged>2"), parse_gate("not_read>2")])
    assert [gate.passed for gate in gates] == [True, False]


@pytest.mark.parametrize("address", ["/datasets/1", "/api/v1/datasets/1/report"])
def test_the_overview_and_the_report_list_them_apart(dataset, address):
    damaged, not_read = dataset.client.get(address).text.split('id="not_read"')
    assert all(path in damaged.split("Damaged")[-1] for path in DAMAGED)
    assert all(path in not_read for path in NOT_READ)


@pytest.mark.parametrize("action", [["move"], ["delete", "--yes"]])
def test_the_script_never_takes_what_was_not_read_even_if_it_is_rejected(dataset, action):
    dataset.post("/taggings", tag="Reject", image_ids=dataset.ids(*NOT_READ))
    done = run_script(dataset, *action)
    assert done.returncode == 0 and "may be sound: 4" in done.stdout
    assert {path.name for path in dataset.folder.iterdir()} == {*NOT_READ, "good.jpg", "targa.txt"}


def test_a_damaged_file_that_was_fetched_again_with_its_old_date_stays(dataset):
    save(photos()[1], dataset.folder / "cut.jpg")
    os.utime(dataset.folder / "cut.jpg", (1, 1))
    assert "has changed" in run_script(dataset, "delete", "--yes").stderr
    assert (dataset.folder / "cut.jpg").exists()


def test_the_script_of_a_later_scan_restores_what_was_moved(dataset):
    before = set(dataset.folder.iterdir())
    run_script(dataset, "move")
    dataset.rescan()
    assert "2 restored" in run_script(dataset, "restore").stdout
    assert set(dataset.folder.iterdir()) == before


def test_the_other_half_of_a_pair_that_was_not_read_stays_too(client, tmp_path):
    folder, lines = tmp_path / "pairs", ["input,target"]
    for number in range(4):
        save(photos()[number], folder / f"in/{number}.png")
        save(photos()[number + 4], folder / f"out/t{number}.png")
        lines.append(f"in/{number}.png,out/t{number}.png")
    (folder / "pairs.csv").write_text("\n".join(lines))
    for name in ("in/0.png", "out/t1.png"):
        photos()[9].save(folder / name, "TGA")
    dataset = Scanned(client, folder)
    assert list(dataset.images(reason="partner")) == ["in/1.png", "out/t0.png"]
    assert "0 deleted" in run_script(dataset, "delete", "--yes").stdout
