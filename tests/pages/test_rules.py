"""The pure rules that only the pages use."""

import itertools
import re

import numpy as np
import pytest

from pixsift.pages.charts import bars, method_labels
from pixsift.review.paths import subfolders
from pixsift.review.summary import next_steps, summarise
from pixsift.review.views import Membership, overlay

WAYS = list(itertools.product((False, True), range(4)))


def laid(pixels, mirror, turns):
    return np.rot90(np.fliplr(pixels) if mirror else pixels, -turns)


def test_an_overlay_lays_any_copy_over_any_keeper():
    anchor = np.arange(6).reshape(2, 3)

    def member(way):
        every = (laid(anchor, *each) for each in WAYS)
        pixels = next(each for each in every if np.array_equal(laid(each, *way), anchor))
        return pixels, Membership(1, 1, False, None, False, False, False, 1.0, [], *way)

    for (copy, of_copy), (keeper, of_keeper) in itertools.product(map(member, WAYS), repeat=2):
        found = overlay(of_copy, of_keeper)
        assert np.array_equal(laid(copy, found.mirror, found.quarter_turns), keeper)
        assert (found.changes == []) == np.array_equal(copy, keeper)


def test_one_image_shows_beside_a_million():
    heights = [int(height) for height in re.findall(r"v-(\d+)", bars([1, 0, 30, 1_000_000]))]
    assert len(heights) == 3
    assert 4 < heights[0] < heights[1] < heights[2] == 100


def test_labels_of_methods_that_cut_close_together_take_different_lines():
    lines = {
        label.method: label.line
        for label in method_labels({"a": 0.5, "b": 0.5, "c": 0.51, "d": 0.9})
    }
    assert len({lines["a"], lines["b"], lines["c"]}) == 3
    assert lines["d"] == 0


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("", {"bad": 3, "good": 26, "good.old": 1, "later": 2}),
        ("good/", {"good/05": 2}),
        ("good/05", {"good/05/deep": 1}),
        ("absent", {}),
    ],
)
def test_subfolders_are_counted_with_all_that_lies_below_them(scanned, folder, expected):
    for path in ("top.jpg", "good/05/a.jpg", "good/05/deep/b.jpg", "good.old/c.jpg"):
        (scanned.folder / path).parent.mkdir(exist_ok=True)
        (scanned.folder / path).touch()
    scanned.rescan()
    found = subfolders(scanned.review.snapshot().results, folder, 10)
    assert {each.path: each.image_count for each in found} == expected


def test_what_is_left_out_unseen_is_next_until_every_flag_has_a_decision(scanned):
    def steps():
        return [step.check.name for step in next_steps(summarise(scanned.review.snapshot()))]

    assert steps()[0] == "duplicates"
    scanned.call("PUT", "/modes/duplicates", json={"mode": "review"})
    assert steps().index("duplicates") > steps().index("dark")
    scanned.post("/taggings", tag="Keep", filter={})
    assert steps() == []
