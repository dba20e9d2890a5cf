import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from skimage.filters import threshold_li, threshold_otsu

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.threshold_methods import best_split, ght_fits
from pixsift.analysis.thresholds import METHODS, cut

BLURRY, DARK = CHECKS["blurry"], CHECKS["dark"]
ANY_SCORES = st.lists(
    st.floats(0, 1, width=32) | st.sampled_from([0.0, 0.25, 0.5, 1.0]), max_size=60
).map(lambda values: np.array(values, np.float32))


def groups(*parts):
    """Scores from (count, mean, deviation) parts, in that order."""
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.normal(mean, spread, count) for count, mean, spread in parts])
    return scores.clip(0, 1).astype(np.float32)


def flagged(check, scores, method="auto"):
    return scores < cut(check, scores, method).value


@pytest.mark.parametrize("count", [10, 1000, 1_000_000])
@pytest.mark.parametrize(("mean", "spread"), [(0.76, 0.05), (0.4, 0.03), (0.5, 0.08)])
def test_auto_does_not_cut_a_healthy_set_in_two(count, mean, spread):
    scores = groups((count, mean, spread))
    assert flagged(BLURRY, scores).mean() <= 0.02


@pytest.mark.parametrize("count", [10, 1000, 1_000_000])
@pytest.mark.parametrize("share", [0.1, 0.3, 0.7])
def test_auto_finds_a_separate_low_group_of_any_size(count, share):
    bad = round(count * share)
    scores = groups((bad, 0.2, 0.03), (count - bad, 0.9, 0.04))
    assert np.array_equal(flagged(DARK, scores), np.arange(count) < bad)


def test_auto_finds_the_bad_in_a_set_that_is_nearly_all_bad():
    scores = groups((950, 0.2, 0.04), (50, 0.9, 0.04))
    assert np.array_equal(flagged(DARK, scores), np.arange(1000) < 950)


@pytest.mark.parametrize("share", [0.6, 0.75, 0.9])
def test_auto_finds_a_blurred_majority_whose_mild_end_nears_the_sharp(share):
    bad = round(1000 * share)
    flags = flagged(BLURRY, groups((bad, 0.43, 0.09), (1000 - bad, 0.83, 0.06)))
    assert flags[:bad].mean() > 0.97
    assert flags[bad:].mean() < 0.03


def test_auto_finds_a_lone_defect():
    scores = groups((1, 0.35, 0), (5000, 0.8, 0.04))
    assert np.flatnonzero(flagged(BLURRY, scores)).tolist() == [0]


def test_auto_follows_a_damaged_group_that_trails_past_the_usual_threshold():
    healthy, mild = groups((800, 0.8, 0.03)), np.linspace(0.4, 0.64, 200, dtype=np.float32)
    flags = flagged(BLURRY, np.concatenate([mild, healthy]))
    assert flags[:200].mean() > 0.95
    assert not flags[200:].any()


def test_auto_judges_a_soft_set_against_itself():
    scores = groups((20, 0.24, 0.01), (400, 0.42, 0.02))
    assert np.array_equal(flagged(BLURRY, scores), np.arange(420) < 20)


def test_auto_leaves_a_widely_varied_set_alone():
    scores = np.random.default_rng(0).lognormal(np.log(0.25), 0.6, 2000).clip(0, 1)
    assert flagged(CHECKS["low_contrast"], scores.astype(np.float32)).mean() < 0.005


@pytest.mark.parametrize("count", [1, 10, 1000])
@pytest.mark.parametrize("method", METHODS)
def test_constant_scores_are_flagged_only_if_bad_in_themselves(count, method):
    assert flagged(DARK, np.zeros(count, np.float32), method).all()
    assert not flagged(DARK, np.full(count, 0.8, np.float32), method).any()


@given(ANY_SCORES, st.sampled_from(list(CHECKS.values())))
def test_auto_stays_within_the_checks_limits(scores, check):
    assert check.limits.floor <= cut(check, scores).value <= check.limits.ceiling + 1e-9


@given(ANY_SCORES)
def test_the_outlier_threshold_is_a_half(scores):
    assert cut(CHECKS["outlier"], scores).value == 0.5


@pytest.mark.parametrize("method", METHODS)
@given(scores=ANY_SCORES)
def test_any_scores_in_any_order_give_one_threshold_and_a_sentence(method, scores):
    with warnings.catch_warnings(action="error"):
        chosen = cut(BLURRY, scores, method)
    assert chosen == cut(BLURRY, np.random.default_rng(0).permutation(scores), method)
    assert isinstance(chosen.value, float)
    assert 0 <= chosen.value <= 1
    assert chosen.reason.endswith(".")


