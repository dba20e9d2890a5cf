"""A dataset on one screen, and the progress of its scan."""

import numpy as np
from fastapi import APIRouter, Response

from pixsift.pages.frame import CurrentFrame, Frame, ReadyFrame, polled
from pixsift.review import views
from pixsift.review.actions import DUPLICATES
from pixsift.review.classes import before_and_after
from pixsift.review.distributions import histogram
from pixsift.review.group_lists import duplicate_page, members_to_show
from pixsift.review.ranking import worst_contents
from pixsift.review.results import Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import next_steps, summarise
from pixsift.services.labels import recognised
from pixsift.web.site import CurrentDataset, CurrentSite

router = APIRouter(prefix="/datasets/{dataset_id}")

EXAMPLES, BINS, UNREADABLE = 4, 50, 4


@router.get("")
def show_overview(frame: CurrentFrame) -> Response:
    if not isinstance(frame, ReadyFrame):
        return frame.render("overview.html", summary=None)
    snapshot = frame.snapshot
    summary = summarise(snapshot)
    ran = [check.name for check in summary.checks if not check.not_run]
    return frame.render(
        "overview.html",
        summary=summary,
        cards=sorted(summary.checks, key=lambda each: (not each.flagged, each.name != DUPLICATES)),
        found=recognised(snapshot.results),
        gutted=before_and_after(snapshot, 0).gutted_count,
        steps=next_steps(summary),
        histograms={name: histogram(snapshot, name, BINS) for name in ran},
        examples={name: views.images(snapshot, _examples(snapshot, name)) for name in ran},
        typical_flags={
            check.name: views.images(snapshot, _typical_flags(snapshot, check.name))
            for check in summary.checks
            if check.is_common
        },
        unreadable=views.unreadable_images(snapshot, UNREADABLE),
    )


@router.get("/scan")
def show_scan(site: CurrentSite, state: CurrentDataset, first: bool = False) -> Response:
    """A page that waits for its `first` results is drawn again as soon as there are any."""
    keeps_waiting = state.status == "scanning" and not (first and state.has_results)
    return polled(Frame(site, state).render("parts/scan.html"), keeps_waiting)


def _typical_flags(snapshot: Snapshot, name: str) -> Rows:
    """From all over what a check flags and keeps, since its worst would mislead."""
    rows = np.flatnonzero(snapshot.flags[name] & snapshot.verdict.stays)
    return rows[:: max(1, len(rows) // EXAMPLES)][:EXAMPLES]


def _examples(snapshot: Snapshot, name: str) -> Rows:
    """A check's worst images. For duplicates, the most doubtful pairs."""
    results, groups = snapshot.results, snapshot.groups
    if name != DUPLICATES:
        return worst_contents(results, name)[:EXAMPLES]
    first = duplicate_page(snapshot, np.ones(groups.count, bool), EXAMPLES // 2, None).rows
    pairs = [members_to_show(snapshot, groups, number, 2) for number in groups.of_row[first]]
    return np.concatenate([first[:0], *pairs])
