"""Whole scans of pictures in the forms, and under the names, that people have them in."""

import csv
import io
import os

import numpy as np
import pi_heif
import pytest
from PIL import Image, ImageDraw, ImageFilter

from image_files import PHOTO, by_opencv, deep, saved, tiff, turned
from pixsift.jobs.scans import latest_scan
from pixsift.output.folder import OutputFolder
from pixsift.output.table_files import csv_chunks
from pixsift.review.export_columns import manifest_table
from pixsift.settings import Settings
from pixsift.sources.source import FolderSource
from pixsift.workspace import open_workspace
from sample_sets import photos, save, write_sample
from stores import scan


@pytest.fixture
def folder(tmp_path):
    """It holds twenty good photographs."""
    for number, photo in enumerate(photos()[:20]):
        save(photo, tmp_path / "set" / f"good{number:02}.jpg")
    return tmp_path / "set"


@pytest.fixture
def scanned(tmp_path):
    def snapshot_of(folder, **options):
        dataset_id = scan(workspace, folder, **options).dataset_id
        assert latest_scan(workspace, dataset_id).error is None
        return workspace.snapshot(dataset_id)

    with open_workspace(Settings(tmp_path / "home")) as workspace:
        yield snapshot_of


def rows_named(snapshot, prefix):
    return [row for row, path in enumerate(snapshot.results.paths) if path.startswith(prefix)]


def flags_of(snapshot, row):
    return {name for name, flags in snapshot.flags.items() if flags[row]}


def forms(pixels):
    other = Image.fromarray(255 - pixels)
    return {
        "plain.png": saved(pixels, "PNG"),
        "plain.JPG": saved(pixels, "JPEG", quality=92),
        "plain.webp": saved(pixels, "WEBP", quality=92),
        "plain.bmp": saved(pixels, "BMP"),
        "plain.avif": saved(pixels, "AVIF", quality=90),
        "really-png.jpg": saved(pixels, "PNG", compress_level=1),
        "turned.jpg": saved(np.rot90(pixels), "JPEG", quality=92, exif=turned(6)),
        "cmyk.jpg": saved(pixels, "JPEG", "CMYK", quality=92),
        "palette.png": saved(
            Image.fromarray(pixels).quantize(method=Image.Quantize.MEDIANCUT), "PNG"
        ),
        "alpha.png": saved(pixels, "PNG", "RGBA"),
        "animated.gif": saved(pixels, "GIF", save_all=True, append_images=[other]),
        "pages.tif": saved(pixels, "TIFF", save_all=True, append_images=[other]),
        "deep.png": by_opencv(deep(pixels, 16), ".png"),
        "float.tiff": tiff(pixels / np.float32(255), photometric="rgb"),
    }


BLURRED = np.asarray(Image.fromarray(PHOTO).filter(ImageFilter.GaussianBlur(3)))