@pytest.mark.parametrize("method", METHODS)
def test_images_with_no_score_are_ignored(method):
    scores = groups((30, 0.3, 0.04), (200, 0.8, 0.04))
    with_gaps = np.append(scores, np.full(500, np.nan, np.float32))
    assert cut(BLURRY, with_gaps, method) == cut(BLURRY, scores, method)


@pytest.mark.parametrize("scores", [[], [0.3], [0.7] * 9])
def test_the_methods_give_one_answer_when_no_threshold_exists(scores):
    cuts = {cut(BLURRY, np.array(scores, np.float32), m) for m in ("li", "otsu", "ght", "gamma")}
    assert [each.value for each in cuts] == [BLURRY.limits.fixed]


@pytest.mark.parametrize("method", ["li", "otsu", "ght", "gamma"])
@pytest.mark.parametrize("spread", [0, 0.02])
def test_the_methods_separate_two_groups(method, spread):
    scores = groups((30, 0.1, spread), (170, 0.4, spread))
    assert np.array_equal(flagged(BLURRY, scores, method), np.arange(200) < 30)


@pytest.mark.parametrize(("method", "reference"), [("li", threshold_li), ("otsu", threshold_otsu)])
def test_li_and_otsu_are_scikit_images(method, reference):
    scores = groups((300, 0.35, 0.1), (1000, 0.7, 0.1))
    assert cut(BLURRY, scores, method).value == pytest.approx(reference(scores), abs=1 / 256)


# Outputs of the author's implementation (GHT.ipynb in jonbarron/hist_thresh) on this histogram:
# the threshold, and the objective after bins 3 and 11. The third row is the paper's Otsu case,
# the fifth its tuned setting and the last its weighted percentile.
@pytest.mark.parametrize(
    ("priors", "threshold", "objective"),
    [
        ((10, 1, 0, 0.5), 5, (3222.6721703306434, 2840.566361248456)),
        ((200, 0.3, 0, 0.5), 5, (3185.31369504029, 2801.6812183598163)),
        ((1e30, 1e-6, 0, 0.5), 5, (-909476804588383.4, -2317266369034131.5)),
        ((50, 4, 2000, 0.6), 10, (20853.520739581167, 23033.145549103912)),
        ((2**29.5, 2**3.125, 2**22.25, 2**-3.25), 5, (55110977.3013944, 42926937.250032775)),
        ((1, 1, 1e30, 0.25), 8, (1.0401532923124002e31, 9.046182329655273e30)),
    ],
)
def test_ght_gives_the_reference_implementations_outputs(priors, threshold, objective):
    counts = np.array([3, 9, 14, 8, 2, 0, 0, 5, 21, 60, 95, 71, 30, 12, 17, 4], float)
    centres = np.arange(16.0)
    fits = ght_fits(counts, centres, *priors)
    assert best_split(centres[:-1], fits) == threshold
    assert fits[[3, 11]] == pytest.approx(objective, rel=1e-9)


def test_gamma_cuts_where_the_true_densities_cross():
    low, high = stats.gamma(6, scale=0.03), stats.gamma(40, scale=0.0125)
    scores = np.append(low.rvs(20_000, random_state=0), high.rvs(80_000, random_state=1))
    crossing = optimize.brentq(lambda x: 0.2 * low.pdf(x) - 0.8 * high.pdf(x), 0.18, 0.5)
    value = cut(BLURRY, scores.astype(np.float32), "gamma").value
    assert value == pytest.approx(crossing, abs=0.006)


def test_auto_needs_no_heavy_library():
    program = (
        "import sys, numpy, pixsift.analysis.measure as m, pixsift.analysis.thresholds as t;"
        "t.cut(m.CHECKS['blurry'], numpy.linspace(0, 1, 99, dtype='f4'));"
        "print({'scipy', 'skimage'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(("score", "is_flagged"), [(0.35, True), (0.76, False)])
def test_a_single_image_is_judged_as_an_everyday_photograph(score, is_flagged):
    assert flagged(BLURRY, np.array([score], np.float32))[0] == is_flagged


def test_the_manual_gives_each_checks_limits():
    manual = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    for name, check in CHECKS.items():
        limits = check.limits
        cells = (limits.floor, limits.fixed, limits.ceiling, limits.fraction)
        row = f"| `{name}` | " + " | ".join(f"{cell:g}" for cell in cells)
        assert row in manual or f"`{name}` ({limits.fixed})" in manual
