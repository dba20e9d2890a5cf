import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from labelled_sets import BOX, VOC, YOLO, read
from pixsift.annotations import labels_differ, upright_boxes
from pixsift.decoding.images import read_shape


def turned_file(orientation, format):
    """Stored 40 by 20, with a white patch at BOX."""
    pixels, exif, file = np.zeros((20, 40), np.uint8), Image.Exif(), io.BytesIO()
    pixels[5:15, 10:20], exif[0x0112] = 255, orientation
    pixels = np.roll(pixels, -5, 0)
    Image.fromarray(pixels).save(file, format, exif=exif, quality=100)
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_on_stored_pixels_is_drawn_on_its_object(tmp_path, orientation, format):
    data = turned_file(orientation, format) if format != "TIFF" else turned_tiff(orientation)
    found = read(
        tmp_path, "", {"a.jpg": data, "a.xml": VOC.replace(">5<", ">0<").replace("15", "10")}
    )
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).point(lambda v: 255 * (v > 128))
    ((_, *corners),) = upright_boxes(found, 0, read_shape(data))
    assert tuple(np.multiply(corners, shown.size * 2)) == shown.getbbox()


def turned_tiff(orientation):
    file = io.BytesIO()
    Image.open(io.BytesIO(turned_file(1, "PNG"))).save(file, "TIFF", tiffinfo={274: orientation})
    return file.getvalue()


@pytest.mark.parametrize(
    ("files", "shape"), [({"a.txt": YOLO}, (40, 20, 6)), ({"a.xml": VOC}, (20, 40, 6))]
)
def test_a_box_drawn_on_the_upright_picture_is_not_turned_again(tmp_path, files, shape):
    assert [box[1:] for box in upright_boxes(read(tmp_path, "a.jpg", files), 0, shape)] == [BOX[1:]]


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        ("1 .2 .2 .1 .1\n0 .505 .5 .2 .2", False),
        (None, False),
        ("", True),
        ("0 .5 .5 .2 .2", True),
        ("0 .6 .5 .2 .2\n1 .2 .2 .1 .1", True),
        ("1 .5 .5 .2 .2\n0 .2 .2 .1 .1", True),
        ("0 .5 .5 .2 .2\n1 .2 .2 .1 .1\n1 .7 .7 .1 .1", True),
    ],
)
def test_copies_differ_by_class_place_or_number_of_boxes(tmp_path, other, differs):
    files = {"a.txt": "0 .5 .5 .2 .2\n1 .2 .2 .1 .1"} | ({} if other is None else {"b.txt": other})
    found = read(tmp_path, "a.jpg b.jpg", files)
    assert labels_differ(found, 0, 1) == labels_differ(found, 1, 0) == differs


def test_copies_in_two_class_folders_differ(tmp_path):
    found = read(tmp_path, "cat/a.jpg cat/b.jpg dog/a.jpg")
    assert (labels_differ(found, 0, 1), labels_differ(found, 0, 2)) == (False, True)
