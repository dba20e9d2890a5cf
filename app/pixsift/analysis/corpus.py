"""The contract between whole-set analysis and the jobs that run it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from pixsift.arrays import Array
from pixsift.picture import WORKING_SIDE, Picture

# Fewer rows than this are not worth a job of their own.
FEWEST_ROWS = 250


@dataclass(frozen=True)
class CorpusOptions:
    """What a person can choose about the whole-set analysis."""

    classes: int | None = None
    linkage: str | None = None
    hamming: int = 10


class HasColumns(Protocol):
    def column(self, name: str) -> Array | None:
        """A measurement of every row, or an earlier stage's output. None if it was not made."""


class Corpus(HasColumns, Protocol):
    """A dataset's distinct readable pictures, one row each, ordered by content hash.

    That order depends on the files alone, so results cannot depend on batches or workers, and
    any number of identical files is one row.
    """

    @property
    def size(self) -> int: ...

    @property
    def options(self) -> CorpusOptions: ...

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        """Decode the row's file again. None if it has changed or gone since it was measured."""


@dataclass(frozen=True)
class Stage:
    """One stage of a whole-set step, cut into parts that any worker can run in any order.

    The parts' arrays are joined along their first axis, in the parts' order, and become columns
    of the corpus for every later stage. A stage with no parts is skipped.
    """

    name: str
    parts: Callable[[Corpus], int]
    run: Callable[[Corpus, int], Mapping[str, Array]]


def required(corpus: HasColumns, name: str) -> Array:
    column = corpus.column(name)
    if column is None:
        raise LookupError(f"The stage that makes the column {name} has not run.")
    return column


def row_parts(size: int, most: int) -> int:
    """Of at most `most` rows each: an even number of them, so that two workers finish together."""
    return 2 * math.ceil(size / (2 * most)) if size >= 2 * FEWEST_ROWS else 1


def rows_of(size: int, most: int, part: int) -> slice:
    parts = row_parts(size, most)
    return slice(size * part // parts, size * (part + 1) // parts)
