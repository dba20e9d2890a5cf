from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up_scans import Content, Desk, File
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review import group_lists
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.ranking import order_of, ranked
from pixsift.services.duplicates import accept_keepers
from pixsift.services.tagging import Selection, tag_images


def next_page(desk, cursor, sort="path", descending=False, limit=2):
    mask = matches(desk.now, ImageFilter(reviewed=False))
    page = ranked(desk.now, mask, sort, descending, limit, cursor)
    return [desk.now.results.paths[row] for row in page.rows], page.next_cursor


@given(st.lists(st.floats(width=32), min_size=1))
def test_whole_numbers_sort_as_their_floats_do(values):
    floats = np.array(values, np.float32)
    assert np.array_equal(order_of(floats).argsort(kind="stable"), floats.argsort(kind="stable"))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("sort", ["path", "sharpness"])
@pytest.mark.parametrize("seed", range(5))
def test_pages_visit_each_match_once_in_order_while_those_seen_are_tagged(seed, sort, descending):
    rng = Random(seed)
    sharpness = {f"{n:02}": rng.choice([0.0, 0.25, 0.5, None]) for n in range(30)}
    desk = Desk.of(
        {p: None if s is None else Content(p, sharpness=s) for p, s in sharpness.items()}
    )
    seen, cursor = [], ""
    while cursor is not None:
        paths, cursor = next_page(desk, cursor, sort, descending, rng.randint(1, 7))
        tag_images(desk, "Keep", Selection(desk.ids(*paths[rng.randint(0, 1) :])))
        seen += paths
    sign = -1 if descending else 1
    keys = {
        "path": lambda path: sign * int(path),
        "sharpness": lambda path: 9 if sharpness[path] is None else sign * sharpness[path],
    }
    assert seen == sorted(sharpness, key=keys[sort])


@pytest.mark.parametrize(("descending", "second"), [(False, ["e", "f"]), (True, ["d", "c"])])
def test_a_cursor_holds_through_a_rescan_that_moves_rows(descending, second):
    desk = Desk.of({path: Content(path) for path in "cdef"})
    _, cursor = next_page(desk, None, descending=descending)
    desk.put("a", File(8, Content("a")))
    desk.put("b", File(9, Content("b")))
    assert next_page(desk, cursor, descending=descending)[0] == second


def test_a_cursor_whose_image_has_gone_says_to_start_again():
    desk = Desk.of({path: Content(path) for path in "abc"})
    _, cursor = next_page(desk, None)
    desk.remove("b")
    with pytest.raises(ConflictError, match="first page"):
        next_page(desk, cursor)


@pytest.mark.parametrize("cursor", ["x", "1", "-1.1", "1.2.3", f"{2**40}.1"])
def test_a_made_up_cursor_is_refused(cursor):
    with pytest.raises(InvalidInputError, match="not a cursor"):
        next_page(Desk.of({"a": Content("a")}), cursor, "sharpness")


def test_groups_come_doubtful_first_and_once_each_while_they_are_accepted():
    contents = {
        "identical": [Content("1")] * 2,
        "strong": [Content(name, "cat", strength=0.9) for name in "23"],
        "weak": [Content(name, "dog", strength=0.6) for name in "45"],
        "marked": [Content("6", "cow"), Content("7", "cow", differs=True)],
    }
    desk = Desk.of({f"{name}/{n}": c for name, two in contents.items() for n, c in enumerate(two)})
    seen, cursor = [], ""
    while cursor is not None:
        page = group_lists.duplicate_page(
            desk.now, group_lists.chosen_groups(desk.now, None, False), 1, cursor
        )
        seen.append(desk.now.results.paths[page.rows[0]])
        accept_keepers(desk, desk.ids(seen[-1]))
        cursor = page.next_cursor
    assert seen == ["marked/0", "weak/0", "strong/0", "identical/0"]
