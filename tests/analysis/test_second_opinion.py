"""Which flags are lifted, which wait and which are confirmed, with the model and without it."""

from functools import cache

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.embeddings.model import load_model, locate_model
from pixsift.analysis.measure import measure, score
from pixsift.analysis.second_opinion import DEFECTS, WEIGHTS, measures, reconsidered
from pixsift.analysis.thresholds import cut
from scenes import DEFECTS as DAMAGE
from scenes import PHOTOGRAPHS, photograph, through_jpeg, with_noise


@cache
def photographs():
    """Forty views of five scenes."""
    scenes = [*map(photograph, PHOTOGRAPHS), Image.fromarray(skimage.data.stereo_motorcycle()[0])]
    views = []
    for scene in scenes:
        for left, top in ((0, 0), (0.2, 0), (0, 0.2), (0.2, 0.2)):
            box = np.array([left, top, left + 0.8, top + 0.8]) * (2 * scene.size)
            views += [view := scene.resize((320, 240), box=tuple(box)), view.transpose(0)]
    return views


def fates(images, *, model=True, white=0):
    """For each image: "sound", "waits" or "goes"."""
    pictures = [through_jpeg(image) for image in images]
    measured = measure(pictures) | {"own_white": np.full(len(pictures), white)}
    measured |= {
        side: np.array([getattr(p, side) for p in pictures]) for side in ("width", "height")
    }
    if model:
        measured |= load_model(locate_model(None)).embed(pictures)
    scores = score(measured)
    final = scores | reconsidered(measured, scores)
    flags = {name: final[name] < cut(CHECKS[name], scores[name]).value for name in DEFECTS}
    goes = np.any([flags[name] & final[f"{name}.confirmed"] for name in DEFECTS], axis=0)
    return np.select([goes, np.any([*flags.values()], axis=0)], ["goes", "waits"], "sound").tolist()


def among_photographs(images, **options):
    found = fates([*images, *photographs()], **options)
    assert set(found[len(images) :]) == {"sound"}
    return set(found[: len(images)])


def dimmed(image, gain):
    return ImageEnhance.Brightness(image).enhance(gain)


def cells(seed, brightest):
    rng, image = np.random.default_rng(seed), Image.new("RGB", (256, 256))
    for x, y, tone in rng.uniform((0, 0, 0.5), (240, 240, 1), (25, 3)):
        ImageDraw.Draw(image).ellipse((x, y, x + 16, y + 12), (int(tone * brightest),) * 3)
    return with_noise(image.filter(ImageFilter.GaussianBlur(0.6)), 1)


def web_page(seed):
    rng, page = np.random.default_rng(seed), Image.new("RGB", (400, 320), "white")
    draw = ImageDraw.Draw(page)
    if seed % 4 == 0:  # these run into the corners, as a burnt photograph does
        page.paste(photographs()[seed].resize((70, 320)))
    for top in range(20, 300, 22):
        draw.text((90, top), "".join(rng.choice(list("etaoin shrdlu"), 36)), "black", font_size=14)
    return page


@pytest.mark.parametrize(
    "damage",
    ["underexposed", "overexposed", "washed out", "out of focus", "speck on black", "blocky"],
)
def test_plain_damage_among_photographs_goes(damage):
    assert among_photographs([DAMAGE[damage][1](photograph("astronaut"))]) == {"goes"}


@pytest.mark.parametrize(
    "kind",
    [lambda seed: cells(seed, 60 if seed % 8 == 0 else 250), web_page],
    ids=["dim cells", "web pages"],
)
def test_what_a_kind_looks_like_is_flagged_by_the_rules_alone_and_excused_by_the_model(kind):
    images = [kind(seed) for seed in range(24)]
    assert "waits" in fates(images, model=False) or "goes" in fates(images, model=False)
    assert set(fates(images)) == {"sound"}


def test_a_night_scene_with_its_lamps_is_flagged_and_waits():
    night = photograph("astronaut").point(lambda tone: tone / 12 + 220 * (tone / 255) ** 20)
    assert among_photographs([night]) == {"waits"}


@pytest.mark.parametrize(("count", "fate"), [(6, "goes"), (14, "waits")])
def test_a_defect_of_a_large_share_of_the_set_waits(count, fate):
    assert among_photographs([dimmed(each, 0.2) for each in photographs()[:count]]) == {fate}


