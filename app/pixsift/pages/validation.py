"""The model check: three accuracies with their intervals, overall and by class."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Response

from pixsift.analysis.validation import ARM_TITLES
from pixsift.pages.frame import Ready
from pixsift.pages.tasks import progress
from pixsift.services.validation import model_check, most_changed

router = APIRouter(prefix="/datasets/{dataset_id}/validation")

# Of more classes than this, those that cleaning changes most are drawn. The API has them all.
CLASSES = 60


@dataclass(frozen=True)
class Axis:
    """In percent. Points and intervals, unlike bars, may be drawn on an axis that omits 0."""

    ticks: range

    def place(self, accuracy: float) -> str:
        low, high = self.ticks[0], self.ticks[-1]
        return f"{(100 * accuracy - low) / (high - low):.2%}"


@router.get("")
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


@router.get("/progress")
def show_progress(frame: Ready) -> Response:
    return progress(frame, "validation")


def axis_for(charts: Iterable[Mapping[str, Mapping[str, float]]]) -> Axis:
    """Round numbers around every interval."""
    ends = [100 * each[end] for arms in charts for each in arms.values() for end in ("low", "high")]
    low, high = min(ends), max(ends)
    step = next((step for step in (1, 2, 5, 10) if high - low <= 5 * step), 20)
    first = min(math.floor(low / step) * step, 100 - step)
    return Axis(range(first, max(math.ceil(high / step) * step, first + step) + 1, step))
