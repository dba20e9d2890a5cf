"""The gallery: any ranking and any filter, all of it in the URL."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from pixsift.arrays import Array
from pixsift.pages.frame import Ready
from pixsift.pages.listing import SHEET, View, same_sheet, sheet
from pixsift.pages.tasks import show_progress
from pixsift.review import views
from pixsift.review.distributions import histogram
from pixsift.review.likeness import PHRASE, is_likeness, parse_likeness
from pixsift.review.paths import subfolders
from pixsift.review.ranking import BY_PATH, next_to
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services.deep_pass import pass_state
from pixsift.splits import SPLITS

router = APIRouter(prefix="/datasets/{dataset_id}")

# More than anyone reads down. The search on paths, and a label's own link, reach the rest.
FOLDERS = LABELS = 100
SMALL_BINS = 40
# Of a search by several images, as many as fit on a line.
EXAMPLES = 10


class SheetQuery(View):
    cursor: str | None = None
    id: list[int] = Field([], max_length=SHEET)


class NextQuery(View):
    back: bool = False


@dataclass(frozen=True)
class Facets:
    """The counts beside the filters: what matches a value and every other part of the view."""

    snapshot: Snapshot
    view: View
    shown: Mask

    def outcomes(self) -> dict[str, int]:
        stays = self._stays()
        return self._counts("outcome", {"stays": stays, "goes": ~stays})

    def flags(self) -> dict[str, int]:
        return self._counts("flagged", self.snapshot.flags)

    def tags(self) -> dict[str, int]:
        decisions = self.snapshot.decisions
        return self._counts("tag", {tag: decisions.tagged(tag) for tag in decisions.tags})

    def splits(self) -> dict[str, int]:
        splits, sizes = self._splits(), self.snapshot.results.split_sizes
        masks = {name or "none": splits == at for at, name in enumerate(SPLITS) if sizes[at]}
        return self._counts("split", masks)

    def labels(self) -> dict[str, int]:
        """The commonest, in order of name."""
        results, counts = self.snapshot.results, self._count_by_class(self._among("label"))
        common = np.sort(np.argsort(-counts, kind="stable")[:LABELS]).tolist()
        return {results.classes[at]: int(counts[at]) for at in common if counts[at]}

    def _stays(self) -> Mask:
        return self.snapshot.verdict.stays

    def _splits(self) -> Array:
        return self.snapshot.results.split

    def _count_by_class(self, among: Mask) -> Array:
        results = self.snapshot.labelled
        return results.class_sizes if among.all() else results.count_by_class(among)

    def _counts(self, part: str, masks: Mapping[str, Mask]) -> dict[str, int]:
        among = self._among(part)
        return {value: int(np.count_nonzero(mask & among)) for value, mask in masks.items()}

    def _among(self, part: str) -> Mask:
        if not getattr(self.view, part):
            return self.shown
        return self.view.but(**{part: None if part == "outcome" else []}).matches(self.snapshot)


@router.get("/gallery")
def show_gallery(frame: Ready, view: Annotated[View, Query()]) -> Response:
    snapshot = frame.snapshot
    likeness = parse_likeness(view.sort) if is_likeness(view.sort) else None
    phrase_pass = None
    if likeness and likeness.phrase and not snapshot.lookups.has_vectors("phrase"):
        phrase_pass = pass_state(frame.site.workspace, frame.state.dataset.id, "phrase")
        ranges = [term for term in view.range if not term.startswith(PHRASE)]
        likeness, view = None, view.but(sort=BY_PATH, descending=False, range=ranges)
    example_ids = likeness.image_ids[:EXAMPLES] if likeness else ()
    mask = view.matches(snapshot)
    return frame.render(
        "gallery.html",
        likeness=likeness,
        phrase_pass=phrase_pass,
        task=phrase_pass.task if phrase_pass else None,
        examples=[views.image(snapshot, snapshot.results.row_of(each)) for each in example_ids],
        view=view,
        sheet=sheet(snapshot, view, mask=mask),
        histogram=None if view.sort == BY_PATH else histogram(snapshot, view.sort),
        facets=Facets(snapshot, view, mask),
        staying=int(np.count_nonzero(mask & snapshot.verdict.stays)),
        folders=subfolders(snapshot.results, view.folder or "", FOLDERS),
        most_folders=FOLDERS,
    )


@router.get("/phrase/progress")
def show_phrase_progress(frame: Ready) -> Response:
    return show_progress(frame, "phrase")


@router.get("/tiles")
def show_tiles(frame: Ready, query: Annotated[SheetQuery, Query()]) -> Response:
    """The sheet after a cursor, or one that is on screen already."""
    if query.id:
        found = same_sheet(frame.snapshot, query, query.id)
    else:
        found = sheet(frame.snapshot, query, query.cursor)
    return frame.render("parts/sheet.html", sheet=found)


@router.get("/images/{image_id}/next")
def show_next(frame: Ready, image_id: int, query: Annotated[NextQuery, Query()]) -> Response:
    return next_item(frame, image_id, query)


def next_item(frame: Ready, item_id: int, query: NextQuery) -> Response:
    """For the large view of an image or a box whose tile is not loaded."""
    snapshot, row = frame.snapshot, query.items(frame.snapshot).row_of(item_id)
    mask, values = query.matches(snapshot), query.values(snapshot)
    rows = next_to(mask, values, query.descending, row, query.back)
    return frame.render("parts/next.html", sheet=query.sheet_of(snapshot, rows))


@router.get("/histograms/{name}")
def show_histogram(frame: Ready, name: str) -> Response:
    found = histogram(frame.snapshot, name, SMALL_BINS)
    return frame.render("parts/brush.html", name=name, histogram=found)
