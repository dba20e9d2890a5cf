import pytest

from commands import PROGRESS
from pixsift.analysis.sampling import work_by_share
from pixsift.db.scans import Scan


@pytest.mark.parametrize(
    ("step", "start"),
    [
        ("Measuring a sample", "Measuring a sample: 500 of 2,000 images"),
        ("Unpacking", "Unpacking: 500 of 2,000 MB"),
        ("Comparing copies, step 5 of 9", "Comparing copies, step 5 of 9: 25%"),
    ],
)
def test_progress_has_a_unit_and_the_time_is_that_of_the_step(step, start):
    scan = Scan(1, 1, "running", {}, {}, None, step, 500, 2000, 0, 0, None, read_at=10)
    assert scan.progress == f"{start}, 30 s left in this step"
    assert PROGRESS.fullmatch(scan.progress)


def measuring(done, seconds, sizes):
    notes = {"read": len(sizes), "work_by_share": work_by_share(sizes)}
    step = "Measuring images", done, len(sizes)
    return Scan(1, 1, "running", {}, notes, None, *step, 0, 0, None, read_at=seconds)


def test_large_files_that_are_still_to_come_count_for_more():
    sizes = [1000] * 1000 + [100_000] * 1000
    assert measuring(1000, 40, sizes).seconds_left == pytest.approx(400)
    assert measuring(1000, 40, sizes[::-1]).seconds_left == pytest.approx(4)
    assert measuring(1000, 40, [0] * 2000).seconds_left == pytest.approx(40)


def test_no_time_is_told_from_a_steps_first_jobs():
    assert measuring(100, 5, [1000] * 2000).progress == "Measuring images: 100 of 2,000 images"
    scan = Scan(1, 1, "running", {}, {}, None, "Comparing copies", 2, 6, 0, 0, None, read_at=60)
    assert scan.progress == "Comparing copies: 33%"
