"""The map: its page, and its points and their colours as bytes, which map.js draws."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.arrays import Array
from pixsift.pages.frame import Ready
from pixsift.pages.listing import Sheet, View, sheet
from pixsift.pages.tasks import show_progress
from pixsift.review import views
from pixsift.review.filters import matches
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.review.wording import title
from pixsift.services.image_map import map_state
from pixsift.splits import SPLITS

router = APIRouter(prefix="/datasets/{dataset_id}/map")

Colouring = Literal["class", "split", "flag", "outcome", "cluster"]
# As many as explore.css has, and as a person can tell apart.
COLOURS = 12
# Added to the colour of an image that the filter does not match.
FADED = 128
BYTES = "application/octet-stream"


class MapView(View):
    colour: Colouring | None = None


@dataclass(frozen=True)
class Key:
    """An entry of the legend, and the part of a filter that shows its images."""

    label: str
    tone: str
    term: tuple[str, object] | None = None


@router.get("")
def show_map(frame: Ready, view: Annotated[MapView, Query()]) -> Response:
    snapshot = frame.snapshot
    state = map_state(frame.site.workspace, frame.state.dataset.id, snapshot)
    offered = _colourings(snapshot)
    colour = view.colour if view.colour in offered else offered[0]
    clusters = state.map.clusters(snapshot.labelled) if state.map else []
    ids = np.array([each for cluster in clusters for each in cluster.example_ids], np.int64)
    is_filtered = bool(state.map and view.terms())
    examples = [] if is_filtered else views.images(snapshot, snapshot.results.rows_of(ids))
    flagged = state.map.cluster[snapshot.verdict.flagged] if state.map else np.zeros(0, int)
    return frame.render(
        "map.html",
        task=state.task,
        state=state,
        view=view,
        colour=colour,
        colourings=offered,
        legend=_legend(snapshot, colour),
        clusters=clusters,
        examples={image.id: image for image in examples},
        flagged=np.bincount(flagged, minlength=len(clusters) + 1),
        sheet=sheet(snapshot, view) if is_filtered else Sheet(view, []),
    )


@router.get("/progress")
def show_map_progress(frame: Ready) -> Response:
    return show_progress(frame, "map")


@router.get("/points")
def send_points(frame: Ready) -> Response:
    """All ids in four bytes each, then all x and all y in two."""
    found = frame.snapshot.image_map()
    columns = frame.snapshot.results.ids.astype("<u4"), found.x, found.y
    points = b"".join(each.take(found.shuffled_rows).tobytes() for each in columns)
    return Response(points, media_type=BYTES)


@router.get("/colours")
def send_colours(frame: Ready, view: Annotated[MapView, Query()]) -> Response:
    """For each point, its place in the legend."""
    snapshot = frame.snapshot
    codes = _codes(snapshot, view.colour or "cluster").astype(np.uint8)
    codes += ~matches(snapshot, view) * np.uint8(FADED)
    return Response(codes.take(snapshot.image_map().shuffled_rows).tobytes(), media_type=BYTES)


def _colourings(snapshot: Snapshot) -> list[Colouring]:
    offered: dict[Colouring, object] = {
        "class": snapshot.results.classes,
        "cluster": True,
        "split": snapshot.results.has_splits,
        "flag": True,
        "outcome": True,
    }
    return [name for name, applies in offered.items() if applies]


def _legend(snapshot: Snapshot, colour: Colouring) -> list[Key]:
    results = snapshot.results
    if colour == "outcome":
        outcomes = {"goes": "Left out", "stays": "Stays"}
        return [Key(label, name, ("outcome", name)) for name, label in outcomes.items()]
    if colour == "cluster":
        return [Key("", f"tone-{place}") for place in range(COLOURS)]
    if colour == "class":
        names = [results.classes[at] for at in _largest_classes(snapshot)]
        has_others = not _codes(snapshot, colour)[results.readable].all()
        part, rest = "label", "Other" if has_others else ""
    elif colour == "split":
        names, part, rest = list(SPLITS[1:]), "split", "No split" if results.split_sizes[0] else ""
    else:
        names, part, rest = list(_flags(snapshot)), "flagged", "No flag"
    return [Key(rest, "tone-none")] + [
        Key(title(name) if colour == "flag" else name, f"tone-{place % COLOURS}", (part, name))
        for place, name in enumerate(names)
    ]


def _codes(snapshot: Snapshot, colour: Colouring) -> Array:
    results = snapshot.results
    if colour == "outcome":
        return snapshot.verdict.stays
    if colour == "cluster":
        return np.asarray((snapshot.image_map().cluster - 1) % COLOURS)
    if colour == "split":
        return results.split
    if colour == "class":
        # An image without a label has -1, which picks the 0 at the end.
        places, largest = np.zeros(len(results.classes) + 1, np.uint8), _largest_classes(snapshot)
        places[largest] = np.arange(1, len(largest) + 1)
        return places[snapshot.labelled.label]
    codes = np.zeros(results.size, np.uint8)
    for place, mask in reversed(list(enumerate(_flags(snapshot).values(), start=1))):
        codes[mask] = place
    return codes


def _largest_classes(snapshot: Snapshot) -> Array:
    return np.sort(np.argsort(-snapshot.labelled.class_sizes, kind="stable")[:COLOURS])


def _flags(snapshot: Snapshot) -> dict[str, Mask]:
    return {name: mask for name, mask in snapshot.flags.items() if mask.any()}
