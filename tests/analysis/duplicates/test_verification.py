import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

from duplicate_cases import (
    ASTRONAUT,
    CAT,
    COFFEE,
    EDITS,
    PHOTOS,
    ROCKET,
    corpus_of,
    drawn,
    grouped,
    saved,
    sets_of,
)
from pixsift.analysis.duplicates.changes import describe_change, orientation


def plain(colour, size=(256, 256)):
    return Image.new("RGB", size, colour)


def assert_no_copies(images):
    assert sets_of(grouped(corpus_of(images)).anchor) == set()


@pytest.mark.parametrize("name", EDITS)
def test_a_plain_copy_is_grouped_described_and_not_sent_to_review(name):
    edit, words = EDITS[name]
    grouping = grouped(corpus_of(PHOTOS + [saved(edit(photo)) for photo in PHOTOS]))
    assert sets_of(grouping.anchor) == {frozenset({row, row + 4}) for row in range(4)}
    assert not grouping.differs.any()
    members = grouping.anchor != np.arange(8)
    assert [describe_change(code) for code in grouping.change[members]] == [words] * 4


@pytest.mark.parametrize("transposition", Image.Transpose)
def test_the_orientation_lays_a_member_over_its_anchor(transposition):
    images = [COFFEE, COFFEE.transpose(transposition)]
    grouping = grouped(corpus_of(images))
    anchor = grouping.anchor[0]
    mirrored, turns = orientation(grouping.change[1 - anchor])
    member = np.asarray(images[1 - anchor])
    assert np.array_equal(
        np.rot90(np.fliplr(member) if mirrored else member, -turns), images[anchor]
    )


@pytest.mark.parametrize("name", ["recompress", "halve", "brighten", "mirror", "crop", "tilt"])
def test_a_10_px_mark_keeps_a_copy_in_its_group_but_sends_it_to_review(name):
    marked = [drawn(photo, "rectangle", (150, 120, 159, 129), fill="#40ff40") for photo in PHOTOS]
    grouping = grouped(corpus_of(PHOTOS + [saved(EDITS[name][0](image)) for image in marked]))
    assert sets_of(grouping.anchor) == {frozenset({row, row + 4}) for row in range(4)}
    assert grouping.differs.sum() == 4


def test_a_10_px_mark_is_seen_in_a_12_megapixel_picture():
    large = ROCKET.resize((4000, 3000))
    marked = drawn(large, "rectangle", (901, 502, 910, 511), fill="black")
    grouping = grouped(corpus_of([large, marked]))
    assert sets_of(grouping.anchor) == {frozenset({0, 1})}
    assert grouping.differs.any()


@pytest.mark.parametrize(
    "changed",
    [
        drawn(CAT, "text", (60, 100), "SAMPLE", fill="white", font_size=44),
        drawn(CAT, "line", (200, 200, 230, 215), fill="black"),
        CAT.convert("L").convert("RGB"),
    ],
    ids=["watermark", "scratch", "gray"],
)
def test_a_copy_that_gained_or_lost_something_goes_to_review(changed):
    grouping = grouped(corpus_of([CAT, saved(changed)]))
    assert sets_of(grouping.anchor) == {frozenset({0, 1})}
    assert grouping.differs.any()


@pytest.mark.parametrize("ground", [plain("skyblue"), ROCKET], ids=["plain", "photograph"])
def test_different_icons_on_one_ground_are_not_copies(ground):
    assert_no_copies(
        [drawn(ground, "text", (40, 40), sign, font_size=90, fill="black") for sign in "AKS4&"]
    )


def left_out(images):
    grouping = grouped(corpus_of(images))
    members = (grouping.anchor >= 0) & (grouping.anchor != np.arange(len(images)))
    return np.count_nonzero(members & ~grouping.differs)


def test_small_letters_on_one_tiny_photograph_are_never_left_out():
    ground = COFFEE.resize((32, 32))
    letters = "ABCDEFGHKMNOPQRS"
    assert not left_out([drawn(ground, "text", (13, 11), c, "black", font_size=8) for c in letters])


