import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.measure import MEASUREMENTS, measure
from pixsift.analysis.metrics import METRICS
from pixsift.picture import Picture, shrunk
from scenes import PHOTOGRAPHS, photograph, picture, product_on_white, scores_of, through_jpeg

SIDES = st.sampled_from([1, 2, 3, 5, 7, 12, 13, 31, 32, 97, 300, 1000])


@st.composite
def odd_pictures(draw):
    shape = (draw(SIDES), draw(SIDES), 3)
    low, high = sorted(
        draw(st.lists(st.sampled_from([0, 3, 128, 250, 255]), min_size=2, max_size=2))
    )
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    return picture(rng.integers(low, high, shape, np.uint8, endpoint=True))


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_metrics_agree_with_their_definitions(name):
    image = photograph(name)
    measured = picture(image)
    rgb = measured.working / 255
    gray = np.round(measured.working @ [0.299, 0.587, 0.114]) / 255
    around = np.pad(gray, 1, "reflect")
    laplacian = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
    laplacian -= 4 * gray
    expected = {
        "area": image.width * image.height,
        "aspect_ratio": image.width / image.height,
        "brightness": gray.mean(),
        "contrast": gray.std(),
        "red": rgb[..., 0].mean(),
        "green": rgb[..., 1].mean(),
        "blue": rgb[..., 2].mean(),
        "sharpness": laplacian.var(),
        "blur": 1 - laplacian.var(),
    }
    scores = scores_of([measured])
    assert {name: scores[name][0] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_area_is_the_files_and_does_not_overflow():
    huge = Picture(np.zeros((8, 8, 3), np.uint8), 60_000, 50_000)
    assert scores_of([huge])["area"][0] == 3e9


def test_every_entry_but_those_from_elsewhere_gets_a_column():
    from_elsewhere = {"wrong_label", "singularity", "diversity", "random", "outlier"}
    scores = scores_of([picture(photograph("coffee"))])
    assert set(scores) == {*METRICS, *CHECKS} - from_elsewhere
    assert all(column.dtype == np.float32 and column.shape == (1,) for column in scores.values())


def test_no_pictures_give_empty_columns():
    assert {name: len(column) for name, column in measure([]).items()} == dict.fromkeys(
        ("box", *MEASUREMENTS), 0
    )


@given(st.lists(odd_pictures(), min_size=1, max_size=3))
def test_any_shape_and_content_gives_finite_scores_in_range_with_no_warning(pictures):
    with warnings.catch_warnings(action="error"):
        scores = scores_of(pictures)
    assert all(np.isfinite(column).all() for column in scores.values())
    assert all(((scores[n] >= 0) & (scores[n] <= 1)).all() for n in CHECKS if n in scores)


@pytest.mark.parametrize("size", [(1, 1), (40, 1), (13, 31), (32, 32), (101, 99), (300, 140)])
def test_a_pictures_values_do_not_depend_on_the_others_in_its_batch(size):
    images = [*map(photograph, PHOTOGRAPHS), product_on_white()]
    images += [image.point(lambda tone: tone * 3) for image in images]
    images += [image.point(lambda tone: tone // 20) for image in images]
    pictures = [picture(image.resize(size)) for image in images] + [through_jpeg(images[0])]
    together = measure(pictures)
    for row, alone in enumerate(measure([each]) for each in pictures):
        for name in MEASUREMENTS:
            assert together[name][row].tobytes() == alone[name][0].tobytes(), name


@pytest.mark.parametrize("longest", [500, 400, 256, 200, 48])
def test_shrinking_is_close_to_averaging_over_areas(longest):
    image = photograph("astronaut")
    small = shrunk(np.asarray(image), longest)
    averaged = np.asarray(image.resize((longest * 8,) * 2, 0).reduce(8), float)
    assert np.abs(small - averaged).mean() < 1.5
