"""Shards from the scan to the export, which the libraries that wrote them must load."""

import io
import json
import zipfile
from dataclasses import replace

import pytest
from pyarrow import parquet

from commands import checksums, rows
from dim_sets import write_dim_set
from films import scenes, write_film
from layouts import NUMBERS, camvid, coco, hugging_face, picture, shape, voc, yolo
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import start_scan
from pixsift.locations import parse_url
from pixsift.review.filters import ImageFilter
from pixsift.review.resplit import Resplit
from pixsift.services.exports import (
    Output,
    export_of,
    quarantine_chunks,
    write_folder,
    write_output,
    zip_chunks,
)
from pixsift.services.gates import judge, parse_gate
from pixsift.services.pictures import Pictures
from pixsift.services.relabelling import relabel
from pixsift.services.repairs import accept, find_repairs
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.uploads import receiving
from pixsift.services.uploads.stage import Incoming
from pixsift.settings import Settings
from pixsift.sources.source import FolderSource
from pixsift.workspace import open_workspace
from shard_sets import (
    BLACK,
    image_table,
    members_of,
    samples,
    write_hub_dataset,
    write_tar,
    write_webdataset,
    write_zip,
)
from stores import run_jobs, scan, summary_csv

pytestmark = pytest.mark.slow
TRAIN = "data/train-00000-of-00001.parquet"


@pytest.fixture
def local(tmp_path):
    with open_workspace(Settings(tmp_path / "local")) as workspace:
        yield workspace


def scanned(workspace, folder, **options):
    return scan(workspace, folder, embeddings=False, **options)


def chosen(review, *paths):
    results = review.snapshot().results
    return Selection([int(results.ids[results.paths.index(path)]) for path in paths])


def exported(review, **parts):
    return export_of(review.workspace, review.dataset_id, "ana", ImageFilter(**parts))


def written(export, tmp_path):
    write_folder(export, tmp_path / "out")
    return tmp_path / "out" / "dataset"


def loaded(folder, *more, **options):
    import datasets

    return datasets.load_dataset(
        str(folder), *more, cache_dir=str(folder.parent / "cache"), **options
    )


def test_webdataset_is_cleaned_into_webdataset(local, tmp_path):
    import webdataset

    before = checksums(folder := write_webdataset(tmp_path / "set"))
    review = scanned(local, folder)
    layout = review.snapshot().results.facts.labels
    assert (
        layout.summary == "A list of images: 8 of 8 images annotated, 2 classes; train 6, test 2."
    )
    assert not (layout.doubts or exported(review).cautions())
    out = written(exported(review), tmp_path)
    assert list(rows(out.parent / "excluded.csv")) == [
        f"train/00000.tar/00000000{n}.jpg" for n in (0, 2)
    ]
    assert members_of(out / "train/00000.tar") == samples([picture(1)], 1)
    for same in ("train/00001.tar", "train/00001.parquet", "test/00000_stats.json"):
        assert (out / same).read_bytes() == (folder / same).read_bytes()
    assert parquet.read_table(out / "train/00000.parquet")["caption"].to_pylist() == [
        "000000001",
        "failed",
    ]
    stats = json.loads((out / "train/00000_stats.json").read_bytes())
    assert stats == {"count": 2, "successes": 1, "status_dict": {"success": 1, "404": 1}}
    shards = webdataset.WebDataset(f"{out}/train/{{00000..00001}}.tar", shardshuffle=False)
    assert [each[1] for each in shards.decode("pil").to_tuple("jpg", "cls")] == [1, 1, 0, 1]
    assert loaded(out, data_files={"train": "train/*.tar"})["train"]["cls"] == [1, 1, 0, 1]
    with zipfile.ZipFile(io.BytesIO(b"".join(zip_chunks(exported(review))))) as archive:
        assert archive.read("dataset/train/00000.tar") == (out / "train/00000.tar").read_bytes()
    assert checksums(folder) == before


def test_parquet_is_cleaned_into_parquet(local, tmp_path):
    review = scanned(local, folder := write_hub_dataset(tmp_path / "set"))
    layout = review.snapshot().results.facts.labels
    assert (
        layout.summary
        == "A list of images: 8 of 8 images annotated, 2 classes, 8 boxes; train 6, test 2."
    )
    assert layout.classes == ["cat", "dog"]
    out = written(exported(review), tmp_path)
    new, old = (parquet.read_table(top / TRAIN) for top in (out, folder))
    assert new.equals(old.take([1, 3, 4, 5]), check_metadata=True)
    assert loaded(out).num_rows == {"train": 4, "test": 2}
    assert (out / "README.md").read_text().endswith("---\n# Pets\n")


