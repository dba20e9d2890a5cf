import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

from commands import checksums, rows
from pixsift.errors import ConflictError, ForbiddenError, InvalidInputError
from pixsift.review.filters import ImageFilter
from pixsift.services import exports
from pixsift.services.exports import Output, export_of, write_folder, write_output, zip_chunks
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.thresholds import CheckSettings, apply_settings
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save, write_sample
from stores import scan

GOOD = [f"good/{number:02}.jpg" for number in range(24)]


@pytest.fixture
def scanned(scanned, workspace):
    """As classes, its folders would hold the copies back for their labels."""
    scan(workspace, scanned.folder, embeddings=False, folders_are_classes=False)
    return scanned


@pytest.fixture
def settings(tmp_path):
    """Exports read a snapshot, which is the same on each database."""
    return Settings(tmp_path / "home")


def files_in(folder, pattern="*"):
    found = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def reject(review, *paths):
    results = review.snapshot().results
    ids = [int(results.ids[results.paths.index(path)]) for path in paths]
    tag_images(review, "Reject", Selection(ids))


def exported(review, **parts):
    return export_of(review.workspace, review.dataset_id, "ana", ImageFilter(**parts))


def unzipped(chunks):
    with zipfile.ZipFile(io.BytesIO(b"".join(chunks))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run_script(export, tmp_path, action):
    (script := tmp_path / "quarantine.py").write_bytes(b"".join(exports.quarantine_chunks(export)))
    return subprocess.run(
        [sys.executable, script, action, "--yes"], capture_output=True, check=False
    )


def test_the_output_folder_holds_what_the_server_would_give(scanned, tmp_path):
    reject(scanned.review, "good/03.jpg")
    originals, out = files_in(scanned.folder), tmp_path / "out"
    write_output(exported(scanned.review), Output(out, auto_cleaned=True))
    assert files_in(out / "auto_cleaned") == {p: originals[p] for p in GOOD if p != "good/03.jpg"}
    assert set(files_in(out / "to_review" / "dark")) == {"bad/dark.jpg"}
    assert (out / "manifest.csv").read_bytes() == scanned.call("GET", "/manifest").content
    report = (out / "report.html").read_text()
    assert report.count("<img ") == report.count('<img src="data:image/jpeg') > 0
    assert files_in(scanned.folder) == originals


def test_pycocotools_loads_a_coco_export_without_the_rejected(image_set, workspace, tmp_path):
    from pycocotools.coco import COCO

    folder = image_set("annotated/coco")
    (document,), before = folder.glob("annotations/instances*.json"), checksums(folder)
    source, review = COCO(document), scan(workspace, folder, embeddings=False)
    gone = source.loadImgs(source.dataset["annotations"][0]["image_id"])[0]
    reject(review, f"train2017/{gone['file_name']}")
    write_folder(exported(review), out := tmp_path / "out")
    made = COCO(out / "dataset" / document.relative_to(folder))
    names = {path.name for path in (out / "dataset/train2017").iterdir()}
    assert gone["file_name"] not in names
    assert {f"train2017/{name}" for name in names} == set(rows(out / "manifest.csv"))
    assert made.imgs == {k: v for k, v in source.imgs.items() if v["file_name"] in names}
    assert made.anns == {k: v for k, v in source.anns.items() if v["image_id"] in made.imgs}
    assert (made.cats, checksums(folder)) == (source.cats, before)


@pytest.mark.parametrize("format", ["yolo", "voc"])
def test_supervision_loads_a_zip_without_the_rejected(format, image_set, workspace, tmp_path):
    from supervision import DetectionDataset

    def boxes(top):
        if format == "yolo":
            places = ("images/train2017", "labels/train2017", "config.yaml")
            found = DetectionDataset.from_yolo(*(str(top / place) for place in places))
        else:
            found = DetectionDataset.from_pascal_voc(f"{top}/JPEGImages", f"{top}/Annotations")
        return {
            os.path.relpath(path, top): (
                one.xyxy.tolist(),
                [found.classes[c] for c in one.class_id],
            )
            for path, one in found.annotations.items()
        }

    folder = image_set(f"annotated/{format}")
    before, source = checksums(folder), boxes(folder)
    review = scan(workspace, folder, embeddings=False)
    reject(review, gone := min(source))
    zipfile.ZipFile(io.BytesIO(b"".join(zip_chunks(exported(review))))).extractall(tmp_path / "z")
    stay = rows(tmp_path / "z/manifest.csv")
    assert gone not in stay
    assert boxes(tmp_path / "z/dataset") == {p: source[p] for p in source if p in stay} != {}
    assert not list((tmp_path / "z").rglob(f"{(folder / gone).stem}.*"))
    assert checksums(folder) == before


def test_odd_names_make_the_round_trip(workspace, tmp_path):
    names = ["é 猫.jpg", 'a,"b".jpg', "two\nlines.jpg", "=1+1.jpg", os.fsdecode(b"\xff.jpg")]
    for name, photo in zip(names, photos(), strict=False):
        save(photo, tmp_path / "set" / name)
    review, out = scan(workspace, tmp_path / "set", embeddings=False), tmp_path / "out"
    write_folder(export := exported(review), out, copy=True)
    assert files_in(out / "dataset") == files_in(tmp_path / "set")
    assert {(out / "dataset" / path).name for path in rows(out / "manifest.csv")} == set(names)
    assert "=1+1.jpg" not in rows(out / "manifest.csv")
    lines = b"".join(exports.table_chunks(export, "manifest", "jsonl")).splitlines()
    assert {json.loads(line)["path"] for line in lines} == set(names)
    again = exports.repeated(export, exports.read_record(out / "export.json"))
    assert set(again.names(again.rows)) == set(names)
    with pytest.raises(InvalidInputError, match="not UTF-8"):
        zip_chunks(export)
    reject(review, names[-1])
    assert {f"dataset/{name}" for name in names[:-1]} < set(unzipped(zip_chunks(exported(review))))


def test_a_file_that_changed_is_refused_though_its_size_and_time_are_the_same(scanned, tmp_path):
    path, export = scanned.folder / "good/05.jpg", exported(scanned.review)
    data, status = path.read_bytes(), path.stat()
    path.write_bytes(data[:-9] + bytes(9))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for write in (lambda: write_folder(export, tmp_path / "out"), lambda: zip_chunks(export)):
        with pytest.raises(ConflictError, match=r"good/05\.jpg has changed"):
            write()
    assert not (tmp_path / "out").exists()
    path.write_bytes(data)
    assert unzipped(zip_chunks(export))["dataset/good/05.jpg"] == data


def test_a_zip_whose_file_changes_on_the_way_cannot_be_opened(scanned, monkeypatch):
    monkeypatch.setattr("pixsift.output.sinks.CHUNK_BYTES", 4096)
    chunks = zip_chunks(exported(scanned.review))
    arrived = [next(chunks)]
    shutil.copyfile(scanned.folder / "bad/dark.jpg", scanned.folder / "good/23.jpg")
    with pytest.raises(ConflictError):
        arrived.extend(chunks)
    with pytest.raises(zipfile.BadZipFile):
        unzipped(arrived)


def test_a_changed_label_file_is_refused_until_the_next_scan(workspace, tmp_path):
    save(photos()[0], tmp_path / "set/a.jpg")
    (label := tmp_path / "set/a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    review = scan(workspace, tmp_path / "set", embeddings=False)
    label.write_text("1 0.5 0.5 0.2 0.2\n")
    with pytest.raises(ConflictError, match=r"a\.txt has changed"):
        zip_chunks(exported(review))
    review = scan(workspace, tmp_path / "set", embeddings=False)
    assert unzipped(zip_chunks(exported(review)))["dataset/a.txt"] == label.read_bytes()
    assert "dataset/a.jpg" not in unzipped(zip_chunks(exported(review), with_images=False))


def test_a_link_is_not_followed_outside_the_allowed_folders(scanned, workspace, tmp_path):
    (scanned.folder / "good/05.jpg").rename(tmp_path / "elsewhere.jpg")
    (scanned.folder / "good/05.jpg").symlink_to(tmp_path / "elsewhere.jpg")
    with pytest.raises(ForbiddenError):
        zip_chunks(export_of(workspace, scanned.review.dataset_id, "", allowed=[scanned.folder]))


def test_a_record_gives_the_same_export_after_later_decisions(scanned, tmp_path):
    reject(scanned.review, "good/03.jpg")
    write_folder(exported(scanned.review, folder="good"), first := tmp_path / "first")
    reject(scanned.review, "good/04.jpg")
    apply_settings(scanned.review, CheckSettings({"blurry": 1.0}))
    record = exports.read_record(first / "export.json")
    write_folder(exports.repeated(exported(scanned.review), record), second := tmp_path / "second")
    assert files_in(second, "*.[jc][ps][gv]") == files_in(first, "*.[jc][ps][gv]")
    told = json.loads((first / "export.json").read_text())
    assert (told["made_by"], told["filter"]) == ("ana", {"folder": "good"})
    assert (told["counts"]["images"], told["counts"]["exported"]) == (29, 23)


def test_a_record_gives_the_same_images_in_a_store_that_saw_no_decision(scanned, tmp_path):
    reject(scanned.review, "good/00.jpg", "good/03.jpg")
    apply_settings(scanned.review, CheckSettings(modes={"dark": "off", "low_contrast": "off"}))
    write_folder(exported(scanned.review), first := tmp_path / "first")
    record, moved = exports.read_record(first / "export.json"), write_sample(tmp_path / "moved")
    save(photos()[28], moved / "new.jpg")
    with open_workspace(Settings(tmp_path / "other home")) as other:
        again = exports.repeated(exported(scan(other, moved, embeddings=False)), record)
        write_folder(again, tmp_path / "second")
        assert files_in(tmp_path / "second/dataset") == files_in(first / "dataset")
        save(photos()[27], moved / "good/09.jpg")
        with pytest.raises(ConflictError, match=r"good/09\.jpg \(1 in all"):
            exports.repeated(exported(scan(other, moved, embeddings=False)), record)


def test_quarantine_takes_own_labels_and_leaves_shared_ones(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    shutil.copyfile(folder / "bad/dark.jpg", folder / "bad/dark again.jpg")
    save(photos()[27].point(lambda value: value // 12), folder / "good/01.png")
    for label in ("bad/dark.txt", "good/01.txt"):
        (folder / label).write_text("A caption.")
    export = exported(scan(workspace, folder, embeddings=False, folders_are_classes=False))
    before = files_in(folder)
    assert run_script(export, tmp_path, "move").returncode == 0
    assert set(files_in(folder)) == {*GOOD, "good/01.txt"}
    assert run_script(export, tmp_path, "restore").returncode == 0
    assert files_in(folder) == before
    (folder / "good/00.jpg").unlink()
    assert run_script(export, tmp_path, "delete").returncode == 1
    assert (folder / "later/same.jpg").exists()


def test_frames_become_files_and_their_video_is_never_moved(image_set, workspace, tmp_path):
    (folder := tmp_path / "set").mkdir()
    shutil.copyfile(next(image_set("video").glob("*.mp4")), folder / "a.mp4")
    review = scan(workspace, folder, embeddings=False, frame_rate=0.25)
    results = review.snapshot().results
    tag_images(review, "Reject", Selection([int(results.ids[1])]))
    write_output(export := exported(review), Output(out := tmp_path / "out", auto_cleaned=True))
    lines = b"".join(exports.table_chunks(export, "manifest", "jsonl")).splitlines()
    frames = {frame["file"]: frame for frame in map(json.loads, lines)}
    files = files_in(out / "auto_cleaned")
    assert set(files) == set(frames)
    assert 1 < len(set(files.values())) == len(files) < results.size
    for name, frame in frames.items():
        assert Image.open(out / "auto_cleaned" / name).size == (frame["width"], frame["height"])
    assert not list(out.rglob("*.mp4"))
    assert (
        unzipped(zip_chunks(export)).items() > {f"dataset/{n}": d for n, d in files.items()}.items()
    )
    assert run_script(export, tmp_path, "delete").returncode == 0
    assert (folder / "a.mp4").exists()


def test_a_sample_is_never_exported_as_the_dataset(workspace, tmp_path):
    export = exported(
        scan(workspace, write_sample(tmp_path / "set"), embeddings=False, sample="10")
    )
    for refused in (zip_chunks, exports.record_chunks, exports.quarantine_chunks):
        with pytest.raises(ConflictError, match="only a sample"):
            refused(export)
    with pytest.raises(ConflictError, match="only a sample"):
        exports.table_chunks(export, "manifest")
    write_output(export, Output(out := tmp_path / "out"))
    assert set(files_in(out, "[!.]*")) == {"sample_issues_summary.csv", "sample_report.html"}


def test_an_annotation_file_that_cannot_be_read_is_told_of(workspace, tmp_path):
    save(photos()[0], tmp_path / "set/a.jpg")
    (tmp_path / "set/instances_train.json").write_text('{"images": [')
    (caution,) = exported(scan(workspace, tmp_path / "set", embeddings=False)).cautions()
    assert "instances_train.json" in caution
