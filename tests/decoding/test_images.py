import io
import itertools
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from image_files import (
    GRAY,
    PHOTO,
    by_opencv,
    deep,
    difference,
    interlaced_png,
    png,
    saved,
    tiff,
    turned,
)
from pixsift.decoding.images import read_image, read_picture, read_shape
from pixsift.errors import UnreadableImageError

OPAQUE = np.full(GRAY.shape, 255, np.uint8)
LZW = (cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_LZW)
HEIGHT, WIDTH = GRAY.shape

# pytest puts back the warnings that the reader turns off. A test below runs without pytest.
pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF")

COLOUR_FORMS = {
    "jpeg": saved(PHOTO, "JPEG", quality=95),
    "jpeg progressive": saved(PHOTO, "JPEG", quality=95, progressive=True),
    "jpeg cmyk": saved(PHOTO, "JPEG", "CMYK", quality=95),
    "png": saved(PHOTO, "PNG"),
    "png alpha": saved(PHOTO, "PNG", "RGBA"),
    "png palette": saved(Image.fromarray(PHOTO).quantize(method=Image.Quantize.MEDIANCUT), "PNG"),
    "png interlaced": interlaced_png(PHOTO),
    "png 12 interlaced": interlaced_png(deep(PHOTO, 12)),
    "png 16": by_opencv(deep(PHOTO, 16), ".png"),
    "png 12": by_opencv(deep(PHOTO, 12), ".png"),
    "png 12 alpha": by_opencv(np.dstack([deep(PHOTO, 12), deep(OPAQUE, 16)]), ".png"),
    "webp": saved(PHOTO, "WEBP", quality=95),
    "webp lossless": saved(PHOTO, "WEBP", lossless=True, method=0),
    "avif": saved(PHOTO, "AVIF", quality=90, speed=10),
    "bmp": saved(PHOTO, "BMP"),
    "gif": saved(PHOTO, "GIF"),
    "ico": saved(PHOTO, "ICO", sizes=[(WIDTH, HEIGHT)]),
    "jpeg 2000": saved(PHOTO, "JPEG2000"),
    "jpeg 2000 12": by_opencv(deep(PHOTO, 12), ".jp2"),
    "ppm": saved(PHOTO, "PPM"),
    "ppm 12": by_opencv(deep(PHOTO, 12), ".ppm"),
    "tiff lzw": saved(PHOTO, "TIFF", compression="tiff_lzw"),
    "tiff jpeg": saved(PHOTO, "TIFF", compression="jpeg", quality=95),
    "tiff cmyk": saved(PHOTO, "TIFF", "CMYK"),
    "tiff lab": saved(PHOTO, "TIFF", "LAB"),
    "tiff 12 lzw": by_opencv(deep(PHOTO, 12), ".tif", *LZW),
    "tiff 10 big-endian": tiff(deep(PHOTO, 10), byteorder=">", compression="zlib", predictor=True),
    "tiff 14 tiles": tiff(deep(PHOTO, 14), tile=(64, 64), bigtiff=True),
    "tiff 12 planes": tiff(
        np.moveaxis(deep(PHOTO, 12), 2, 0), photometric="rgb", planarconfig="separate"
    ),
    "tiff 16 cmyk": tiff(deep(np.dstack([~PHOTO, ~OPAQUE]), 16), photometric="separated"),
    "tiff float": tiff(PHOTO / np.float32(255), photometric="rgb"),
    "tiff float to 255": tiff(PHOTO.astype(np.float64), photometric="rgb"),
    "tiff half float": tiff((PHOTO / 255).astype(np.float16), photometric="rgb"),
    "tiff five bands": tiff(
        deep(np.dstack([PHOTO, GRAY, GRAY]), 12), photometric="rgb", extrasamples=[0, 0]
    ),
}
GRAY_FORMS = {
    "jpeg": saved(GRAY, "JPEG", quality=95),
    "png alpha": saved(GRAY, "PNG", "LA"),
    "png 12": by_opencv(deep(GRAY, 12), ".png"),
    "png 12 alpha": png(
        WIDTH,
        HEIGHT,
        16,
        4,
        map(bytes, np.dstack([deep(GRAY, 12), deep(OPAQUE, 16)]).astype(">u2")),
    ),
    "pgm 12": by_opencv(deep(GRAY, 12), ".pgm"),
    "pfm": saved(GRAY / np.float32(255), "PPM"),
    "tiff 12 lzw": by_opencv(deep(GRAY, 12), ".tif", *LZW),
    "tiff signed": tiff(deep(GRAY, 12).astype(np.int16)),
    "tiff 32": tiff(deep(GRAY, 32)),
    "tiff inverted": tiff(deep(~GRAY, 16), photometric="miniswhite"),
    "tiff float big-endian": tiff(GRAY / np.float32(255), byteorder=">", compression="zlib"),
    "tiff float lzw": saved(GRAY / np.float32(255), "TIFF", compression="tiff_lzw"),
    "tiff float predictor": saved(
        GRAY / np.float32(255), "TIFF", compression="tiff_adobe_deflate", tiffinfo={317: 3}
    ),
    "tiff six bands": tiff(np.stack([GRAY] + [~GRAY] * 5), planarconfig="separate"),
}
FORMS = [pytest.param(data, PHOTO, id=name) for name, data in COLOUR_FORMS.items()]
FORMS += [pytest.param(data, GRAY, id=f"gray {name}") for name, data in GRAY_FORMS.items()]


