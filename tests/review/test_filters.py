import os

import pytest

from made_up_scans import BAD, Content, Desk
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.paths import PIECE_ROWS
from pixsift.services.tagging import Selection, tag_images

ODD = os.fsdecode(b"caf\xe9/odd")
DECOMPOSED = "cafe\u0301/mac"
CONTENTS = {
    "cats/keeper": Content("1", "cat", side=200),
    "cats/young/copy": Content("2", "cat"),
    "cats-2/dark": Content("3", dark=BAD, sharpness=0.25),
    "cats0/GRAY": Content("4", grayscale=BAD, sharpness=0.75),
    "broken": None,
    ODD: Content("5"),
    DECOMPOSED: Content("6"),
}


@pytest.fixture(scope="module")
def desk():
    desk = Desk.of(CONTENTS)
    tag_images(desk, "Reject", Selection(desk.ids(ODD)))
    return desk


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, set(CONTENTS)),
        ({"flagged": "dark"}, {"cats-2/dark"}),
        ({"flagged": "any"}, {"cats-2/dark", "cats0/GRAY"}),
        ({"flagged": ["dark", "grayscale"], "outcome": "stays"}, {"cats0/GRAY"}),
        ({"tag": "reject"}, {ODD}),
        ({"range": "sharpness:0.75:"}, {"cats0/GRAY"}),
        ({"range": ["sharpness::0.25", "area:0:10000"]}, {"cats-2/dark"}),
        ({"range": "singularity:0:0"}, {"cats/young/copy"}),
        ({"outcome": "goes", "reviewed": False}, {"cats/young/copy", "cats-2/dark", "broken"}),
        ({"reason": "tag:Reject"}, {ODD}),
        ({"status": "unreadable"}, {"broken"}),
        ({"duplicate": "keeper"}, {"cats/keeper"}),
        ({"group": 2}, {"cats/keeper", "cats/young/copy"}),
        ({"group": 3}, set()),
        ({"folder": "cats"}, {"cats/keeper", "cats/young/copy"}),
        ({"folder": "/cats/young/"}, {"cats/young/copy"}),
        ({"folder": "caf\\xe9"}, {ODD}),
        ({"search": "gray"}, {"cats0/GRAY"}),
        ({"search": "CAFÉ"}, {DECOMPOSED}),
        ({"search": "\\xe9"}, {ODD}),
        ({"search": ".*"}, set()),
    ],
)
def test_a_filter_matches_the_images_that_meet_all_its_parts(desk, parts, expected):
    assert desk.paths(matches(desk.now, ImageFilter(**parts))) == expected


@pytest.mark.parametrize(
    "parts", [{"flagged": "blur"}, {"range": "area:1"}, {"range": "x:1:2"}, {"reason": "blur"}]
)
def test_a_name_or_range_that_makes_no_sense_is_refused(desk, parts):
    with pytest.raises(InvalidInputError):
        matches(desk.now, ImageFilter(**parts))


@pytest.mark.parametrize("part", ["flagged", "reason"])
def test_a_check_that_did_not_run_does_not_look_like_one_without_flags(desk, part):
    with pytest.raises(ConflictError, match="outlier did not run"):
        matches(desk.now, ImageFilter(**{part: "outlier"}))


@pytest.mark.parametrize("size", [PIECE_ROWS - 1, PIECE_ROWS, 2 * PIECE_ROWS + 1])
def test_a_search_finds_its_rows_among_many_paths_that_folding_lengthens(size):
    paths = [f"Straße/{number:04}" for number in range(size)]
    many = Desk.of(dict.fromkeys(paths, Content("1")))
    for text in ("STRASSE", "/204", "4096", "7", "7\0s"):
        expected = {path for path in paths if text.casefold() in path.casefold()}
        assert many.paths(matches(many.now, ImageFilter(search=text))) == expected