def test_a_split_that_has_nothing_left_is_taken_off_the_card(local, tmp_path):
    review = scanned(local, write_hub_dataset(tmp_path / "set"))
    assert loaded(written(exported(review, split=["test"]), tmp_path)).num_rows == {"test": 2}


def test_new_labels_are_written_into_shards(local, tmp_path):
    review = scanned(local, write_webdataset(tmp_path / "tars"))
    relabel(review, chosen(review, "train/00001.tar/000000003.jpg"), "0")
    found = members_of(written(exported(review), tmp_path) / "train/00001.tar")
    assert found == samples(map(picture, (3, 4, 5)), 3) | {"000000003.cls": b"0"}

    (folder := tmp_path / "tables").mkdir()
    parquet.write_table(image_table(map(picture, range(3))), folder / "a.parquet")
    review = scanned(local, folder)
    relabel(review, chosen(review, "a.parquet/000002.jpg"), "dog")
    table = parquet.read_table(written(exported(review), tmp_path) / "a.parquet")
    assert table["label"].to_pylist() == [0, 1, 1]


def test_what_shards_cannot_do_is_refused_before_anything_is_written(local, tmp_path):
    export = exported(scanned(local, write_webdataset(tmp_path / "set")))
    with pytest.raises(ConflictError, match="Shards cannot take new splits"):
        zip_chunks(replace(export, resplit=Resplit(resplit="50/0/50")))
    with pytest.raises(InvalidInputError, match="these images lie in shards"):
        quarantine_chunks(export)


def test_the_images_to_review_are_copies(local, tmp_path):
    folder = write_webdataset(tmp_path / "set")
    write_output(exported(scanned(local, folder)), Output(folder / "out", auto_cleaned=True))
    assert (folder / "out/to_review/dark/train/00000.tar/000000002.jpg").read_bytes() == BLACK
    assert len(members_of(folder / "out/auto_cleaned/train/00000.tar")) == 4
    assert scanned(local, folder).snapshot().results.size == 8


@pytest.mark.parametrize("layout", [camvid, coco, hugging_face, voc, yolo])
@pytest.mark.parametrize("write", [write_zip, write_tar])
def test_an_archive_gives_what_its_folder_does(local, tmp_path, layout, write):
    files = {n: d.encode() if isinstance(d, str) else d for n, d in layout(NUMBERS).items()}
    for name, data in files.items():
        (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    archive = write(tmp_path / f"set-2012.{write.__name__[-3:]}", files)
    summaries = []
    for place in (tmp_path / "folder", archive):
        review = scanned(local, place)
        tag_images(review, "Reject", chosen(review, review.snapshot().results.paths[1]))
        summaries.append(
            summary_csv(local, review.dataset_id).replace(f"{archive.name}/".encode(), b"")
        )
        write_folder(exported(review), tmp_path / f"of-{place.name}")
    assert summaries[0] == summaries[1]
    loose = tmp_path / "of-folder/dataset"
    wanted = {str(p.relative_to(loose)): p.read_bytes() for p in loose.rglob("*") if p.is_file()}
    assert members_of(tmp_path / f"of-{archive.name}/dataset" / archive.name) == wanted


@pytest.mark.parametrize("layout", [coco, voc, yolo])
def test_labels_in_an_archive_of_their_own_are_read_and_cleaned(local, tmp_path, layout):
    files = {n: d.encode() if isinstance(d, str) else d for n, d in layout(NUMBERS).items()}
    images = {name: data for name, data in files.items() if name.endswith(".jpg")}
    write_zip(tmp_path / "whole/set.zip", files)
    write_zip(tmp_path / "apart/images.zip", images)
    write_zip(tmp_path / "apart/labels.zip", {n: d for n, d in files.items() if n not in images})
    found = []
    for name in ("whole", "apart"):
        review = scanned(local, tmp_path / name)
        tag_images(review, "Reject", chosen(review, review.snapshot().results.paths[1]))
        out = written(exported(review), tmp_path / f"of-{name}")
        members = {n: d for path in out.iterdir() for n, d in members_of(path).items()}
        found.append((review.snapshot().results.facts.labels.summary, members))
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["set.zip", "00000.tar"])
def test_credentials_in_an_archive_do_not_travel(local, tmp_path, name):
    files = {".git/HEAD": b"main"} | samples(map(picture, range(3)))
    secrets = dict.fromkeys([".env", "code/.env.prod", ".ssh/id_rsa"], b"secret")
    path = (write_zip if name.endswith("zip") else write_tar)(tmp_path / name, secrets | files)
    assert members_of(written(exported(scanned(local, path)), tmp_path) / name) == files


