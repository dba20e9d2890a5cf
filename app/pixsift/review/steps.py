"""Actions on images as steps, and many small steps as a few large ones, so that replay is quick."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]

# Sorting this many images costs about as much as a step of their own.
SMALL = 100


class Step(NamedTuple):
    """One deed, a kind and a tag, done once to each of some images."""

    deed: tuple[str, str]
    image_ids: Ids
    related_ids: Ids
    revision: Ids | int
    seen_scan: Ids | int
    user_id: Ids | int


def merged(steps: Sequence[Step]) -> Iterator[Step]:
    """Fewer steps, in which each image still meets the same deeds in the same order."""
    for small, run in groupby(steps, lambda step: len(step.image_ids) <= SMALL):
        together = list(run)
        yield from _in_rounds(together) if small and len(together) > 1 else together


def _in_rounds(steps: Sequence[Step]) -> Iterator[Step]:
    """First the first deed of every image, then the second of those that have one, and so on."""
    # zip(*steps) would make an iterator for each step, and so set off the garbage collector.
    deeds, ids, related, revisions, scans, users = (
        list(map(attrgetter(name), steps)) for name in Step._fields
    )
    lengths = np.fromiter(map(len, ids), np.intp)
    numbers = {deed: number for number, deed in enumerate(dict.fromkeys(deeds))}
    step_of = np.repeat(np.arange(len(steps)), lengths)
    columns = [np.concatenate(ids), np.concatenate(related)]
    columns += [np.array(values)[step_of] for values in (revisions, scans, users)]
    number = np.fromiter(map(numbers.get, deeds), np.intp)[step_of]
    turn = _earlier_mentions(columns[0]) * len(numbers) + number
    order = np.argsort(turn)
    for part in np.split(order, np.flatnonzero(np.diff(turn[order])) + 1):
        yield Step(deeds[step_of[part[0]]], *(column[part] for column in columns))


def _earlier_mentions(ids: Ids) -> NDArray[np.intp]:
    order = np.argsort(ids, kind="stable")
    ordered, counts = ids[order], np.empty(len(ids), np.intp)
    counts[order] = np.arange(len(ids)) - np.searchsorted(ordered, ordered)
    return counts