@pytest.mark.parametrize(
    ("pixels", "defect"),
    [(PHOTO, None), (PHOTO // 8, "dark"), (BLURRED, "blurry")],
    ids=["good", "dark", "blurry"],
)
def test_a_picture_has_the_same_flags_and_one_group_in_every_form(folder, scanned, pixels, defect):
    for name, data in forms(pixels).items():
        (folder / f"form-{name}").write_bytes(data)
    snapshot = scanned(folder)
    rows, paths = rows_named(snapshot, "form-"), snapshot.results.paths
    flags = {paths[row]: flags_of(snapshot, row) for row in rows}
    assert flags == dict.fromkeys(flags, flags["form-plain.png"])
    assert defect in flags["form-plain.png"] if defect else not flags["form-plain.png"]
    # The files that go on to another picture are no copies of their first.
    groups = dict.fromkeys(flags, 0) | {"form-animated.gif": -1, "form-pages.tif": -1}
    assert {paths[row]: snapshot.groups.of_row[row] for row in rows} == groups


def test_a_heic_photo_is_grouped_with_its_conversion(folder, scanned, image_set):
    source = min(image_set("formats/heic").glob("*.[hH][eE][iI][cCfF]"))
    (folder / "form.HEIC").write_bytes(source.read_bytes())
    pi_heif.open_heif(source).to_pillow().convert("RGB").save(folder / "form.jpg", quality=92)
    snapshot = scanned(folder, embeddings=False)
    assert snapshot.groups.members(0).tolist() == [0, 1]
    assert flags_of(snapshot, 0) == flags_of(snapshot, 1)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_line_art_on_a_transparent_ground_stays(folder, scanned, ink, mode):
    art = Image.new("RGBA", (128, 128), (ink, ink, ink, 0))
    pen = ImageDraw.Draw(art)
    pen.ellipse((14, 14, 114, 114), outline=(ink, ink, ink, 255), width=3)
    pen.line((40, 80, 64, 30, 88, 80, 40, 80), fill=(ink, ink, ink, 255), width=2)
    art.convert(mode).save(folder / "art.png")
    snapshot = scanned(folder, embeddings=False)
    assert flags_of(snapshot, 0) <= {"grayscale"}
    assert snapshot.verdict.stays[0]


@pytest.mark.parametrize(
    ("file", "links"),
    [
        ("z/photo.jpg", {"a.jpg": "z/photo.jpg"}),
        ("z/photo.jpg", {"a": "z"}),
        ("z/photo.jpg", {"a.jpg": "b.jpg", "b.jpg": "z/photo.jpg"}),
        ("../blob", {"a.jpg": "b.jpg", "b.jpg": "../blob"}),
        ("train/b.jpg", {"test/a.jpg": "../train/b.jpg"}),
    ],
    ids=["file", "folder", "chain", "chain to a cache", "across splits"],
)
def test_removing_what_is_left_out_never_loses_a_linked_picture(folder, scanned, file, links):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(picture := saved(PHOTO, "JPEG", quality=92))
    for link, target in links.items():
        (folder / link).parent.mkdir(parents=True, exist_ok=True)
        (folder / link).symlink_to(target)
    snapshot = scanned(folder, embeddings=False)
    paths = np.array(snapshot.results.paths)
    for path in paths[~snapshot.verdict.stays]:
        (folder / path).unlink()
    assert picture in [(folder / path).read_bytes() for path in paths[snapshot.verdict.stays]]


def test_a_linked_test_folder_still_has_its_leaks_removed(folder, scanned, tmp_path):
    for place in (tmp_path / "held", folder / "train"):
        place.mkdir()
        (place / "a.jpg").write_bytes(saved(PHOTO, "JPEG", quality=92))
    (folder / "test").symlink_to(tmp_path / "held")
    snapshot = scanned(folder, embeddings=False)
    stays = dict(zip(snapshot.results.paths, snapshot.verdict.stays, strict=True))
    assert (stays["test/a.jpg"], stays["train/a.jpg"]) == (True, False)


@pytest.mark.parametrize(("masked", "staying"), [("b", "b"), ("ab", "ab")])
def test_no_copy_takes_a_mask_of_its_own_with_it(tmp_path, scanned, masked, staying):
    for part in ("images", "masks"):
        (tmp_path / "set" / part).mkdir(parents=True, exist_ok=True)
    folder = tmp_path / "set"
    for number, name in enumerate("ab", start=1):
        (folder / "images" / f"{name}.jpg").write_bytes(saved(PHOTO, "JPEG", quality=92))
        mask = Image.new("L", PHOTO.shape[1::-1])
        mask.paste(255, (0, 0, 20 * number, 20))
        if name in masked:
            mask.save(folder / "masks" / f"{name}.png")
    snapshot = scanned(folder, embeddings=False)
    kept = set(np.array(snapshot.results.paths)[snapshot.verdict.stays])
    assert {name for name in "ab" if f"images/{name}.jpg" in kept} == set(staying)


def test_odd_names_reach_the_manifest(folder, scanned):
    names = ["é.jpg", "猫.jpg", 'a,"b".jpg', "two\nlines.jpg", "=1+1.jpg", os.fsdecode(b"\xff.jpg")]
    for name, path in zip(names, sorted(folder.iterdir()), strict=False):
        path.rename(folder / name)
    table = b"".join(csv_chunks(manifest_table(scanned(folder, embeddings=False))))
    listed = [row["path"] for row in csv.DictReader(io.StringIO(os.fsdecode(table), newline=""))]
    assert {folder / path for path in listed} == set(folder.iterdir())
    assert not any(path.startswith("=") for path in listed)


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("inside", ["good", "auto_cleaned/good"])
def test_what_pixsift_wrote_scans_when_it_is_the_folder_named(tmp_path, scanned, copy, inside):
    source = write_sample(tmp_path / "source") / "good"
    with OutputFolder(tmp_path / "out") as output:
        output.mirror(inside, FolderSource(source), ["00.jpg", "01.jpg"], copy)
    paths = scanned(tmp_path / "out", embeddings=False).results.paths
    assert paths == [f"{inside}/00.jpg", f"{inside}/01.jpg"]


def test_no_sample_of_a_format_stops_a_scan(scanned, image_set):
    results = scanned(image_set("formats"), embeddings=False).results
    suite = {
        path: ok
        for path, ok in zip(results.paths, results.readable, strict=True)
        if "pngsuite/" in path
    }
    assert len(suite) > 150
    assert all(ok or path.rpartition("/")[2].startswith("x") for path, ok in suite.items())