def test_a_common_defect_does_not_go_under_the_name_of_a_rarer_one():
    # Only the dimmer half is low in contrast too.
    dim = [dimmed(each, (0.15, 0.37)[at % 2]) for at, each in enumerate(photographs()[:14])]
    assert among_photographs(dim) == {"waits"}


@pytest.mark.parametrize(("count", "fate"), [(16, "goes"), (40, "waits")])
def test_empty_pictures_go_unless_they_are_much_of_the_set(count, fate):
    blanks = [Image.new("RGB", (320, 240), (90 + 3 * at,) * 3) for at in range(count)]
    assert among_photographs(blanks) == among_photographs(blanks, model=False) == {fate}


@pytest.mark.parametrize(
    ("damage", "fate"),
    [
        (lambda image: dimmed(image, 0.2), "goes"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(9)), "goes"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(2.2)), "waits"),
        (DAMAGE["overexposed"][1], "waits"),
        (DAMAGE["speck on white"][1], "waits"),
    ],
    ids=["dark", "far out of focus", "soft", "overexposed", "speck"],
)
def test_without_the_model_only_what_is_far_darker_or_softer_than_the_rest_goes(damage, fate):
    assert among_photographs([damage(photograph("astronaut"))], model=False) == {fate}


def judged(name, low, rest, logit, photographs=0):
    """The fate of images with the `low` scores and this logit, where the others' logits are 0."""
    count = len(low) + len(rest)
    measured = measure([through_jpeg(photograph("coffee").resize((60, 40)))] * count)
    measured |= {name: np.array([*low, *rest], np.float32), "own_white": np.zeros(count)}
    with np.load(WEIGHTS) as weights:
        from_scores = measures(measured) @ weights["measures"][:-1] + weights["measures"][-1]
    measured["opinion"] = np.column_stack([-from_scores, np.full(count, photographs)])
    measured["opinion"][: len(low), DEFECTS.index(name)] += logit
    scores = {each: np.ones(count, np.float32) for each in DEFECTS} | {name: measured[name]}
    final = scores | reconsidered(measured, scores)
    if final[name][0] > CHECKS[name].limits.ceiling:
        return "sound"
    return "goes" if final[f"{name}.confirmed"][0] else "waits"


@pytest.mark.parametrize(
    ("name", "score", "logit", "photographs", "fate"),
    [
        ("low_contrast", 0.1, 1.7, 0, "sound"),
        ("low_contrast", 0.1, 2.3, 0, "waits"),
        ("dark", 0.05, -3, 0, "sound"),
        ("dark", 0.03, -3, 0, "waits"),
        ("low_contrast", 0.1, 4.5, 1, "waits"),
        ("low_contrast", 0.1, 5.1, 1, "goes"),
        ("low_contrast", 0.1, 3.0, 9, "waits"),
        ("low_contrast", 0.1, 3.6, 9, "goes"),
        ("low_contrast", 0.1, 6.0, -9, "waits"),
        ("blurry", 0.25, 3.8, 1, "goes"),
        ("blurry", 0.33, 3.8, 1, "waits"),
        ("dark", 0.28, 9, 0, "goes"),
        ("dark", 0.32, 9, 0, "waits"),
    ],
)
def test_evidence_decides_as_the_manual_says(name, score, logit, photographs, fate):
    rest = [0.62] * 3 + [0.9] * 37  # its 5th percentile is 0.62
    assert judged(name, [score], rest, logit, photographs) == fate


@pytest.mark.parametrize(
    ("count", "logit", "photographs", "fate"),
    [
        (22, 1, 9, "sound"),
        (28, 1, 9, "waits"),
        (28, 1, -9, "sound"),
        (10, 5, 1, "goes"),
        (20, 5.5, 1, "waits"),
    ],
)
def test_a_group_of_flags_is_excused_less_and_confirmed_less(count, logit, photographs, fate):
    assert judged("blurry", [0.48] * count, [0.9] * (200 - count), logit, photographs) == fate


@pytest.mark.parametrize(("count", "fate"), [(22, "waits"), (50, "sound")])
def test_weak_evidence_on_much_of_a_set_is_its_subject(count, fate):
    assert judged("dark", [0.3] * count, [0.9] * (200 - count), 3) == fate


def test_with_too_few_images_to_compare_a_flag_waits():
    assert fates([dimmed(photographs()[0], 0.2), *photographs()[1:4]])[0] == "waits"


def test_dim_deep_data_waits():
    assert among_photographs([dimmed(photographs()[0], 0.2)], white=4095) == {"waits"}
