"""The two tasks: repairs on offer, and the model check's accuracies with their intervals."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Response

from pixsift.analysis.validation import ARM_TITLES
from pixsift.db.scans import Kind
from pixsift.jobs.scans import latest_scan
from pixsift.pages.frame import Frame, Ready, polled
from pixsift.review.ranking import BY_PATH, ranked
from pixsift.services.repairs import repairs_of
from pixsift.services.validation import model_check, most_changed

router = APIRouter(prefix="/datasets/{dataset_id}")

# Of more classes than this, those that cleaning changes most are drawn. The API has them all.
CLASSES = 60
OFFERS = 24


@router.get("/repairs")
def show_repairs(frame: Ready, cursor: str | None = None) -> Response:
    found = repairs_of(frame.site.workspace, frame.state.dataset.id, frame.snapshot)
    page = ranked(frame.snapshot, found.codes != 0, BY_PATH, False, OFFERS, cursor)
    return frame.render(
        "repairs.html",
        found=found,
        task=found.task,
        offers=found.described(page.rows),
        waiting=int(found.offered.sum()),
        accepted=int(found.accepted.sum()),
        cursor=cursor,
        next_cursor=page.next_cursor,
    )


@router.get("/repairs/progress")
def show_repairs_progress(frame: Ready) -> Response:
    return show_progress(frame, "repairs")


@dataclass(frozen=True)
class Axis:
    """In percent. Points and intervals, unlike bars, may be drawn on an axis that omits 0."""

    ticks: range

    def place(self, accuracy: float) -> str:
        low, high = self.ticks[0], self.ticks[-1]
        return f"{(100 * accuracy - low) / (high - low):.2%}"


@router.get("/validation")
def show_validation(frame: Ready) -> Response:
    check = model_check(frame.site.workspace, frame.state.dataset.id)
    return frame.render(
        "validation.html",
        check=check,
        task=check.task,
        by_class=most_changed(check.result, CLASSES) if check.result else [],
        arms=ARM_TITLES,
        axis_for=axis_for,
    )


@router.get("/validation/progress")
def show_validation_progress(frame: Ready) -> Response:
    return show_progress(frame, "validation")


def axis_for(charts: Iterable[Mapping[str, Mapping[str, float]]]) -> Axis:
    """Round numbers around every interval."""
    ends = [100 * each[end] for arms in charts for each in arms.values() for end in ("low", "high")]
    low, high = min(ends), max(ends)
    step = next((step for step in (1, 2, 5, 10) if high - low <= 5 * step), 20)
    first = min(math.floor(low / step) * step, 100 - step)
    return Axis(range(first, max(math.ceil(high / step) * step, first + step) + 1, step))


def show_progress(frame: Frame, kind: Kind) -> Response:
    task = latest_scan(frame.site.workspace, frame.state.dataset.id, kind)
    is_running = task is not None and task.status == "running"
    return polled(frame.render("parts/task.html", task=task), is_running)
