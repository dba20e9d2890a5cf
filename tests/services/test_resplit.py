"""New splits, from the preview to a scan of the export."""

import csv
import io
import json
import shutil
import zipfile
from collections import Counter
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from made_up_scans import Content, Desk
from pixsift import ScanResult
from pixsift.cli import main
from pixsift.errors import InvalidInputError
from pixsift.review import resplit, split_links
from pixsift.review.resplit import Resplit
from pixsift.services import exports
from pixsift.services.relabelling import relabel_paths
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from servers import Scanned
from stores import scan


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


def write_patients(folder):
    """Twenty pictures in two classes, two of each patient, and a copy in both val and test."""
    for n, photo in enumerate(photos()[:20]):
        split = "train" if n < 16 else "val" if n < 18 else "test"
        save(photo, folder / split / ("cat", "dog")[n % 2] / f"p{n // 2}_{n}.jpg")
    shutil.copy(folder / "val/cat/p8_16.jpg", folder / "test/cat/p8_again.jpg")
    return folder


def export_of(workspace, folder, shares=None, **groups):
    export = exports.export_of(workspace, scan(workspace, folder, embeddings=False).dataset_id, "x")
    return replace(export, resplit=Resplit(resplit=shares, **groups))


def manifest(export, table="manifest"):
    return list(csv.DictReader(io.StringIO(b"".join(exports.table_chunks(export, table)).decode())))


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()}


def test_a_scan_of_the_export_finds_the_new_splits_the_same_classes_and_no_leak(
    workspace, tmp_path
):
    export = export_of(workspace, write_patients(tmp_path / "set"), "60/20/20", group_by=r"p(\d+)_")
    assert export.snapshot.leaked.any()

    exports.write_folder(export, tmp_path / "out")

    again = export_of(workspace, tmp_path / "out/dataset")
    rows = list(csv.DictReader((tmp_path / "out/manifest.csv").read_text().splitlines()))
    found = {row["path"]: (row["split"], row["label"]) for row in manifest(again, "issues_summary")}
    assert found == {row["file"]: (row["split"], row["path"].split("/")[1]) for row in rows}
    assert not again.snapshot.leaked.any()
    assert len({(row["path"].split("/")[2][:2], row["split"]) for row in rows}) == 10
    assert Counter(row["split"] for row in rows if row["label"] == "dog") == {
        "train": 6,
        "val": 2,
        "test": 2,
    }


def test_mending_moves_only_what_has_leaked(workspace, tmp_path):
    rows = manifest(export_of(workspace, write_patients(tmp_path / "set"), "mend"))
    moved = {row["path"]: row["split"] for row in rows if not row["path"].startswith(row["split"])}
    assert moved == {"val/cat/p8_16.jpg": "test"}


def test_mending_does_not_drain_a_split_whose_groups_are_mostly_in_training(workspace, tmp_path):
    for n, photo in enumerate(photos()[:18]):
        save(photo, tmp_path / "set" / ("train" if n % 3 else "test") / f"p{n // 3}_{n}.jpg")
    images = export_of(workspace, tmp_path / "set", "mend", group_by=r"p\d").preview().images
    assert (images.after, images.moved) == (images.before, 4 * 1 + 2 * 2)


def test_the_same_pictures_get_the_same_splits_under_other_names(workspace, tmp_path):
    def splits(name, number):
        for n, photo in enumerate(photos()[:20]):
            save(photo, tmp_path / name / f"{number(n):02}.jpg")
        rows = manifest(export_of(workspace, tmp_path / name, "50/25/25"))
        return [rows[number(n)]["split"] for n in range(20)]

    assert splits("one", lambda n: n) == splits("other", lambda n: 19 - n)


def test_a_column_groups_and_a_group_that_is_too_large_is_told(workspace, tmp_path):
    for n, photo in enumerate(photos()[:10]):
        save(photo, tmp_path / f"set/{n}.jpg")
    lines = "".join(f"{n}.jpg,{'ab'[n % 2]},{max(n, 7)}\n" for n in range(10))
    (tmp_path / "set/x.csv").write_text("file,label,Patient ID\n" + lines)

    preview = export_of(
        workspace, tmp_path / "set", "40/30/30", group_column="patient_id"
    ).preview()

    assert preview.images.after == {"train": 8, "val": 1, "test": 1}
    assert preview.notes[0] == (
        "These shares cannot be met: one group holds 8 of the 10 images, such as 0.jpg, and a "
        "group stays in one split. This comes to 80/10/10."
    )
    with pytest.raises(InvalidInputError, match="Use one of: file, label, Patient ID"):
        export_of(workspace, tmp_path / "set", "80/20", group_column="ward").preview()


def test_a_test_split_without_labels_stays_as_it_is(workspace, tmp_path):
    for n, photo in enumerate(photos()[:14]):
        save(photo, tmp_path / "set" / (f"train/{'ab'[n % 2]}" if n < 10 else "test") / f"{n}.jpg")
    preview = export_of(workspace, tmp_path / "set", "80/20").preview()
    assert (preview.images.after, preview.images.moved) == ({"train": 8, "val": 2, "test": 4}, 2)


