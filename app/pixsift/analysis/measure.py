"""Run the tables of metrics and checks: on pixels a batch at a time, then on the whole set."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.checks import CHECKS, Check
from pixsift.analysis.content import strongest_edge
from pixsift.analysis.framing import clear_of_frame, find_boxes
from pixsift.analysis.metrics import METRICS, Metric
from pixsift.analysis.speckle import despeckled
from pixsift.analysis.stack import Columns, Stack
from pixsift.arrays import Array
from pixsift.picture import Picture

# Raise this when a stored number would change: the next scan then measures again.
VERSION = "8"

# Pixels measured at once: enough to hide NumPy's cost per call, few enough to stay in cache.
STACK_PIXELS = 2**19

# glibc keeps freed memory only up to twice the largest block that it has seen freed. Asking the
# kernel for each array anew made measuring four times slower, so one large block is freed first.
HEAP_BYTES = 2**24

_ENTRIES: tuple[Metric | Check, ...] = (*METRICS.values(), *CHECKS.values())
_FROM_PIXELS = {entry.name: entry.from_pixels for entry in _ENTRIES if entry.from_pixels}
_FROM_PIXELS["strongest_edge"] = strongest_edge
MEASUREMENTS = (*_FROM_PIXELS, "is_trimmed")

# Measured in place of no pictures, so that empty columns have the right shapes too.
_ONE_PIXEL = Picture(np.zeros((1, 1, 3), np.uint8), 1, 1)


def measure(pictures: Sequence[Picture], boxes: Array | None = None) -> dict[str, Array]:
    """A value or a short row per picture for each of MEASUREMENTS, whatever its neighbours.

    What is measured is the picture within its `box`, without any speckle. Where that
    took something away, it `is_trimmed`.
    """
    if not pictures:
        return {name: column[:0] for name, column in measure([_ONE_PIXEL]).items()}
    np.empty(HEAP_BYTES, np.uint8)
    boxes = find_boxes(pictures) if boxes is None else boxes
    framed = zip(pictures, boxes.tolist(), strict=True)
    bare = [despeckled(each.within(clear_of_frame(box, each))) for each, box in framed]
    columns = {"box": boxes, "is_trimmed": np.array(list(map(operator.is_not, bare, pictures)))}
    for rows in _same_sized(bare):
        stack = Stack([bare[row] for row in rows])
        for name, function in _FROM_PIXELS.items():
            values = function(stack)
            if name not in columns:
                columns[name] = np.empty((len(pictures), *values.shape[1:]), np.float32)
            columns[name][rows] = values
    return columns


def score(measured: Columns) -> dict[str, NDArray[np.float32]]:
    """Every metric and check that has a function, from MEASUREMENTS, `width` and `height`."""
    columns = {}
    for entry in _ENTRIES:
        if entry.from_columns:
            columns[entry.name] = entry.from_columns(measured).astype(np.float32)
        elif entry.from_pixels:
            columns[entry.name] = np.asarray(measured[entry.name], np.float32)
    return columns


def _same_sized(pictures: Sequence[Picture]) -> Iterator[list[int]]:
    by_size = defaultdict(list)
    for row, picture in enumerate(pictures):
        by_size[*picture.decoded.shape[:2], picture.width, picture.height].append(row)
    for (height, width, *_), rows in by_size.items():
        step = max(1, STACK_PIXELS // (height * width))
        for start in range(0, len(rows), step):
            yield rows[start : start + step]