@pytest.mark.parametrize(("write", "name"), [(write_zip, "pets.zip"), (write_tar, "pets2024.tar")])
def test_an_archive_of_class_folders_takes_new_splits(local, tmp_path, write, name):
    path = write(tmp_path / name, {f"{'ab'[n % 2]}/{n}.jpg": picture(n) for n in range(8)})
    export = replace(exported(scanned(local, path)), resplit=Resplit(resplit="50/0/50"))
    found = members_of(written(export, tmp_path) / name)
    assert {name.rpartition("/")[0] for name in found} == {"train/a", "train/b", "test/a", "test/b"}
    assert all(data == picture(int(name[-5])) for name, data in found.items())


def test_a_damaged_shard_is_named_and_its_export_is_sound(local, tmp_path):
    path = write_webdataset(tmp_path / "set") / "train/00001.tar"
    path.write_bytes((data := path.read_bytes())[: data.index(b"000000005.cls") + 100])
    export = exported(scanned(local, tmp_path / "set"))
    assert export.cautions() == [
        "train/00001.tar was not read whole: it is cut short after 000000004.txt."
    ]
    outcomes = judge(export.snapshot, list(map(parse_gate, ["damaged", "unreadable>50%", "light"])))
    assert [each.passed for each in outcomes] == [False, False, True]
    assert "train/00001.tar" in outcomes[0].message
    out = written(export, tmp_path) / "train"
    assert members_of(out / "00001.tar") == samples(map(picture, (3, 4)), 3)
    keys = parquet.read_table(out / "00001.parquet")["key"].to_pylist()
    assert keys == ["000000003", "000000004", "failed"]
    assert json.loads((out / "00001_stats.json").read_bytes())["successes"] == 2


def test_a_sample_that_is_cut_in_two_is_left_out_whole(local, tmp_path):
    path = write_tar(tmp_path / "set/0.tar", samples(map(picture, range(3))))
    path.write_bytes((data := path.read_bytes())[: data.index(picture(2)) + 100])
    out = written(exported(scanned(local, path.parent)), tmp_path)
    assert members_of(out / "0.tar") == samples(map(picture, range(2)))


def test_how_copies_were_downloaded_is_no_label_conflict(local, tmp_path):
    members = samples(map(picture, (0, 0, 1, 1)))
    for n, label in enumerate(["cat", "cat", "cat", "dog"]):
        download = {"error_message": None, "original_width": 400 + n, "sha256": f"{n:064}"}
        members[f"{n:09}.json"] = json.dumps({"label": label, **download}).encode()
        del members[f"{n:09}.cls"]
    snapshot = scanned(local, write_tar(tmp_path / "00000.tar", members)).snapshot()
    assert snapshot.verdict.stays.tolist() == [True, False, True, True]


def test_only_the_first_scan_reads_a_whole_shard(workspace, tmp_path, monkeypatch):
    from pixsift.sources.shards import indexes

    review = scanned(workspace, folder := write_webdataset(tmp_path / "set"))
    indexes._held.clear()  # As in a new process.
    reads, read_range = [], FolderSource.read_range

    def counted(self, path, start, length, keep=False):
        reads.append(length)
        return read_range(self, path, start, length)

    monkeypatch.setattr(FolderSource, "read_range", counted)
    export = exported(scanned(workspace, folder))
    assert Pictures(workspace, export.dataset, export.snapshot.results).thumbnail(1)
    assert reads == [len(picture(7))]

    tag_images(review, "Reject", chosen(review, "test/00000.tar/000000007.jpg"))
    write_tar(folder / "test/00000.tar", samples([picture(9), picture(7)], 8))
    snapshot = scanned(workspace, folder).snapshot()
    assert snapshot.results.paths[1] == "test/00000.tar/000000009.jpg"
    assert snapshot.verdict.stays[:2].tolist() == [True, False]


def test_uploaded_shards_stay_shards(local, tmp_path):
    folder, dataset = write_webdataset(tmp_path / "set"), receiving.begin_upload(local, "set")
    for path in folder.rglob("*.*"):
        data = path.read_bytes()
        receiving.add_files(
            dataset, [(Incoming(str(path.relative_to(folder)), len(data), 1), io.BytesIO(data))]
        )
    start_scan(local, dataset.id, ScanOptions(embeddings=False))
    run_jobs(local)
    assert summary_csv(local, dataset.id) == summary_csv(local, scanned(local, folder).dataset_id)


