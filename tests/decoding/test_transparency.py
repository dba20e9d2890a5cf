import numpy as np
import pytest

from image_files import by_opencv, deep, png, saved, tiff
from pixsift.decoding.images import read_picture


def line_art(ink, hidden, side=64):
    pixels = np.zeros((side, side, 4), np.uint8)
    pixels[..., :3] = hidden
    pixels[np.arange(side) % 32 < 4] = (ink, ink, ink, 255)
    return pixels


@pytest.mark.parametrize("ink", [0, 128, 255])
@pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF"])
def test_line_art_of_any_ink_stands_out_from_a_ground_that_is_not_dark(format, ink):
    pixels = read_picture(saved(line_art(ink, hidden=ink), format)).decoded.astype(int)
    assert pixels[0, 0, 0] == ink
    assert abs(pixels[10, 0, 0] - ink) > 100
    assert pixels.mean() > 100


@pytest.mark.parametrize(
    "data",
    [
        png(2, 1, 4, 0, [b"\x30"], transparent=b"\0\3"),
        png(2, 1, 8, 0, [b"\3\0"], transparent=b"\0\3"),
        png(2, 1, 16, 0, [b"\0\3\0\0"], transparent=b"\0\3"),
        png(2, 1, 16, 2, [b"\0\3" * 3 + bytes(6)], transparent=b"\0\3" * 3),
    ],
    ids=["4-bit", "8-bit", "16-bit", "16-bit colour"],
)
def test_a_colour_that_is_declared_transparent_is_hidden(data):
    assert read_picture(data).decoded.tolist() == [[[255, 255, 255], [0, 0, 0]]]


@pytest.mark.parametrize("side", [64, 600])
@pytest.mark.parametrize("bits", [8, 12])
def test_hidden_pixels_do_not_count(side, bits):
    def shown(hidden):
        pixels = line_art(15, hidden, side)
        if bits == 12:
            pixels = deep(pixels, 16) - np.array([1, 1, 1, 0], np.uint16) * (pixels > 0)
        return read_picture(by_opencv(pixels, ".png")).decoded

    assert np.array_equal(
        shown(0), shown(np.random.default_rng(0).integers(0, 256, (side, side, 3)))
    )


@pytest.mark.parametrize(
    "data",
    [
        saved(np.full((4, 4, 4), (200, 0, 0, 128), np.uint8), "PNG"),
        tiff(np.full((4, 4, 4), (25700, 0, 0, 32896), np.uint16), extrasamples=["assocalpha"]),
    ],
    ids=["straight", "multiplied"],
)
def test_half_transparent_pixels_are_blended_with_white(data):
    assert np.allclose(read_picture(data, white=65535).decoded, (227, 127, 127), atol=1)
