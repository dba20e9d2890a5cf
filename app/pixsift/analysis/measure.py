"""Run the tables of metrics and checks: on pixels a batch at a time, then on the whole set."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.checks import CHECKS, Check
from pixsift.analysis.metrics import METRICS, Metric
from pixsift.analysis.stack import Columns, Stack
from pixsift.picture import Picture

# Raise this when a stored number would change: the next scan then measures again.
VERSION = "0"

# Pixels measured at once: enough to hide NumPy's cost per call, few enough to stay in cache.
STACK_PIXELS = 2**17

_ENTRIES: tuple[Metric | Check, ...] = (*METRICS.values(), *CHECKS.values())
_FROM_PIXELS = {entry.name: entry.from_pixels for entry in _ENTRIES if entry.from_pixels}
MEASUREMENTS = tuple(_FROM_PIXELS)


def measure(pictures: Sequence[Picture]) -> dict[str, NDArray[np.float32]]:
    """One value per picture for each of MEASUREMENTS. No picture affects another's values."""
    columns = {name: np.empty(len(pictures), np.float32) for name in MEASUREMENTS}
    for rows in _same_shaped(pictures):
        stack = Stack([pictures[row] for row in rows])
        for name, function in _FROM_PIXELS.items():
            columns[name][rows] = function(stack)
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


def _same_shaped(pictures: Sequence[Picture]) -> Iterator[list[int]]:
    by_shape = defaultdict(list)
    for row, picture in enumerate(pictures):
        by_shape[picture.decoded.shape[:2]].append(row)
    for (height, width), rows in by_shape.items():
        step = max(1, STACK_PIXELS // (height * width))
        for start in range(0, len(rows), step):
            yield rows[start : start + step]