def test_tiny_digits_that_warp_onto_each_other_are_never_left_out():
    def seven(size, slant):
        large = drawn(plain("black", (112, 112)), "text", (30, 0), "7", "white", font_size=size)
        return large.rotate(slant, Image.Resampling.BICUBIC).reduce(4)

    assert not left_out([seven(90, 0), seven(96, 5), seven(84, -6)])


def test_most_tiny_copies_that_were_not_moved_need_no_review():
    tiny = [photo.resize((32, 32)) for photo in PHOTOS]
    edits = [EDITS[name][0] for name in ("recompress", "enlarge", "brighten", "mirror", "turn")]
    counts = [left_out(tiny + [saved(edit(photo), 95) for photo in tiny]) for edit in edits]
    assert min(counts) >= 3


def test_one_form_filled_in_twice_is_not_a_copy():
    form = plain("white", (600, 800))
    for top in range(50, 750, 70):
        form = drawn(form, "text", (40, top), f"Question {top}", fill="black", font_size=18)
        form = drawn(form, "rectangle", (250, top - 8, 560, top + 30), outline="black")
    entries = ["Lisbon 1432", "Quito 9087"]
    assert_no_copies(
        [saved(drawn(form, "text", (260, 50), e, "navy", font_size=18)) for e in entries]
    )


def test_one_product_in_two_colours_is_not_a_copy():
    red = plain("white")
    red.paste(COFFEE.resize((90, 90)), (80, 80))
    assert_no_copies([red, np.asarray(red)[..., ::-1]])


def test_specks_in_different_places_are_not_copies():
    places = [(60, 60), (70, 64), (190, 60), (128, 200)]
    assert_no_copies([drawn(plain("white"), "circle", at, 3, fill="black") for at in places])


def test_blank_pictures_are_copies_only_in_the_same_colour():
    images = [plain("black"), plain("black", (64, 64)), plain("white"), plain("red"), plain("#800")]
    assert sets_of(grouped(corpus_of(images)).anchor) == {frozenset({0, 1})}


def test_parts_that_share_a_frame_but_not_their_texture_are_not_copies():
    textures = [
        data.gravel()[y : y + 160, x : x + 160] for y in (0, 170, 340) for x in (0, 170, 340)
    ]
    cells = [Image.fromarray(100 + texture // 6).convert("RGB") for texture in textures]
    for top in (0, 50, 100, 154):
        cells = [drawn(cell, "rectangle", (0, top, 160, top + 5), fill="black") for cell in cells]
    grouping = grouped(corpus_of([*cells, saved(cells[3], 60)]))
    assert sets_of(grouping.anchor) == {frozenset({3, 9})}


def test_mosaics_that_share_three_of_four_tiles_are_not_copies():
    def mosaic(last):
        tiles = [np.asarray(tile.resize((160, 120))) for tile in (COFFEE, CAT, ROCKET, last)]
        return np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])

    assert_no_copies([mosaic(ASTRONAUT), mosaic(ImageOps.flip(COFFEE))])


def test_a_file_that_can_no_longer_be_read_is_never_left_out_as_a_copy():
    corpus = corpus_of([CAT, saved(CAT)])
    corpus.pictures[1] = None
    assert sets_of(grouped(corpus).anchor) == set()
    assert grouped(corpus, threshold=0.3).differs.any()


def test_pictures_of_any_size_are_compared():
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (1, 1000), (1000, 1), (2, 2), (3, 7), (9, 9), (5, 300)]
    images = [rng.integers(20, 230, size=(*shape, 3), dtype=np.uint8) for shape in shapes]
    grouping = grouped(corpus_of(images + [pixels + 1 for pixels in images]))
    assert sets_of(grouping.anchor) == {frozenset({row, row + 7}) for row in range(7)}


@pytest.mark.parametrize("size", [(4, 130), (700, 5)])
def test_a_sliver_too_thin_to_check_after_a_move_is_not_a_copy(size):
    assert_no_copies([COFFEE.resize(size), COFFEE.crop((30, 20, 400, 267)).resize(size)])
