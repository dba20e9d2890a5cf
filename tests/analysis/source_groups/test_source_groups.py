import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage import data

from copy_edits import GRAVEL, captioned, cut, exposed, file, letter, on_ground
from duplicate_cases import ASTRONAUT, CAT, COFFEE, PHOTOS, ROCKET, corpus_of, drawn, sets_of
from memory_corpus import run_stages
from pixsift.analysis.duplicates.stages import DUPLICATE_STAGES
from pixsift.analysis.graphs import components
from pixsift.analysis.source_groups.stages import KEPT, SOURCE_STAGES

BILINEAR = Image.Resampling.BILINEAR
STREET = Image.fromarray(data.stereo_motorcycle()[0])


def scanned(images, **columns):
    corpus = corpus_of([file(image) for image in images])
    run_stages(corpus, DUPLICATE_STAGES)
    corpus.columns |= columns
    run_stages(corpus, SOURCE_STAGES)
    return corpus


def groups_of(images, **columns):
    return sets_of(scanned(images, **columns).columns["source_group"])


def speckled(image, share=0.04):
    pixels, draw = np.array(image), np.random.default_rng(0).random(image.size[::-1])
    pixels[draw < share / 2], pixels[draw > 1 - share / 2] = 0, 255
    return Image.fromarray(pixels)


def in_browser(image):
    screen = Image.new("RGB", (900, 600), "white")
    screen.paste(ImageOps.fit(image, (480, 480)), (40, 90))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 900, 50), "lightgray")
    draw.multiline_text((560, 100), "order paid goods sent within\n" * 9, "black", font_size=22)
    return screen


def recoloured(image):
    return Image.merge("RGB", image.split()[::-1])


def augmented(image):
    turned = ImageOps.mirror(cut(image, 0.1, 0, 1, 0.9)).resize((416, 416)).rotate(110, BILINEAR)
    return speckled(ImageEnhance.Brightness(turned.filter(ImageFilter.BoxBlur(1))).enhance(0.75))


def with_passer_by(scene, left, seed):
    frame = scene.copy()
    frame.paste(CAT.resize((90, 140)), (left, 110))
    return exposed(frame, seed)


EDITS = {
    "turned": lambda image: image.rotate(37, BILINEAR),
    "turned on white": lambda image: image.rotate(205, BILINEAR, expand=True, fillcolor="white"),
    "sheared": lambda image: image.transform(image.size, 0, (1, 0.25, -50, 0.1, 1, -20), BILINEAR),
    "cropped to half": lambda image: cut(image, 0.2, 0.1, 0.7, 0.6),
    "in a screenshot": in_browser,
    "speckled": speckled,
    "recoloured": recoloured,
    "covered": lambda image: drawn(image, "rectangle", (40, 160, 260, 340), "black"),
    "watermarked": lambda image: drawn(image, "text", (40, 150), "SAMPLE", "red", font_size=70),
    "augmented": augmented,
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_variant_is_tied_to_its_original_alone(edit):
    assert groups_of([EDITS[edit](ASTRONAUT), *PHOTOS]) == {frozenset({0, 1})}


def test_variants_are_tied_to_one_another_without_their_original():
    variants = [EDITS[edit](photo) for photo in PHOTOS[:2] for edit in ("turned", "augmented")]
    assert groups_of(variants) == {frozenset({0, 1}), frozenset({2, 3})}


def test_a_duplicate_group_lies_within_its_source_group():
    columns = scanned([COFFEE, COFFEE.reduce(2), augmented(COFFEE), CAT]).columns
    assert columns["source_group"].tolist() == [0, 0, 0, -1]
    assert columns["source_link_second"].tolist() == [2]
    assert 0.5 < columns["source_link_strength"][0] <= 1


def test_each_fixed_camera_is_a_group_at_about_one_comparison_a_frame():
    scenes = STREET.resize((480, 320)), COFFEE.resize((480, 320))
    frames = [with_passer_by(scene, 19 * step, step) for scene in scenes for step in range(20)]
    columns = scanned(frames).columns
    assert sets_of(columns["source_group"]) == {frozenset(range(20)), frozenset(range(20, 40))}
    assert len(columns[KEPT[0]]) < 1.5 * len(frames)


def test_a_pan_is_one_group_though_its_ends_share_nothing():
    frames = [STREET.crop((left, 100, left + 280, 360)) for left in range(0, 460, 65)]
    assert groups_of([*frames, CAT]) == {frozenset(range(len(frames)))}


def test_frames_from_two_viewpoints_are_tied():
    left, right, _ = data.stereo_motorcycle()
    assert groups_of([Image.fromarray(left), Image.fromarray(right), CAT]) == {frozenset({0, 1})}


def over_water(left, top, seed):
    """A boat on a smooth ground, whose ripples are new in each frame."""
    down, across = np.mgrid[:400, :400] / 400
    tones = np.stack([110 + 60 * across, 100 + 50 * down, 150 - 50 * across * down], axis=2)
    tones += np.random.default_rng(seed).normal(0, 3, (400, 400, 1))
    frame = Image.fromarray(tones.astype(np.uint8))
    frame.paste(ASTRONAUT.resize((64, 80)), (left, top))
    return frame


def test_frames_with_little_detail_are_tied_unless_their_subject_is_elsewhere():
    frames = [over_water(200, 100, 0), over_water(203, 104, 1), over_water(40, 280, 2)]
    assert groups_of(frames) == {frozenset({0, 1})}


def test_a_videos_frames_are_tied_up_to_a_cut_even_if_they_are_tiny():
    shots = [
        photo.crop((left, 0, left + 250, 250)) for photo in (CAT, COFFEE) for left in (0, 9, 18)
    ]
    frames, follows = [shot.resize((40, 40)) for shot in shots], np.arange(5) >= 0
    found = groups_of(frames, next_is_same_video=follows)
    assert found == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}


