import imagehash
import numpy as np
import pytest
from PIL import Image
from skimage import data

from memory_corpus import picture_of
from pixsift.analysis.duplicates.changes import orientation
from pixsift.analysis.duplicates.fingerprints import FINGERPRINTS, fingerprint, hashes_of_views

PHOTOS = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]


def imagehash_bits(pixels):
    return imagehash.phash(Image.fromarray(np.ascontiguousarray(pixels))).hash.ravel()


def small_gray(photo):
    return np.asarray(Image.fromarray(photo).resize((32, 32)).convert("L").convert("RGB"))


def test_the_hash_of_a_32_px_picture_is_imagehashs():
    pictures = [small_gray(photo) for photo in PHOTOS]
    hashes = fingerprint([picture_of(pixels) for pixels in pictures])["phash"]
    assert np.array_equal(np.unpackbits(hashes, axis=1), [imagehash_bits(p) for p in pictures])


def test_the_hash_of_a_photograph_is_within_two_bits_of_imagehashs():
    hashes = fingerprint([picture_of(photo) for photo in PHOTOS])["phash"]
    wrong = np.unpackbits(hashes, axis=1) != [imagehash_bits(photo) for photo in PHOTOS]
    assert wrong.sum(axis=1).max() <= 2


@pytest.mark.parametrize("code", range(8))
def test_each_view_has_the_hash_of_the_flipped_and_turned_picture(code):
    pixels = small_gray(PHOTOS[0])
    mirrored, turns = orientation(code)
    turned = np.rot90(np.fliplr(pixels) if mirrored else pixels, -turns)
    views = hashes_of_views(fingerprint([picture_of(pixels)])["sketch"], cropped=False)
    assert np.array_equal(np.unpackbits(views[0, code]), imagehash_bits(turned))


def test_a_fingerprint_does_not_depend_on_its_batch():
    rng = np.random.default_rng(0)
    odd = [
        rng.integers(256, size=(*shape, 3), dtype="u1") for shape in [(1, 1), (1, 1000), (33, 7)]
    ]
    pictures = [picture_of(pixels) for pixels in PHOTOS + odd]
    together = fingerprint(pictures)
    assert tuple(together) == FINGERPRINTS
    for row, picture in enumerate(pictures):
        for name, alone in fingerprint([picture]).items():
            assert np.array_equal(alone[0], together[name][row])