@pytest.mark.parametrize(("data", "pixels"), FORMS)
def test_every_form_of_a_picture_gives_nearly_the_same_pixels(data, pixels):
    picture = read_picture(data)
    assert (picture.width, picture.height) == (WIDTH, HEIGHT)
    assert (picture.decoded.dtype, picture.decoded.shape) == (np.uint8, PHOTO.shape)
    assert difference(picture.decoded, pixels) < 3


@pytest.mark.parametrize(("data", "pixels"), FORMS)
def test_half_a_file_is_refused(data, pixels):
    with pytest.raises(UnreadableImageError, match=r"^a (truncated|damaged) \w+ file"):
        read_image(data[: len(data) // 2])


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(("size", "asked"), [((640, 480), (256, 192)), ((2049, 1100), (256, 137))])
def test_a_jpeg_gives_exactly_what_pillows_reduced_decoding_gives(mode, size, asked):
    data = saved(Image.fromarray(PHOTO).resize(size), "JPEG", mode)
    expected = Image.open(io.BytesIO(data))
    expected.draft("RGB", asked)
    picture = read_picture(data)
    assert np.array_equal(picture.decoded, expected.convert("RGB"))
    assert (picture.width, picture.height) == size


@pytest.mark.parametrize(("format", "mode"), [("BMP", "RGB"), ("TIFF", "RGBA"), ("JPEG", "CMYK")])
def test_a_large_image_is_reduced_alike_in_every_format(format, mode):
    large = Image.fromarray(PHOTO).resize((1501, 1003))
    data = saved(large, format, mode)
    assert difference(read_picture(data).decoded, np.asarray(large.reduce(4))) < 2
    assert difference(read_picture(data, None).decoded, np.asarray(large)) < 2


def test_a_large_webp_keeps_its_colours_transparency_and_orientation():
    stored = np.full((1000, 1200, 4), (200, 100, 50, 255), np.uint8)
    stored[:500, :, 3] = 0
    picture = read_picture(saved(stored, "WEBP", lossless=True, method=0, exif=turned(6)))
    assert (picture.width, picture.height) == (1000, 1200)
    assert picture.decoded[0, [0, -1]].tolist() == [[200, 100, 50], [255, 255, 255]]


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(format, orientation):
    stored = Image.fromarray(PHOTO[:60, :90])
    quality = {} if format == "TIFF" else {"quality": 95}
    data = saved(stored, format, exif=turned(orientation), **quality)
    stored.info["exif"] = turned(orientation).tobytes()
    expected = ImageOps.exif_transpose(stored)
    picture = read_picture(data)
    assert (picture.width, picture.height) == expected.size
    assert difference(picture.decoded, np.asarray(expected)) < 3


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_deep_tiff_is_turned_once(compression):
    data = saved(deep(GRAY, 16), "TIFF", compression=compression, exif=turned(6))
    picture = read_picture(data)
    assert (picture.width, picture.height) == (HEIGHT, WIDTH)
    assert difference(picture.decoded, np.rot90(GRAY, -1)) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_damaged_exif_data_does_not_spoil_the_picture(format):
    data = saved(PHOTO, format, quality=95, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fjunk")
    assert difference(read_picture(data).decoded, PHOTO) < 3


@pytest.mark.parametrize("size", [(1, 1), (1000, 1), (1, 1000), (5000, 3)])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "TIFF"])
def test_the_smallest_and_thinnest_images_are_read(format, size):
    picture = read_picture(saved(Image.new("RGB", size, (200, 100, 50)), format))
    assert (picture.width, picture.height) == size
    assert np.allclose(picture.working, (200, 100, 50), atol=3)


def test_one_bit_is_black_and_white():
    picture = read_picture(saved(GRAY > 120, "TIFF", compression="group4"))
    assert difference(picture.decoded, (GRAY > 120) * 255) == 0


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "AVIF"])
def test_an_animation_gives_its_first_frame_and_says_how_many_there_are(format):
    first, *others = (Image.new("RGB", (40, 30), colour) for colour in ("red", "lime", "blue"))
    file = read_image(saved(first, format, save_all=True, append_images=others))
    assert (file.format, file.frames) == (format, 3)
    assert np.allclose(file.picture.decoded, (255, 0, 0), atol=4)


