from math import comb

import numpy as np
import pytest

from pixsift.analysis.sampling import (
    Timing,
    choose,
    estimate_copies,
    estimate_share,
    predict_scan,
    sample_size,
)
from pixsift.errors import InvalidInputError

PATHS = [f"class{number // 1000}/{number:05}.jpg" for number in range(10_000)]


@pytest.mark.parametrize(
    ("text", "count"),
    [("1%", 100), (" 7 % ", 700), (".5%", 50), ("0.001%", 1), ("100%", 10_000), ("250", 250)],
)
def test_a_size_is_a_share_or_a_count(text, count):
    assert sample_size(text, 10_000) == count


def test_a_sample_is_never_larger_than_the_set():
    assert sample_size("500", 20) == 20


@pytest.mark.parametrize("text", ["", "0", "0%", "101%", "-5", "0.5", "nan%", "1e9", "9" * 5000])
def test_a_bad_size_is_refused_with_examples(text):
    with pytest.raises(InvalidInputError, match="such as 1%"):
        sample_size(text, 10_000)


def test_a_sample_does_not_depend_on_the_order_of_listing():
    backwards = PATHS[::-1]
    assert [PATHS[r] for r in choose(PATHS, 50)] == [backwards[r] for r in choose(backwards, 50)]


def test_a_larger_sample_holds_a_smaller_one():
    assert choose(PATHS, 500)[:50] == choose(PATHS, 50)


def test_every_folder_is_sampled_about_equally():
    counts = np.bincount(np.array(choose(PATHS, 2000)) // 1000)
    assert ((counts - 200) ** 2 / 200).sum() < 21.7  # Chi-square's 99% point for ten folders.


def test_a_name_that_is_not_text_can_be_sampled():
    assert sorted(choose(["caf\udce9.jpg", "b.jpg"], 5)) == [0, 1]


@pytest.mark.parametrize(("sampled", "total"), [(10, 200), (30, 40)])
def test_intervals_cover_every_true_share_at_their_stated_rate(sampled, total):
    shares = [estimate_share(hits, sampled, total) for hits in range(sampled + 1)]
    coverage = [
        sum(
            comb(true, hits) * comb(total - true, sampled - hits)
            for hits, share in enumerate(shares)
            if share.low <= true / total <= share.high
        )
        / comb(total, sampled)
        for true in range(total + 1)
    ]
    assert 0.95 <= min(coverage) < 0.98


def test_a_sample_of_everything_is_exact():
    share = estimate_share(12, 100, 100)
    assert (share.low, share.value, share.high) == (0.12, 0.12, 0.12)


def test_no_hits_still_leave_room_for_a_few():
    share = estimate_share(0, 100, 1_000_000)
    assert share.low == 0
    assert share.high == pytest.approx(1 - 0.025 ** (1 / 100), rel=0.01)


def test_an_empty_sample_says_nothing():
    share = estimate_share(0, 0, 50)
    assert (share.low, share.high) == (0, 1)


def test_more_hits_than_were_checked_are_refused():
    with pytest.raises(InvalidInputError, match="cannot have 6 hits"):
        estimate_share(6, 5, 50)


@pytest.mark.parametrize("size", [2, 3, 20, 600])
def test_bounds_on_copies_hold_for_pairs_and_for_one_huge_group(size):
    group_of = np.concatenate([np.arange(600) // size, 600 + np.arange(1400)])
    true, rng = 600 - 600 // size, np.random.default_rng(0)
    covered = 0
    for _ in range(40):
        sizes = np.bincount(rng.choice(group_of, 400, replace=False))
        copies = estimate_copies(sizes[sizes > 1].tolist(), 400, 2000)
        covered += copies.low <= true <= copies.high
        assert copies.low > 0
    assert covered >= 37


def test_no_copies_in_a_small_sample_do_not_clear_the_set():
    copies = estimate_copies([], 100, 10_000)
    assert copies.low == 0
    assert copies.high >= 5000  # Each image could have a twin: 0.5 pairs would show.


def test_copies_are_counted_exactly_in_a_sample_of_everything():
    copies = estimate_copies([2, 4], 50, 50)
    assert (copies.low, copies.high) == (4, 4)


def test_start_up_is_paid_once_and_the_sample_is_not_measured_again():
    timing = Timing(start_up=3, measuring=2, whole_set=0.1, files=100, bytes=1000)
    forecast = predict_scan(timing, 10_000, 100_000)
    assert forecast.seconds == pytest.approx(3 + 2 * 99 + 0.1 * 100)
    assert forecast.low < forecast.seconds < forecast.high


def test_large_files_that_the_sample_missed_lengthen_the_forecast():
    timing = Timing(start_up=0, measuring=1, whole_set=0, files=100, bytes=1000)
    forecast = predict_scan(timing, 1000, 30_000)
    assert forecast.low <= 9 < forecast.seconds < 29 <= forecast.high


@pytest.mark.parametrize(
    ("measuring", "whole_set", "files", "total", "taken"),
    [(0.13, 0.2, 70, 700, 2.1), (0.18, 0.23, 35, 343, 6.4), (0.13, 0.61, 85, 850, 12.4)],
    ids=["photographs", "an augmented export", "a street camera"],
)
def test_the_range_holds_what_real_scans_took(measuring, whole_set, files, total, taken):
    forecast = predict_scan(Timing(0, measuring, whole_set, files, files), total, total)
    assert forecast.low < taken < forecast.high


def test_look_alikes_that_a_small_sample_cannot_hold_are_allowed_for():
    forecast = predict_scan(Timing(0, 1, 0.1, 1000, 1000), 100_000, 100_000)
    assert forecast.seconds < 120 < 99 + 7 * 100 < forecast.high