@pytest.mark.parametrize("videos", [4, 1])
def test_videos_stay_whole_if_they_can_and_else_are_cut_into_stretches(workspace, tmp_path, videos):
    (tmp_path / "set").mkdir()
    for number, own in enumerate(np.split(np.arange(12), videos)):
        with av.open(tmp_path / f"set/{number}.mp4", "w") as container:
            stream = container.add_stream("mpeg4", 1, width=128, height=96, bit_rate=10**6)
            for n in own:
                container.mux(
                    stream.encode(av.VideoFrame.from_image(photos()[n].resize((128, 96))))
                )
            container.mux(stream.encode())

    exports.write_folder(export_of(workspace, tmp_path / "set", "50/25/25"), tmp_path / "out")

    frames = sorted((tmp_path / "out/dataset").glob("*/*.jpg"), key=lambda path: path.name)
    assert Counter(path.parent.name for path in frames) == {"train": 6, "val": 3, "test": 3}
    assert all(len({path.parent for path in frames[at : at + 3]}) == 1 for at in range(0, 12, 3))
    assert Image.open(frames[0]).size == (128, 96)


def test_the_command_prints_the_table_and_its_record_repeats_it_in_another_store(
    workspace, tmp_path, monkeypatch, capsys
):
    folder = write_patients(tmp_path / "set")
    scan(workspace, folder, embeddings=False)
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    out = tmp_path / "out"

    assert main(["export", str(folder), str(out), "--resplit", "60/20/20"]) == 0

    assert ["dog", "6", "2", "2"] in [
        line.split()[:4] for line in capsys.readouterr().out.split("\n")
    ]
    save(photos()[21], folder / "train/cat/later.jpg")
    with open_workspace(Settings(tmp_path / "other")) as other:
        again = exports.repeated(export_of(other, folder), exports.read_record(out / "export.json"))
        exports.write_folder(again, tmp_path / "again")
    assert files_in(tmp_path / "again/dataset") == files_in(out / "dataset")


