"""The reader against collections of awkward files."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from image_files import difference
from pixsift.decoding.images import read_image, read_picture
from pixsift.errors import UnreadableImageError
from pixsift.sources.folders import list_folder

DOCS = Path(__file__).parents[2] / "docs" / "formats.md"


def refused(paths):
    names = set()
    for path in paths:
        try:
            assert read_picture(path.read_bytes()).working.shape[2] == 3
        except UnreadableImageError:
            names.add(path.name)
    return names


def pixels(path, **options):
    return read_picture(path.read_bytes(), **options).decoded


def test_every_valid_sample_is_read_or_is_named_in_the_docs(image_set):
    root = image_set("formats")
    listing = list_folder(root)
    assert len(listing.files) == sum(path.is_file() for path in root.rglob("*"))
    valid = [root / file.path for file in listing.files if not file.path.startswith("pngsuite/x")]
    section = DOCS.read_text().split("## Valid files that are not read")[1].split("\n## ")[0]
    named = set(re.findall(r"`([\w-]+\.\w+)`", section))
    assert refused(valid) == named & {path.name for path in valid} != set()


def test_pngsuites_invalid_files_are_refused_unless_only_a_checksum_is_wrong(image_set):
    invalid = list(image_set("formats/pngsuite").glob("x*.png"))
    assert refused(invalid) == {path.name for path in invalid} - {"xcsn0g01.png"}


def test_pngsuites_opaque_files_agree_with_libpng(image_set):
    paths = list(image_set("formats/pngsuite").glob("[bfops]???[023]???.png"))
    assert len(paths) > 50
    for path in paths:
        expected = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        assert difference(pixels(path, white=65535), expected) < 1, path.name


def test_eight_orientations_show_one_picture(image_set):
    first, *others = sorted(image_set("formats/exif-orientation").iterdir())
    assert [difference(pixels(first), pixels(other)) < 3 for other in others] == [True] * 7


def test_an_avif_files_rotation_and_mirroring_are_applied(image_set):
    folder = image_set("formats/misc/avif")
    plain = pixels(folder / "kimono.avif", longest=None)
    for turn in ("rotate90", "mirror-horizontal", "mirror-vertical.rotate270"):
        assert difference(pixels(folder / f"kimono.{turn}.avif", longest=None), plain) < 3


def test_a_heic_file_is_read(image_set):
    file = read_image((image_set("formats/heic") / "samplefilehub.heif").read_bytes())
    assert (file.format, file.picture.width, file.picture.height) == ("HEIF", 640, 426)
    assert np.std(file.picture.decoded) > 20


@pytest.mark.parametrize("name", ["rgb32bf", "rgb32-111110"])
def test_a_bmp_with_unusual_bit_fields_shows_the_same_picture(image_set, name):
    folder = image_set("formats/misc/image-rs/bmp/images")
    assert difference(pixels(folder / f"{name}.bmp"), pixels(folder / "rgb24.bmp")) < 1


def test_a_bmp_is_upright_whichever_way_its_rows_run(image_set):
    folder = image_set("formats/misc/image-rs/bmp/images")
    upwards = pixels(folder / "V3_X4_R4_G4_B4.bmp")
    assert np.array_equal(pixels(folder / "V3_X4_R4_G4_B4_Top_Down.bmp"), upwards)
    assert not np.array_equal(upwards, upwards[::-1])
