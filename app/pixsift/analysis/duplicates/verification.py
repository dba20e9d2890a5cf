"""Judging pairs of a corpus: first on sketches, against their neighbours, then on pixels."""

from dataclasses import dataclass
from functools import lru_cache, partial
from statistics import median

import numpy as np

from pixsift.analysis.corpus import Array, Corpus
from pixsift.analysis.duplicates import alignment, changes, doubts
from pixsift.analysis.duplicates.columns import required
from pixsift.analysis.duplicates.comparison import compare
from pixsift.picture import Pixels, shrunk

# Sketches further apart are no copies. Closer ones may have only copies for neighbours.
_FAR, _CLOSE = 0.26, 0.03
# A copy mismatches by less than this share of what a few next candidates of each picture do.
_SHARE_OF_RIVALS, _RIVALS = 0.2, 2
# Sketches know nothing of clipped highlights, so they pass on pairs up to this doubt.
_LENIENCE = 2
# What was seen on sketches alone ranks below what just failed on pixels.
_UNSEEN = 1.5
# A mark of 10 px keeps at least 2 px at the size where pictures are compared.
_DETAIL_SIDE, _MOST_SHRINKING = 960, 5
# Changes of less than this go unnamed: a share of a side, radians, a share again, gray levels.
_CROPPED, _TILTED, _RESIZED, _TONED = 0.025, 0.008, 0.02, 4.0


@dataclass(frozen=True)
class Verdict:
    """`mismatch` is how far the detail differs on pixels, whatever the other tests say."""

    strength: float
    change: int
    differs: bool
    mismatch: float


class Verifier:
    """Keeps the fits and the decoded anchor that one pair shares with the next."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._fit = lru_cache(maxsize=4096)(self._fit_sketches)
        self._pixels = lru_cache(maxsize=2)(self._decode)

    def on_sketches(self, first: int, second: int) -> float:
        """The doubt that the pair is worth decoding. Up to 1, it is."""
        mismatch = self._fit(first, second).mismatch
        if _CLOSE < mismatch < _FAR:
            return max(mismatch / _FAR, self._against_rivals(first, second) / _LENIENCE)
        return mismatch / _FAR

    def unseen(self, first: int, second: int, doubt: float) -> Verdict:
        """The verdict on a pair that is not decoded: below the default strength, and for review."""
        change = self._change(first, second, self._fit(first, second).warp)
        return Verdict(doubts.strength_of(_UNSEEN * doubt), change, differs=True, mismatch=1.0)

    def on_pixels(self, first: int, second: int) -> Verdict:
        fit = self._fit(first, second)
        if fit.mismatch > _FAR:
            return self.unseen(first, second, fit.mismatch / _FAR)
        ours, theirs = self._pixels(first), self._pixels(second)
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        seen = compare(ours, theirs, fit.warp, hopeless=doubts.MISMATCH)
        doubt = doubts.greatest_doubt(seen, partial(self._against_rivals, first, second))
        change = self._change(first, second, seen.warp)
        change |= changes.TONED * (seen.shift > _TONED) | changes.RECOLOURED * (seen.colour is None)
        return Verdict(doubts.strength_of(doubt), change, doubts.needs_review(seen), seen.mismatch)

    def _against_rivals(self, first: int, second: int) -> float:
        pair = (first, second)
        rivals = [
            self._fit(row, other).mismatch for row in pair for other in self._rivals(row, pair)
        ]
        return self._fit(first, second).mismatch / (_SHARE_OF_RIVALS * median(rivals or [1]) + 1e-4)

    def _rivals(self, row: int, pair: tuple[int, int]) -> list[int]:
        listed = required(self._corpus, "candidates")[row].tolist()
        others = [other for other in listed if other >= 0 and other not in pair]
        return others[1 : 1 + _RIVALS]  # the closest may be a third copy

    def _fit_sketches(self, first: int, second: int) -> alignment.Fit:
        sketches = required(self._corpus, "sketch")
        return alignment.fit_sketches(sketches[first], sketches[second])

    def _sides(self, row: int) -> tuple[int, int]:
        return int(required(self._corpus, "width")[row]), int(required(self._corpus, "height")[row])

    def _decode(self, row: int) -> Pixels | None:
        side = max(_DETAIL_SIDE, max(self._sides(row)) // _MOST_SHRINKING)
        picture = self._corpus.picture(row, side)
        return None if picture is None else shrunk(picture.decoded, side)

    def _change(self, first: int, second: int, warp: Array) -> int:
        rest = alignment.beyond_orientation(warp)
        cropped = (np.abs(np.diag(rest)[:2] - 1) + np.abs(rest[:2, 2])).max() > 2 * _CROPPED
        tilted = np.sqrt(abs(rest[0, 1] * rest[1, 0])) > _TILTED
        areas = np.prod(self._sides(second)) / np.prod(self._sides(first))
        resized = abs(np.log(abs(np.linalg.det(warp)) * areas)) > 2 * _RESIZED * (1 + cropped)
        flags = changes.CROPPED * cropped | changes.TILTED * tilted | changes.RESIZED * resized
        return alignment.nearest_orientation(warp) | int(flags)
