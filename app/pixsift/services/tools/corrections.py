"""A corrected export of CVAT or Label Studio: what it would change, and that as one decision."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from unicodedata import normalize

import numpy as np

from pixsift.annotations.lookup import Finder, Images
from pixsift.annotations.shapes import RECTANGLE
from pixsift.annotations.tools.corrected import Corrected, read_corrected
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.actions import Change
from pixsift.review.box_changes import Addition, Move, box_change
from pixsift.review.dry_run import snapshot_after
from pixsift.review.labels import relabelling, with_copies
from pixsift.review.results import Results, shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.wording import counted, listed
from pixsift.services.deciding import Receipt, Review
from pixsift.services.exports.box_edits import unwritable
from pixsift.services.exports.selection import Export
from pixsift.services.tools.box_pairs import is_in_place, paired
from pixsift.services.tools.states import (
    KEY_IN_NAME,
    PixelBox,
    State,
    keys_of,
    require_boxes_known,
    states_of,
)

# What becomes of a file in which some images have changed here since they were sent.
Stale = Literal["refuse", "skip", "overwrite"]
NOT_HERE, OTHER_PICTURE = (
    "This dataset has no such image.",
    "Its picture has changed, or is another.",
)
DECIDED_SINCE = "Its labels or boxes have changed here since the task was made."
COUNTS = {
    "labels": ("new label", "new labels"),
    "added": ("box added", "boxes added"),
    "removed": ("box removed", "boxes removed"),
    "moved": ("box with new corners", "boxes with new corners"),
    "relabelled": ("box with a new class", "boxes with a new class"),
}


@dataclass(frozen=True)
class Drawn:
    """In pixels of the upright picture."""

    label: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class BoxChange:
    """A box that is added has no `before`, and one that is removed no `after`."""

    before: Drawn | None
    after: Drawn | None
    words: str


@dataclass(frozen=True)
class ImageChange:
    image_id: int
    path: str
    label_before: str | None
    label_after: str | None
    boxes: list[BoxChange]

    @property
    def phrases(self) -> list[str]:
        """Like changes are told once, since an image can lose hundreds of boxes."""
        if self.label_after:
            return [f"{_class(self.label_before or '')} becomes {_class(self.label_after)}"]
        counts = Counter(box.words for box in self.boxes)
        return [f"{words} ({n:,} boxes)" if n > 1 else words for words, n in counts.items()]


@dataclass(frozen=True)
class PassedOver:
    path: str
    cause: str
    is_stale: bool = False


@dataclass(frozen=True)
class Preview:
    """The lists have only their first entries. With a `refusal`, nothing would be taken.

    `seen` stands for all the changes. Given when they are taken, it refuses any others.
    """

    tool: str
    images: int
    changed: int
    counts: dict[str, int]
    summary: str
    changes: list[ImageChange]
    passed_over_count: int
    passed_over: list[PassedOver]
    stale_count: int
    cautions: list[str]
    refusal: str | None
    seen: str


def preview_corrections(export: Export, data: bytes, stale: Stale, limit: int) -> Preview:
    return _Comparison(export, *read_corrected(data), stale).preview(limit)


def take_corrections(
    review: Review, export: Export, data: bytes, stale: Stale, seen: str | None = None
) -> Receipt:
    review.require_owner("take corrections back")
    said = read_corrected(data)
    early = _Comparison(export, *said, stale)  # Before others are made to wait.

    def decide(now: Snapshot) -> Change | None:
        then = export.snapshot
        is_same = (now.results.scan_id, len(now.log)) == (then.results.scan_id, len(then.log))
        found = early if is_same else _Comparison(replace(export, snapshot=now), *said, stale)
        if (preview := found.preview(0)).refusal:
            raise ConflictError(preview.refusal)
        if seen not in (None, preview.seen):
            raise ConflictError("The file would now change something else. Look at it again.")
        return found.change()

    return review.record(decide)


@dataclass
class _Edits:
    """Of one image. `pairs` are places among its boxes as they are, and as they are to be."""

    now: State
    boxes: list[PixelBox] = field(default_factory=list)
    pairs: list[tuple[int | None, int | None]] = field(default_factory=list)
    label: str | None = None


class _Comparison:
    def __init__(self, export: Export, tool: str, said: list[Corrected], stale: Stale) -> None:
        self._snapshot, self._tool, self._stale = export.snapshot, tool, stale
        self._results = results = export.snapshot.results
        require_boxes_known(results)
        self._edits: dict[int, _Edits] = {}
        by_row, lost = _by_row(results, said)
        self._passed = [PassedOver(shown(name)[:300], NOT_HERE) for name in lost]
        self._foreign, self._count = list(self._passed), len(by_row) + len(lost)
        self._unstamped = self._outlined = 0
        for state in states_of(self._snapshot, np.array(sorted(by_row), np.intp)):
            self._compare(state, by_row[state.row])
        if 2 * len(self._foreign) > self._count:
            first = self._foreign[0]
            raise InvalidInputError(
                f"The file seems to be of another dataset. It has {counted(self._count, 'image')}, "
                f"and this one lacks {len(self._foreign):,}. For one, {first.path}: {first.cause}"
            )
        if any(edits.pairs for edits in self._edits.values()):
            self._keep_to_boxes(export)
        else:
            self._label_copies()

    def _compare(self, now: State, said: Corrected) -> None:
        named = [shape._replace(label=normalize("NFC", shape.label)) for shape in said.shapes]
        drawn = [shape for shape in named if shape.corners]
        boxes = [PixelBox.of(each.label, each.shares(now.size), now.size) for each in drawn]
        labels = sorted({shape.label for shape in named if not shape.corners} - now.boxed)
        theirs, pairs = replace(now, labels=labels, boxes=boxes), list(paired(now.boxes, boxes))
        unknown = [s.label for s in named if s.label not in self._results.class_places]
        if said.stamp and said.stamp.partition("-")[0] != now.stamp.partition("-")[0]:
            self._pass_over(now, OTHER_PICTURE, is_foreign=True, is_stale=True)
        elif said.size and np.abs(np.subtract(said.size, now.size)).max() >= 1:
            sizes = (" by ".join(f"{side:g}" for side in size) for size in (said.size, now.size))
            self._pass_over(now, "It is {} pixels there, and {} here.".format(*sizes), True)
        elif theirs.stamp == said.stamp or (not pairs and labels == sorted(now.labels)):
            return  # The annotator changed nothing, or nothing that is not so already.
        elif unknown:
            cause = f"This dataset has no class {unknown[0][:100]!r}."
            self._pass_over(now, cause if unknown[0] else "A box has no class.", not said.stamp)
        elif said.stamp not in ("", now.stamp) and self._stale != "overwrite":
            self._pass_over(now, DECIDED_SINCE, is_stale=True)
        elif pairs and not self._results.has_boxes:
            self._pass_over(now, "It has boxes, and this dataset's format has none.")
        else:
            self._take(_Edits(now, boxes, pairs), labels)
            self._unstamped += not said.stamp
            self._outlined += any(at is not None and drawn[at].kind != RECTANGLE for _, at in pairs)

    def _take(self, edits: _Edits, labels: list[str]) -> None:
        now = edits.now
        if labels != sorted(now.labels):
            if len(labels) == 1 and self._results.has_one_class[now.row] and not edits.pairs:
                edits.label = labels[0]
            else:
                self._pass_over(now, "An image's label is taken only as one class for one other.")
        if edits.pairs or edits.label:
            self._edits[now.row] = edits

    def _pass_over(
        self, now: State, cause: str, is_foreign: bool = False, is_stale: bool = False
    ) -> None:
        self._passed.append(PassedOver(shown(self._results.paths[now.row]), cause, is_stale))
        self._foreign += self._passed[-1:] * is_foreign

    def _keep_to_boxes(self, export: Export) -> None:
        """Less those that no export could hold."""
        for row in [row for row, edits in self._edits.items() if edits.label]:
            cause = "Boxes and labels are two decisions. Take the file again for this label."
            self._pass_over(self._edits.pop(row).now, cause)
        change = self.change()
        causes = (
            unwritable(replace(export, snapshot=snapshot_after(self._snapshot, change)))
            if change
            else {}
        )
        for row in list(self._edits):
            if refusal := causes.get(self._results.paths[row]):
                self._pass_over(self._edits.pop(row).now, f"No export could hold it: {refusal}")

    def _label_copies(self) -> None:
        """A new label is for every copy of a picture, as it is on the pages."""
        labels = with_copies(self._snapshot, self._labels())
        rows = np.flatnonzero((labels >= 0) & (labels != self._snapshot.labelled.label))
        classes = self._results.classes
        states = states_of(self._snapshot, rows)
        self._edits = {each.row: _Edits(each, label=classes[labels[each.row]]) for each in states}

    def _labels(self) -> np.ndarray:
        labels = np.full(self._results.size, -1)
        for row, edits in self._edits.items():
            labels[row] = self._results.class_places.get(edits.label or "", -1)
        return labels

    def change(self) -> Change | None:
        if not any(edits.pairs for edits in self._edits.values()):
            return relabelling(self._results, self._labels())
        steps, moves, additions = defaultdict(list), list[Move](), list[Addition]()
        for row, edits in self._edits.items():
            now = edits.now
            for old, new in edits.pairs:
                if new is None:
                    steps["remove", ""].append(now.box_rows[old or 0])
                    continue
                label, corners = edits.boxes[new]
                a, b, c, d = (corner / now.size[at % 2] for at, corner in enumerate(corners))
                if old is None:
                    additions.append(Addition(row, label, (a, b, c, d)))
                    continue
                box, was = now.box_rows[old], now.boxes[old]
                if label != was.label:
                    steps["relabel", label].append(box)
                if not is_in_place(was.corners, corners):
                    moves.append(Move(box, self._moved(box, was, corners, (a, b, c, d))))
        return box_change(self._snapshot.boxes, steps, moves, additions, tool=self._tool)

    def _moved(
        self, box: int, was: PixelBox, corners: Iterable[float], shares: Iterable[float]
    ) -> tuple[float, float, float, float]:
        """A side that was not moved keeps its exact place."""
        exact = np.sort(self._snapshot.boxes.corners(np.array([box])).reshape(2, 2), axis=0).ravel()
        sides = zip(was.corners, corners, exact.tolist(), shares, strict=True)
        a, b, c, d = (own if is_in_place([x], [y]) else new for x, y, own, new in sides)
        return a, b, c, d

    def preview(self, limit: int) -> Preview:
        counts: Counter[str] = Counter()
        changes = [self._described(edits, counts) for edits in self._edits.values()]
        said = [counted(counts[name], *words) for name, words in COUNTS.items() if counts[name]]
        total, stale = counted(self._count, "image"), [p for p in self._passed if p.is_stale]
        summary = f"The file has {total} from {self._tool}, and would change "
        summary += f"{len(changes):,}: {listed(said)}." if said else "nothing."
        refusal = None
        if stale and self._stale == "refuse":
            refusal = (
                f"The file is stale for {counted(len(stale), 'image')}. For one, {stale[0].path}: "
                f"{stale[0].cause} Nothing is taken unless stale images are skipped or overwritten."
            )
        return Preview(
            tool=self._tool,
            images=self._count,
            changed=len(changes),
            counts={name: counts[name] for name in COUNTS},
            summary=summary,
            changes=changes[:limit],
            passed_over_count=len(self._passed),
            passed_over=sorted(self._passed, key=lambda each: not each.is_stale)[:limit],
            stale_count=len(stale),
            cautions=self._cautions(),
            refusal=refusal,
            seen=hashlib.blake2b(ascii(changes).encode(), digest_size=8).hexdigest(),
        )

    def _cautions(self) -> list[str]:
        said = {
            "Images without a task's stamp, whose changes may undo newer ones": self._unstamped,
            "Images with a new polygon or rotated box, taken as its bounds": self._outlined,
        }
        return [f"{words}: {count:,}." for words, count in said.items() if count]

    def _described(self, edits: _Edits, counts: Counter[str]) -> ImageChange:
        now, boxes = edits.now, []
        counts["labels"] += bool(edits.label)
        for old, new in edits.pairs:
            before = None if old is None else now.boxes[old]
            after = None if new is None else edits.boxes[new]
            counts.update((said := _box_words(before, after)).keys())
            drawn = (box and Drawn(shown(box.label), *box.corners) for box in (before, after))
            boxes.append(BoxChange(*drawn, words=", ".join(said.values())))  # type: ignore[arg-type, misc]
        path, before_label = shown(self._results.paths[now.row]), edits.label and now.labels[0]
        return ImageChange(int(self._results.ids[now.row]), path, before_label, edits.label, boxes)


def _class(name: str) -> str:
    """A bare number would read as a count: "0 removed"."""
    return f"class {name}" if name.isdecimal() else shown(name)


def _box_words(before: PixelBox | None, after: PixelBox | None) -> dict[str, str]:
    """By the name of each count that it adds to."""
    if not (before and after):
        kind, box = ("removed", before) if before else ("added", after)
        return {kind: f"{_class(box.label if box else '')} {kind}"}
    said = {}
    if before.label != after.label:
        said["relabelled"] = f"{_class(before.label)} becomes {_class(after.label)}"
    if not is_in_place(before.corners, after.corners):
        said["moved"] = "with new corners" if said else f"{_class(before.label)} gets new corners"
    return said


def _by_row(results: Results, said: list[Corrected]) -> tuple[Mapping[int, Corrected], list[str]]:
    """And the names that mean no image. A file need not come from a task that pixsift made."""
    readable = np.flatnonzero(results.readable)
    keyed = dict(zip(keys_of(results, readable), readable.tolist(), strict=True))
    stills = {results.paths[row]: row for row in readable[results.frame_ms[readable] < 0].tolist()}
    finder, found, lost = Finder(images := Images(sorted(stills)), ""), {}, dict[str, None]()
    for each in sorted(said, key=lambda each: each.rank):
        row = keyed.get(key[1]) if (key := KEY_IN_NAME.search(each.name)) else None
        if (
            row is None
            and (at := finder.find(finder.told_apart(each.name, [each.hint]))) is not None
        ):
            row = stills[images.paths[at]]
        if row is None:
            lost[each.name] = None
        else:
            found[row] = each
    return found, list(lost)