def test_a_page_that_cannot_be_read_does_not_spoil_the_first(tmp_path):

    with tifffile.TiffWriter(tmp_path / "pages.tif") as writer:
        writer.write(PHOTO)
        writer.write(np.zeros((4, 4), np.complex64))
    file = read_image((tmp_path / "pages.tif").read_bytes())
    assert (file.frames, difference(file.picture.decoded, PHOTO)) == (2, 0)


def test_a_stereo_pair_has_two_frames_and_a_photo_with_an_attachment_has_one():
    other = Image.fromarray(~PHOTO)
    attached = saved(PHOTO, "MPO", save_all=True, append_images=[other], quality=95)
    first_size = Image.open(io.BytesIO(attached)).mpinfo[0xB002][0]["Size"]
    entry = attached.index(struct.pack("<II", 0x030000, first_size)) + 16
    stereo = attached[:entry] + struct.pack("<I", 0x020002) + attached[entry + 4 :]
    assert (read_image(attached).frames, read_image(stereo).frames) == (1, 2)
    assert difference(read_picture(stereo).decoded, PHOTO) < 3


def gray_ink_profile():
    """An ICC profile by which any mix without black prints as Lab (50, 0, 0), or sRGB 119."""
    ramp, identity = bytes(range(256)), struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
    table = b"mft1\0\0\0\0\4\3\2\0" + identity + ramp * 4 + b"\x80\x80\x80\0\x80\x80" * 8 + ramp * 3
    head = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    return head + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_ink_is_shown_through_its_profile_unless_that_is_damaged(format):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    profiled = read_picture(saved(cyan, format, icc_profile=gray_ink_profile()))
    assert np.allclose(profiled.decoded, 119, atol=2)
    damaged = read_picture(saved(PHOTO, format, "CMYK", icc_profile=b"junk"))
    assert difference(damaged.decoded, PHOTO) < 5


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"just some notes", "not an image in a supported format"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image in a supported"),
        (saved(PHOTO, "PCX"), "not an image in a supported format"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><title>404</title>", "a web page"),
        (COLOUR_FORMS["jpeg"][:5000], "a truncated JPEG file"),
        (COLOUR_FORMS["jpeg"][:5000] + bytes(20_000), "a truncated JPEG file"),
        (COLOUR_FORMS["jpeg"][:5000] + b"\xff\xd9", "a truncated JPEG file"),
        (COLOUR_FORMS["png"][:5000], "a truncated PNG file"),
        (b"\xff\xd8\xff", "a damaged JPEG file"),
    ],
    ids=itertools.count(),
)
def test_what_is_not_a_picture_is_refused_with_its_cause(data, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        read_image(data)


@pytest.mark.parametrize("trailer", [b"", bytes(999), b"a camera's notes \xff\xd9 and more"])
@pytest.mark.parametrize(
    "options", [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_blocks": 3}]
)
def test_a_whole_jpeg_that_ends_in_gray_is_not_taken_for_truncated(options, trailer):
    padded = np.pad(PHOTO, [(0, 64), (0, 0), (0, 0)], constant_values=128)
    data = saved(padded, "JPEG", quality=95, **options) + trailer
    assert difference(read_picture(data).decoded, padded) < 3


def jpeg_claiming(width, height, blocks=0):
    """Each block is two zero bits: the same as the one before, and without detail."""
    data = saved(Image.new("L", (8, 8), 128), "JPEG", optimize=True)
    size = data.index(b"\xff\xc0") + 5
    header = data[:size] + struct.pack(">HH", height, width) + data[size + 4 : -3]
    return header + bytes(blocks // 4) + b"\xff\xd9"


def tiff_claiming(side, dtype):
    data = tiff(np.zeros((7, 7, 3), dtype), photometric="rgb")
    for tag in (256, 257):
        data = data.replace(
            struct.pack("<HHII", tag, 4, 1, 7), struct.pack("<HHII", tag, 4, 1, side)
        )
    return data


@pytest.mark.parametrize(
    "data",
    [
        png(20_000, 20_000, 1, 0, []),
        jpeg_claiming(60_000, 60_000),
        tiff_claiming(50_000, np.uint8),
        tiff_claiming(50_000, np.float32),
        tiff_claiming(17_000, np.float64),
        b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\0;",
        b"P5 50000 50000 255 ",
    ],
    ids=itertools.count(),
)
def test_a_bomb_is_refused_from_its_header(data):
    with pytest.raises(UnreadableImageError, match=r"limit of (300 megapixels|2 GB)"):
        read_image(data)


def test_a_200_megapixel_photo_is_read():
    picture = read_picture(jpeg_claiming(16_320, 12_240, blocks=2040 * 1530))
    assert (picture.width, picture.height) == (16_320, 12_240)
    assert picture.working.shape == (192, 256, 3)


@pytest.mark.parametrize("form", ["jpeg", "png 12", "gif", "bmp", "webp", "tiff 12 lzw"])
@given(changes=st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=4))
def test_a_file_with_changed_bytes_is_read_or_refused_plainly(form, changes):
    data = bytearray(COLOUR_FORMS[form])
    for position, value in changes:
        data[position] = value
    try:
        assert read_picture(bytes(data)).working.shape[2] == 3
    except UnreadableImageError as error:
        assert "0x" not in str(error)


def test_the_decoders_print_nothing(tmp_path):
    for number, data in enumerate([*COLOUR_FORMS.values(), *GRAY_FORMS.values()]):
        (tmp_path / f"{number}-cut").write_bytes(data[: len(data) // 2])
        (tmp_path / f"{number}-changed").write_bytes(data[:900] + b"\xff\xd9" * 99 + data[1098:])
    (tmp_path / "large").write_bytes(png(14_000, 14_000, 1, 0, []))
    script = """
import contextlib, pathlib, sys
from pixsift.errors import UnreadableImageError
from pixsift.decoding.images import read_image
for path in pathlib.Path(sys.argv[1]).iterdir():
    with contextlib.suppress(UnreadableImageError):
        read_image(path.read_bytes())
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def test_a_png_with_a_long_editing_history_is_read():
    (notes := PngImagePlugin.PngInfo()).add_itxt("history", "<step/>" * 300_000, zip=True)
    assert np.array_equal(read_picture(saved(PHOTO, "PNG", pnginfo=notes)).decoded, PHOTO)


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "RGB"), ("JPEG", "CMYK"), ("WEBP", "RGB")])
def test_an_orientation_in_xmp_alone_turns_no_picture(format, mode):
    picture = read_picture(saved(PHOTO, format, mode, xmp=b'<a tiff:Orientation="6"/>'))
    assert (picture.width, picture.height) == (WIDTH, HEIGHT)


@pytest.mark.parametrize("data", [COLOUR_FORMS["png"], COLOUR_FORMS["png 16"]], ids=["8", "16"])
def test_a_png_is_turned_by_exif_data_that_follows_its_pixels(data):
    (exif := Image.Exif())[0x0112] = 6
    PngImagePlugin.putchunk(chunk := io.BytesIO(), b"eXIf", exif.tobytes()[6:])
    data = data[:-12] + chunk.getvalue() + data[-12:]
    assert read_shape(data) == (WIDTH, HEIGHT, 6)
    assert difference(read_picture(data).decoded, np.rot90(PHOTO, -1)) < 1