def under_microscope(seed):
    rng, slide = np.random.default_rng(seed), Image.new("RGB", (400, 400), (215, 190, 200))
    for x, y in rng.integers(20, 360, (25, 2)).tolist():
        ImageDraw.Draw(slide).ellipse((x, y, x + 24, y + 24), (150, 80, 140))
    for x, y in np.random.default_rng(99).integers(80, 320, (8, 2)).tolist():
        ImageDraw.Draw(slide).ellipse((x, y, x + 4, y + 4), "gray")
    lens = drawn(Image.new("L", slide.size), "ellipse", (0, 0, 400, 400), 255)
    return exposed(Image.composite(slide, Image.new("RGB", slide.size), lens), seed)


def watermarked(image):
    lines = "stockphoto stockphoto\n" * 3
    fitted = ImageOps.fit(image, (480, 360))
    return drawn(fitted, "multiline_text", (20, 30), lines, "white", font_size=42, spacing=70)


LOOK_ALIKES = {
    "slides": lambda: map(under_microscope, range(4)),
    "one watermark": lambda: map(watermarked, PHOTOS),
    "one caption": lambda: (
        captioned(photo.resize((400, 300)), "Live at nine") for photo in PHOTOS
    ),
    "one template": lambda: map(in_browser, PHOTOS),
    "one form": lambda: map(letter, ("Paid: 1,480 on 3 May", "Due: 27 by 19 October")),
    "two colours": lambda: (on_ground(each, 200) for each in (COFFEE, recoloured(COFFEE))),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_look_alikes_stay_apart(kind):
    assert groups_of(list(LOOK_ALIKES[kind]())) == set()


def test_a_collage_does_not_chain_its_tiles():
    tiles = [ImageOps.fit(photo, (300, 300)) for photo in (ASTRONAUT, COFFEE, CAT, STREET)]
    collage = Image.new("RGB", (600, 600))
    for at, tile in enumerate(tiles):
        collage.paste(tile, (300 * (at % 2), 300 * (at // 2)))
    (group,) = groups_of([collage, *tiles])
    assert 0 in group
    assert len(group) == 2


def test_a_tie_that_the_keypoints_leave_in_no_doubt_needs_no_decoding():
    corpus = corpus_of([file(ASTRONAUT), file(ASTRONAUT.rotate(25, BILINEAR)), file(CAT)])
    run_stages(corpus, DUPLICATE_STAGES)
    corpus.decoded.clear()
    assert run_stages(corpus, SOURCE_STAGES)["source_group"].tolist() == [0, 0, -1]
    assert corpus.decoded == []


def test_a_rescan_decodes_nothing_and_finds_the_same():
    images = [*PHOTOS, augmented(COFFEE), EDITS["turned"](CAT)]
    first, again = scanned(images), corpus_of([file(image) for image in images])
    run_stages(again, DUPLICATE_STAGES)
    again.kept = {name: first.columns[name] for name in KEPT}
    again.columns["previous_row"], again.pictures = np.arange(6), [None] * 6
    found = run_stages(again, SOURCE_STAGES)["source_group"]
    assert sets_of(found) == {frozenset({1, 4}), frozenset({2, 5})}


def test_a_file_that_has_gone_is_neither_tied_nor_remembered():
    corpus = corpus_of([file(COFFEE), file(augmented(COFFEE))])
    run_stages(corpus, DUPLICATE_STAGES)
    corpus.pictures[1] = None
    columns = run_stages(corpus, SOURCE_STAGES)
    assert (columns["source_group"].tolist(), len(columns[KEPT[0]])) == ([-1, -1], 0)


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 2000), (900, 14), (48, 48), (30, 90)])
def test_odd_shapes_are_never_tied_to_a_photograph(size):
    strip = GRAVEL.resize(size)
    images = [ROCKET, strip, speckled(strip), strip.rotate(9), Image.new("RGB", size)]
    assert scanned(images).columns["source_group"][0] == -1


@pytest.mark.parametrize("seed", range(5))
def test_components_are_those_that_scipy_finds(seed):
    from scipy.sparse import coo_array, csgraph

    ends = np.random.default_rng(seed).integers(300, size=(2, 60 * seed))
    graph = coo_array((np.ones(60 * seed), ends), shape=(300, 300))
    expected = csgraph.connected_components(graph, directed=False)[1]
    assert sets_of(components(300, ends)) == sets_of(expected)