@pytest.mark.parametrize("form", ["tars", "parquet", "set.zip", "train/00000.tar"])
def test_shards_in_a_bucket_are_fetched_about_once(local, tmp_path, bucket, form):
    folder = tmp_path / "set"
    (write_hub_dataset if form == "parquet" else write_webdataset)(folder)
    write_zip(tmp_path / "zip/set.zip", {f"{n % 2}/{n}.jpg": picture(n % 7) for n in range(8)})
    folder, name = (tmp_path / "zip" if form == "set.zip" else folder), form if "." in form else ""
    url = parse_url(bucket.upload(folder)) / name
    review, on_disk = scanned(local, url), scanned(local, folder / name)
    assert summary_csv(local, review.dataset_id) == summary_csv(local, on_disk.dataset_id)
    paths = [request.path for request in bucket.fetched()]
    assert len(paths) == len(set(paths)) > 0
    scanned(local, url)
    assert not bucket.fetched()
    exports = [
        written(exported(each), tmp_path / str(n)) for n, each in enumerate((review, on_disk))
    ]
    first, second = ({p.relative_to(e): p.read_bytes() for p in e.rglob("*.*")} for e in exports)
    assert first == second != {}


def test_a_mask_in_a_second_column_goes_with_its_row(local, tmp_path):
    (folder := tmp_path / "set").mkdir()
    masks = [shape(n) for n in range(6)]
    table = image_table([*map(picture, range(5)), BLACK], annotation=masks).drop_columns("label")
    parquet.write_table(table, folder / "a.parquet")
    review = scanned(local, folder)
    assert review.snapshot().results.facts.labels.summary == "No labels, 6 masks."
    assert parquet.read_table(written(exported(review), tmp_path) / "a.parquet") == table[:5]


def test_rows_without_an_image_stay_unless_damage_took_it(local, tmp_path):
    (folder := tmp_path / "set").mkdir()
    table = image_table([picture(0), None, BLACK, picture(1)])
    parquet.write_table(table, folder / "a.parquet")
    other = image_table(map(picture, (2, 3, 4)))
    parquet.write_table(other, path := folder / "b.parquet", compression="none", row_group_size=1)
    page = parquet.read_metadata(path).row_group(1).column(0).dictionary_page_offset
    path.write_bytes((data := path.read_bytes())[:page] + bytes(64) + data[page + 64 :])
    out = written(exported(scanned(local, folder)), tmp_path)
    assert parquet.read_table(out / "a.parquet") == table.take([0, 1, 3])
    assert parquet.read_table(out / "b.parquet") == other.take([0, 2])


def test_a_video_in_an_archive_is_exported_as_its_frames(local, tmp_path):
    write_film(tmp_path / "a.mp4", scenes(0, 1, 2))
    path = write_zip(tmp_path / "set.zip", {"a.mp4": (tmp_path / "a.mp4").read_bytes()})
    export = exported(scanned(local, path))
    names = [f"set.zip/{name}" for name in members_of(written(export, tmp_path) / "set.zip")]
    assert names == export.names(export.rows) != []


@pytest.mark.parametrize("name", ["0.tar", "0.parquet"])
def test_a_repaired_image_takes_the_place_of_its_original(local, tmp_path, name):
    images = [path.read_bytes() for path in sorted(write_dim_set(tmp_path / "dim").rglob("*.jpg"))]
    path = write_tar(tmp_path / "0.tar", samples(images)).with_name(name)
    parquet.write_table(image_table(images), tmp_path / "0.parquet")
    review = scanned(local, path)
    find_repairs(local, review.dataset_id, None)
    run_jobs(local)
    assert accept(review, Selection(ImageFilter())).image_count
    export = exported(review)
    if (out := written(export, tmp_path) / name).suffix == ".tar":
        found = [data for member, data in members_of(out).items() if member.endswith(".jpg")]
    else:
        found = [cell["bytes"] for cell in parquet.read_table(out)["image"].to_pylist()]
    is_new = [data != images[row] for row, data in zip(export.rows, found, strict=True)]
    assert is_new == (export.snapshot.decisions.repair[export.rows] != 0).tolist()
    assert any(is_new)


def test_the_counts_of_other_loaders_follow(local, tmp_path):
    write_tar(tmp_path / "set/pets-train-0000.tar", samples([picture(0), BLACK, picture(1)]))
    split = {"filenames": ["pets-train-0000.tar"], "shard_lengths": [3], "num_samples": 3}
    before = {
        "_info.json": {"splits": {"train": split}},
        "sizes.json": {"pets-train-0000.tar": 3},
        "dataset_infos.json": {"default": {"splits": {"train": {"num_examples": 3}}}},
    }
    for name, document in before.items():
        (tmp_path / "set" / name).write_text(json.dumps(document))
    out = written(exported(scanned(local, tmp_path / "set")), tmp_path)
    for name, document in before.items():
        assert json.loads((out / name).read_text()) == json.loads(
            json.dumps(document).replace("3", "2")
        )
