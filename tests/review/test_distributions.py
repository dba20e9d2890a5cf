import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from made_up_scans import Content, Desk
from pixsift.review.distributions import counts_below, either_side, histogram
from pixsift.review.summary import summarise, summarise_check
from pixsift.services.thresholds import CheckSettings, apply_settings

steps = st.integers(0, 1000)


def desk_scoring(scores):
    return Desk.of({f"{n:03}": Content(str(n), dark=s) for n, s in enumerate(scores)} | {"x": None})


@given(st.lists(steps, min_size=1, max_size=30), st.data())
def test_the_count_shown_while_dragging_is_the_count_once_saved(scores, data):
    step = data.draw(steps | st.sampled_from(scores))
    desk = desk_scoring([score / 1000 for score in scores])
    shown = counts_below(desk.now, "dark")[step]
    apply_settings(desk, CheckSettings({"dark": step / 1000}))
    assert shown == summarise_check(desk.now, "dark").flagged == sum(s < step for s in scores)


@given(st.lists(st.integers(1, 30_000), min_size=1, max_size=30))
def test_a_histogram_holds_each_readable_image_once(sides):
    desk = Desk.of(
        {str(n): Content(str(n), side=side) for n, side in enumerate(sides)} | {"x": None}
    )
    found = histogram(desk.now, "area", 10)
    assert found.counts == np.histogram(np.float32(sides) ** 2, found.edges)[0].tolist()
    assert sum(found.counts) == len(sides)


def test_either_side_of_a_threshold_starts_at_the_line():
    below, above = either_side(desk_scoring([0.1, 0.5, 0.4, 0.9, 0.3, 0.6]).now, "dark", 0.5, 2)
    assert (below.ravel().tolist(), above.ravel().tolist()) == ([2, 4], [1, 5])


def test_an_image_with_several_reasons_is_counted_under_one():
    dark = Content("1", dark=0)
    summary = summarise(Desk.of({"a": dark, "b": dark, "c": Content("2"), "x": None}).now)
    assert summary.reasons == {"unreadable": 1, "dark": 2}
    assert (summary.stays, summary.goes, summary.goes_unreviewed) == (1, 3, 2)


def test_one_nearly_black_image_leaves_the_histogram_of_brightness_linear():
    desk = Desk.of({"a": Content("a", brightness=0.001), "b": Content("b", side=9000)})
    assert not histogram(desk.now, "brightness").logarithmic
    assert histogram(desk.now, "area").logarithmic
