"""How many boxes there are: by class, split, size and fault."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.boxes.faults import FAULTS, WRONG_UNITS
from pixsift.arrays import Array, Mask
from pixsift.review.box_decisions import MARKS, Boxes
from pixsift.review.box_filters import (
    CLASS_SCORE,
    SIZES,
    BoxFilter,
    box_matches,
    box_values,
    image_matches,
    size_classes,
)
from pixsift.review.distributions import BINS, Histogram, histogram_of
from pixsift.review.results import shown
from pixsift.review.snapshot import Snapshot
from pixsift.splits import SPLITS


@dataclass(frozen=True)
class BoxTally:
    """`faulty` boxes have a fault that is still open."""

    boxes: int
    faulty: int
    splits: dict[str, int]
    sizes: dict[str, int]


@dataclass(frozen=True)
class BoxCounts(BoxTally):
    """An empty image is annotated and has no box, or none that was not removed."""

    images_with_boxes: int
    empty_images: int
    unannotated_images: int
    faults: dict[str, int]
    decisions: dict[str, int]
    classes: dict[str, BoxTally]


def box_counts(snapshot: Snapshot, wanted: BoxFilter) -> BoxCounts:
    """Every class is listed, the commonest first."""
    boxes, results = snapshot.boxes, snapshot.results
    mask, images = box_matches(snapshot, wanted), image_matches(snapshot, wanted)
    shape = (len(results.classes), len(SPLITS), len(SIZES), 2)
    cells = boxes.label * len(SPLITS) + results.split.take(boxes.image_row)
    cells = (cells * len(SIZES) + size_classes(boxes)) * 2 + (boxes.faults > 0)
    table = np.bincount(cells[mask], minlength=np.prod(shape)).reshape(shape)
    table = np.concatenate([table.sum(axis=0, keepdims=True), table])
    used = [at for at, size in enumerate(results.split_sizes) if size and results.has_splits]
    splits = [SPLITS[at] or "none" for at in used]
    total, *tallies = (
        BoxTally(sum(sizes), faulty, _named(splits, in_splits), _named(SIZES, sizes))
        for faulty, in_splits, sizes in zip(
            table[..., 1].sum(axis=(1, 2)).tolist(),
            table.sum(axis=(2, 3))[:, used].tolist(),
            table.sum(axis=(1, 3)).tolist(),
            strict=True,
        )
    )
    classes = zip(map(shown, results.classes), tallies, strict=True)
    return BoxCounts(
        **vars(total),
        images_with_boxes=int(np.count_nonzero(boxes.images_of(mask) & ~boxes.empty_images)),
        empty_images=int(np.count_nonzero(images & boxes.empty_images)),
        unannotated_images=int(np.count_nonzero(images & ~results.annotated)),
        faults=count_faults(boxes, mask),
        decisions=count_decisions(boxes, mask),
        classes=dict(sorted(classes, key=lambda each: -each[1].boxes)),
    )


def count_faults(boxes: Boxes, mask: Mask) -> dict[str, int]:
    return _count_bits(boxes.faults, mask, {name: fault.bit for name, fault in FAULTS.items()})


def count_decisions(boxes: Boxes, mask: Mask) -> dict[str, int]:
    return _count_bits(boxes.marks, mask, {name: 1 << at for at, name in enumerate(MARKS)})


def box_histogram(boxes: Boxes, name: str, mask: Mask) -> Histogram:
    """Sizes span powers of ten, so a box that has none, or one in the wrong units, is left out."""
    values, is_score = box_values(boxes, name), name == CLASS_SCORE
    mask = mask & (boxes.extended(boxes.scanned.faults, 0) & WRONG_UNITS == 0)
    values = np.sort(values[mask & (values >= 0 if is_score else values > 0)])
    return histogram_of(values, BINS, is_score, logarithmic_from=1)


def _count_bits(column: Array, mask: Mask, bits: dict[str, int]) -> dict[str, int]:
    some = column[mask & (column > 0)]
    return {name: int(np.count_nonzero(some & bit)) for name, bit in bits.items()}


def _named(names: tuple[str, ...] | list[str], counts: list[int]) -> dict[str, int]:
    return dict(zip(names, counts, strict=True))
