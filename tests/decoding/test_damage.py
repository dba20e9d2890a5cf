import io
import random

import pytest

from pixsift.decoding.damage import diagnose
from pixsift.decoding.images import read_image
from pixsift.errors import UnreadableImageError
from pixsift.unreadable import is_damage
from sample_sets import photos

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "ICO", "TIFF", "AVIF", "JPEG2000", "PPM"]


def saved(format, **options):
    photos()[0].save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def cause_of(data):
    with pytest.raises(UnreadableImageError) as refusal:
        read_image(data)
    return diagnose(data, str(refusal.value), read_image)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_file_that_was_cut_short_is_damaged(format, share):
    data = saved(format)
    assert is_damage(cause_of(data[: int(share * len(data))]))


@pytest.mark.parametrize("format", FORMATS)
def test_a_whole_file_is_not_damaged_whatever_its_decoder_guesses(format):
    guess = f"a damaged {format} file, or a kind that is not supported"
    assert not is_damage(guess)
    assert not is_damage(diagnose(saved(format), guess, read_image))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        bytes(5000),
        b"<!DOCTYPE html><title>404</title>",
        b"404: Not Found",
        b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
        b"\xff\xd8\xff\xe0" + random.Random(0).randbytes(3000),
        saved("JPEG")[:2000] + bytes(5000),
        saved("PNG").replace(b"IDATx", b"IDATy"),
    ],
    ids=range(8),
)
def test_a_failed_download_or_a_broken_structure_is_damaged(data):
    assert is_damage(cause_of(data))


@pytest.mark.parametrize(
    "data",
    [
        saved("TGA"),
        saved("PDF"),
        b'<svg xmlns="http://www.w3.org/2000/svg"/>',
        b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
        b"../my photos/a link as git writes it on Windows.jpg",
        saved("JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
        saved("BMP").replace((128).to_bytes(4, "little") * 2, (10**5).to_bytes(4, "little") * 2),
        saved("JPEG")[:-2],
        saved("PNG", dpi=(72, 72)).replace(b"pHYs\0", b"pHYs\1"),
    ],
    ids=[
        "targa",
        "pdf",
        "svg",
        "pointer",
        "link",
        "12 bits",
        "past the limit",
        "no end",
        "comment",
    ],
)
def test_what_may_be_sound_is_only_not_read(data):
    assert not is_damage(cause_of(data))


def test_no_valid_sample_is_called_damaged(image_set):
    for path in image_set("formats/misc").rglob("*.*"):
        try:
            read_image(data := path.read_bytes())
        except UnreadableImageError as error:
            assert not is_damage(diagnose(data, str(error), read_image)), path.name
