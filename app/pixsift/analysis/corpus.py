"""The contract between whole-set analysis and the jobs that run it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pixsift.arrays import Array, Columns
from pixsift.picture import WORKING_SIDE, Picture

# Fewer rows than this are not worth a job of their own.
FEWEST_ROWS = 250
# The field by which a PairCache finds its records.
_KEY = "pair_key"


@dataclass(frozen=True)
class CorpusOptions:
    """What a person can choose about the whole-set analysis."""

    classes: int | None = None
    linkage: str | None = None
    hamming: int = 10
    # A digest of the other dataset that the set is checked against.
    reference: str | None = None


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

    @property
    def reference(self) -> "Corpus | None":
        """The other dataset that this one is checked against, as its last scan left it."""

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        """Decode the row's file again. None if it has changed or gone since it was measured."""

    def previous(self, name: str) -> Array | None:
        """A column that a step kept from the last scan, if it is still of use.

        The column `previous_row` says which row each content had then, or -1.
        """


@dataclass(frozen=True)
class Stage:
    """One stage of a whole-set step, cut into parts that any worker can run in any order.

    The parts' arrays are joined along their first axis, in the parts' order, and become columns
    of the corpus for every later stage, which may add to them. A stage with no parts is skipped.
    """

    name: str
    parts: Callable[[Corpus], int]
    run: Callable[[Corpus, int], Mapping[str, Array]]


class PairCache:
    """Results that depend on two contents alone, so that none is worked out twice.

    It knows those of earlier stages and of the last scan. A part returns what it `used`, and only
    that is kept for the next scan, so the cache is never larger than one scan's work.
    """

    def __init__(self, corpus: Corpus, name: str, fields: np.dtype) -> None:
        self._name, self._dtype = name, np.dtype([*fields.descr, (_KEY, np.int64)])
        self._earlier, self._last = (
            _Records(np.empty(0, self._dtype) if records is None else records)
            for records in (corpus.column(name), corpus.previous(name))
        )
        self._previous_row = corpus.column("previous_row")
        self._used: dict[int, np.void] = {}
        self._used_together: list[Array] = []

    def get(self, first: int, second: int) -> np.void | None:
        key = int(first) << 32 | int(second)
        if (record := self._used.get(key)) is not None:
            return record
        if (record := self._earlier.find(key)) is None and self._previous_row is not None:
            # A new content's -1 makes a negative key, which no record has.
            rows = self._previous_row
            if (record := self._last.find(rows.item(first) << 32 | rows.item(second))) is not None:
                self._used[key] = record
        return record

    def put(self, first: int, second: int, values: Sequence[Any]) -> None:
        key = int(first) << 32 | int(second)
        self._used[key] = np.array([(*values, key)], self._dtype)[0]

    def many(self, ends: Array, field: str, work_out: Callable[[Array], Array]) -> Array:
        """The one field of (2, n) pairs, of which only the unknown ones are worked out."""
        records, ends = np.empty(ends.shape[1], self._dtype), ends.astype(np.int64)
        known = self._earlier.fill(records, keys := ends[0] << 32 | ends[1])
        if self._previous_row is not None:
            then = self._previous_row[ends].astype(np.int64)
            known |= self._last.fill(records, then[0] << 32 | then[1])
        records[field][~known], records[_KEY] = work_out(ends[:, ~known]), keys
        self._used_together.append(records)
        return np.array(records[field])

    def used(self) -> Columns:
        records = np.array(list(self._used.values()), self._dtype)
        records[_KEY] = list(self._used)
        return {self._name: np.concatenate([records, *self._used_together])}


class _Records:
    def __init__(self, records: Array) -> None:
        self._records, self._keys = records, np.ascontiguousarray(records[_KEY])

    def find(self, key: int) -> np.void | None:
        at = self._keys.searchsorted(key)
        return self._records[at] if at < len(self._keys) and self._keys[at] == key else None

    def fill(self, records: Array, keys: Array) -> Array:
        """Copies those that it has, and says which."""
        at = self._keys.searchsorted(keys)
        found = np.asarray(np.hstack([self._keys, 2**62])[at] == keys)
        records[found] = self._records[at[found]]
        return found


def joined(parts: Sequence[Array], allocate: Callable[..., Array] = np.empty) -> Array:
    """The parts' arrays as one column. A PairCache's are sorted, with each pair's latest record."""
    dtype = np.result_type(*{part.dtype for part in parts})
    if _KEY in (dtype.names or ()):
        records = np.concatenate(parts)[::-1]
        parts = [records[np.unique(records[_KEY], return_index=True)[1]]]
    return np.concatenate(parts, out=allocate((sum(map(len, parts)), *parts[0].shape[1:]), dtype))


def pair_keys(ends: Array) -> Array:
    """One number for each of (2, n) pairs of rows, whichever way it points."""
    return np.asarray(ends.min(axis=0).astype(np.int64) << 32 | ends.max(axis=0))


def required(corpus: HasColumns, name: str) -> Array:
    column = corpus.column(name)
    if column is None:
        raise LookupError(f"The stage that makes the column {name} has not run.")
    return column


def frame_parts(corpus: Corpus) -> int:
    """One part if any two rows are frames of one video, and else none."""
    follows = corpus.column("next_is_same_video")
    return int(follows is not None and follows.any())


def row_parts(size: int, most: int) -> int:
    """Of at most `most` rows each: an even number of them, so that two workers finish together."""
    return 2 * math.ceil(size / (2 * most)) if size >= 2 * FEWEST_ROWS else 1


def rows_of(size: int, most: int, part: int) -> slice:
    return share_of(size, row_parts(size, most), part)


def share_of(size: int, parts: int, part: int) -> slice:
    return slice(size * part // parts, size * (part + 1) // parts)
