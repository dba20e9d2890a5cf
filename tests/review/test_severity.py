import pytest

from made_up_scans import BAD, Content, Desk
from pixsift.errors import InvalidInputError
from pixsift.review.export_columns import summary_table
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.summary import summarise
from pixsift.services.thresholds import CheckSettings, apply_settings, read_settings_file


@pytest.fixture
def desk():
    """The threshold of dark is 0.5."""
    scores = {"a": 0.1, "b": 0.4, "c": 0.5, "d": 0.9}
    contents = {path: Content(path, dark=score) for path, score in scores.items()}
    desk = Desk.of(contents | {"e": None, "gray": Content("gray", dark=0.4, grayscale=BAD)})
    apply_settings(desk, CheckSettings({"dark": 0.5}))
    return desk


def matching(desk, **parts):
    return desk.paths(matches(desk.now, ImageFilter(**parts)))


def test_an_image_has_the_severity_of_its_worst_finding(desk):
    assert list(summary_table(desk.now)["severity"]) == [
        "severe",
        "mild",
        "watch",
        "",
        "",
        "mild",
    ]


def test_a_severity_filter_is_about_the_checks_that_the_filter_names(desk):
    assert matching(desk, severity="mild") == {"b", "gray"}
    assert matching(desk, severity="severe", flagged="dark") == {"a"}
    assert matching(desk, severity=["dark:mild", "dark:watch"]) == {"b", "c", "gray"}


@pytest.mark.parametrize("term", ["awful", "nothing:severe", "duplicates:mild", ""])
def test_an_unknown_severity_is_refused(desk, term):
    with pytest.raises(InvalidInputError):
        matching(desk, severity=term)


def test_only_the_severe_go_in_that_mode_and_the_mild_stay_flagged(desk):
    apply_settings(desk, read_settings_file(b'{"dark": {"mode": "Severe"}}'))
    assert matching(desk, outcome="goes", status="ok") == {"a"}
    assert matching(desk, flagged="dark") == {"a", "b", "gray"}


def test_gray_has_no_degrees_so_only_severe_leaves_out_all_that_is_gray(desk):
    apply_settings(desk, CheckSettings(modes={"dark": "off", "grayscale": "severe"}))
    assert matching(desk, severity="severe") == set()
    assert matching(desk, outcome="goes", status="ok") == {"gray"}


def test_duplicates_have_no_severity():
    with pytest.raises(InvalidInputError, match="exclude, review or off"):
        CheckSettings(modes={"duplicates": "severe"})


def test_each_reasons_count_opens_exactly_that_many_images(desk):
    apply_settings(desk, CheckSettings(modes={"grayscale": "exclude"}))
    assert summarise(desk.now).reasons == {"unreadable": 1, "dark": 3}
    assert matching(desk, main_reason="dark") == {"a", "b", "gray"}
    assert matching(desk, main_reason="grayscale") == set()