def test_the_api_the_page_and_python_agree(client, workspace, tmp_path):
    dataset = Scanned(client, write_patients(tmp_path / "set"))
    query = {"resplit": "60/20/20", "group_by": r"p\d+"}

    preview = dataset.get("/resplit", **query)

    archive = zipfile.ZipFile(io.BytesIO(dataset.call("GET", "/zip", params=query).content))
    zipped = {name[8:]: archive.read(name) for name in archive.namelist() if "/" in name}
    assert Counter(name.split("/")[0] for name in zipped) == preview["images"]["after"]
    assert json.loads(archive.read("export.json"))["resplit"] == query
    result = ScanResult(exports.export_of(workspace, 1, "x"))
    result.export(tmp_path / "out", **query)
    assert files_in(tmp_path / "out/dataset") == zipped
    assert result.preview_splits(**query).images.moved == preview["images"]["moved"]
    page = client.get("/datasets/1/parts/resplit", params=query).text
    assert "zip?resplit=60%2F20%2F20&amp;group_by=p%5Cd%2B" in page


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"resplit": "80/10/20"}, "add up to 100"),
        ({"resplit": "nan/1"}, "add up to 100"),
        ({"group_by": "p"}, "Ask for those too"),
        ({"resplit": "80/20", "group_by": "("}, "no regular expression"),
        ({"resplit": "80/20", "group_by": "zebra"}, "matches no path"),
        ({"resplit": "80/20", "group_by": r"(.|.|.)*(.*)*\1\2\0"}, "takes too long"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(client, tmp_path, monkeypatch, query, cause):
    monkeypatch.setattr(split_links, "PATTERN_SECONDS", 0 if "long" in cause else 10)
    save(photos()[0], tmp_path / "set/a picture with a long name.jpg")
    answer = Scanned(client, tmp_path / "set").call("GET", "/manifest", 422, params=query)
    assert cause in answer.json()["detail"]


def test_new_labels_reach_the_folders_and_the_record_but_not_the_originals(workspace, tmp_path):
    folder = write_patients(tmp_path / "set")
    before = files_in(folder)
    relabel_paths(scan(workspace, folder, embeddings=False), {"train/cat/p0_0.jpg": "dog"})

    exports.write_folder(export_of(workspace, folder), tmp_path / "out")

    expected = {path.replace("cat/p0_0", "dog/p0_0"): data for path, data in before.items()}
    assert (files_in(tmp_path / "out/dataset"), files_in(folder)) == (expected, before)
    with open_workspace(Settings(tmp_path / "other")) as other:
        record = exports.read_record(tmp_path / "out/export.json")
        again = exports.repeated(export_of(other, folder), record)
        exports.write_folder(again, tmp_path / "again")
    assert files_in(tmp_path / "again/dataset") == expected
    assert {row["path"]: row["label"] for row in manifest(again)}["train/cat/p0_0.jpg"] == "dog"


def test_a_format_without_a_place_for_a_new_label_says_so(workspace, tmp_path):
    for n, name in enumerate(["cat", "cat", "dog"]):
        save(photos()[n], tmp_path / f"set/{n}.jpg")
        text = f"<annotation><object><name>{name}</name></object></annotation>"
        (tmp_path / f"set/{n}.xml").write_text(text)
    relabel_paths(scan(workspace, tmp_path / "set", embeddings=False), {"0.jpg": "dog"})

    exports.write_folder(export := export_of(workspace, tmp_path / "set"), tmp_path / "out")

    assert files_in(tmp_path / "out/dataset") == files_in(tmp_path / "set")
    assert "only the manifest has: 1." in export.cautions()[0]
    assert manifest(export)[0]["label"] == "dog"


def test_frames_that_no_source_group_holds_stay_with_the_run_that_they_look_like():
    """Ten clips of twelve frames, of which the last two were not tied to the others."""
    names = [f"{n:03}" for n in range(120)]
    links = {(names[n], names[n + 1]): 0.9 for n in range(120) if n % 12 < 9}
    snapshot = Desk.of({f"{name}.jpg": Content(name) for name in names}, links=links).now
    results, rows = snapshot.results, np.arange(120)
    nearest = np.empty((120, 1), np.int32)
    nearest[results.content, 0] = results.content[np.where(rows % 12, rows - 1, rows + 1)]
    results.arrays |= {"nearest": nearest, "random": np.random.default_rng(0).random(120)}

    split = resplit.resplit(snapshot, Resplit(resplit="76/12/12"), np.ones(120, bool)).split

    assert sorted(split[::12]) == [1] * 8 + [2, 3]
    assert (split.reshape(10, 12) == split[::12, None]).all()


def splits_of_numbered(alike):
    """200 frames with two variants each, which look like the frames that `alike` gives."""
    frames = np.arange(400) // 2
    names = [f"clip_mp4-{5 * frame}_jpg.rf.{n:032x}.jpg" for n, frame in enumerate(frames)]
    snapshot = Desk.of({name: Content(name) for name in names}).now
    results = snapshot.results
    rows = np.array([list(results.paths).index(name) for name in names])
    nearest = np.empty((400, 1), np.int32)
    nearest[results.content[rows], 0] = results.content[rows[2 * alike(frames)]]
    results.arrays |= {"nearest": nearest, "random": np.random.default_rng(0).random(400)}
    return resplit.resplit(snapshot, Resplit(resplit="80/10/10"), np.ones(400, bool)).split[rows]


def mended_frames(names):
    """Each of these frames looks like the one before it."""
    snapshot = Desk.of({name: Content(name) for name in names}).now
    results = snapshot.results
    rows = np.array([list(results.paths).index(name) for name in names])
    nearest = np.empty((len(rows), 1), np.int32)
    nearest[results.content[rows], 0] = results.content[rows[abs(np.arange(len(rows)) - 1)]]
    results.arrays |= {"nearest": nearest}
    new = resplit.resplit(snapshot, Resplit(resplit="mend"), np.ones(len(rows), bool)).split
    return results.split[rows], new[rows]


def test_mending_gathers_frames_that_were_split_at_random():
    _, new = mended_frames([f"{'train' if n % 5 else 'test'}/f{n}.jpg" for n in range(200)])
    assert np.bincount(new).tolist() == [0, 160, 0, 40] and np.count_nonzero(np.diff(new)) <= 2


@pytest.mark.parametrize("first_in_test", [0, 155])
def test_mending_leaves_splits_that_each_have_their_own_run_of_frames(first_in_test):
    names = [f"train/f{n}.jpg" for n in range(155)]
    old, new = mended_frames(names + [f"test/f{first_in_test + n}.jpg" for n in range(45)])
    assert old.tolist() == new.tolist()


def test_numbered_frames_are_split_in_stretches_only_if_their_looks_follow_the_numbers():
    footage = splits_of_numbered(lambda frames: abs(frames - 1))
    photographs = splits_of_numbered(lambda frames: (37 * frames + 11) % 200)

    assert np.bincount(footage).tolist() == np.bincount(photographs).tolist() == [0, 320, 40, 40]
    assert np.count_nonzero(np.diff(footage)) <= 4
    assert np.count_nonzero(np.diff(photographs)) > 50


@pytest.mark.parametrize("typed", ["80,10,10", "80-10-10", " 80% 10% 10% ", "0,8/0,1/0,1", "8:1:1"])
def test_shares_are_read_as_people_type_them(typed):
    assert Resplit(resplit=typed).shares() == pytest.approx([0.8, 0.1, 0.1])


def test_images_that_a_pattern_misses_are_counted(workspace, tmp_path):
    export = export_of(workspace, write_patients(tmp_path / "set"), "80/20", group_by=r"p([0-4])_")
    assert "The pattern does not match 11 of the 21 images" in export.splits.notes[-1]
