"""A page for each check's threshold, and one for the strength of match that makes a duplicate."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from pixsift.errors import NotFoundError
from pixsift.pages.frame import Ready
from pixsift.pages.listing import View, sheet
from pixsift.review import distributions, views
from pixsift.review.actions import DUPLICATES
from pixsift.review.modes import CLASS_FALLBACKS, EVALUATION_SPLITS, EXCLUDING, modes_of
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import Fallback, summarise_check, summarise_fallbacks

router = APIRouter(prefix="/datasets/{dataset_id}/checks")

IMAGES_A_SIDE, PAIRS_A_SIDE = 4, 2


@router.get("/{name}")
def show_check(frame: Ready, name: str) -> Response:
    snapshot = frame.snapshot
    checks = {each: summarise_check(snapshot, each) for each in snapshot.checks}
    if name not in checks:
        raise NotFoundError(f"There is no check {name!r}. There are: {', '.join(checks)}.")
    check = checks[name]
    page = partial(frame.render, "check.html", check=check, checks=checks, modes=modes_of(name))
    if check.threshold is None:
        return page()
    flagged = {"duplicate": "copy"} if name == DUPLICATES else {"flagged": name, "sort": name}
    return page(
        fallbacks=_fallbacks(snapshot, name),
        histogram=distributions.histogram(snapshot, name),
        counts_below=distributions.counts_below(snapshot, name),
        cuts=distributions.method_cuts(snapshot, name),
        sides=_sides(snapshot, name, check.threshold.value),
        sheet=sheet(snapshot, View.model_validate(flagged)),
    )


@router.get("/{name}/boundary")
def show_boundary(frame: Ready, name: str, value: Annotated[float, Query(ge=0, le=1)]) -> Response:
    return frame.render("parts/boundary.html", name=name, sides=_sides(frame.snapshot, name, value))


def _fallbacks(snapshot: Snapshot, name: str) -> list[Fallback]:
    """Those that bear on what this check flags."""
    flags = snapshot.flags.get(name, snapshot.verdict.copies.extra)
    in_evaluation = (
        snapshot.modes[name] in EXCLUDING and (flags & snapshot.results.in_evaluation).any()
    )
    names = (CLASS_FALLBACKS.get(name), EVALUATION_SPLITS if in_evaluation else None)
    return [each for each in summarise_fallbacks(snapshot) if each.name in names]


def _sides(snapshot: Snapshot, name: str, value: float) -> list[list[list[views.Image]]]:
    count = PAIRS_A_SIDE if name == DUPLICATES else IMAGES_A_SIDE
    sides = distributions.either_side(snapshot, name, value, count)
    return [[views.images(snapshot, rows) for rows in side] for side in sides]
