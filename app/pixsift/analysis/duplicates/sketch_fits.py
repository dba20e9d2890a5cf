"""Judging pairs on their sketches, against how well each picture's other neighbours fit it."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates.alignment import Fit, fit_sketches
from pixsift.arrays import Array

Pair = tuple[int, int]

# Sketches further apart than the first are no copies, unless their outlines are the same. Those
# within the second may have only copies for neighbours.
_UNLIKE, _CLOSE = 0.17, 0.03
# A copy mismatches by less than this share of what a few next candidates of each picture do.
_SHARE_OF_RIVALS, _RIVALS = 0.2, 2
# Rivals this far off are unrelated pictures, and those after them would say the same.
_UNRELATED = 0.35
# Sketches know nothing of clipped highlights, so they pass on pairs up to this ratio.
_LENIENCE = 2

# What is kept of a pair for later stages. NaN stands for what was not worked out.
NOTE = np.dtype([("warp", np.float64, (3, 3)), ("mismatch", np.float64), ("rivals", np.float64)])


class SketchFits:
    """A fit takes as long as measuring an image does, so no pair is fitted twice."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._fits: dict[Pair, Fit] = {}
        self._rivals: dict[Pair, float] = {}

    def fit(self, first: int, second: int) -> Fit:
        pair = _ordered(first, second)
        if pair not in self._fits:
            self._fits[pair] = fit_sketches(*required(self._corpus, "sketch")[list(pair)])
        fit = self._fits[pair]
        return fit if first < second else Fit(np.linalg.inv(fit.warp), fit.mismatch)

    def ratio(self, first: int, second: int) -> float:
        """Up to 1, the pair is worth decoding."""
        mismatch = self._mismatch(first, second)
        if _CLOSE < mismatch < _UNLIKE:
            return max(mismatch / _UNLIKE, self.neighbour_ratio(first, second) / _LENIENCE)
        return mismatch / _UNLIKE

    def neighbour_ratio(self, first: int, second: int) -> float:
        """As in Lowe's ratio test: up to 1, the pair fits better than neighbours do by chance."""
        pair = _ordered(first, second)
        if pair not in self._rivals:
            self._rivals[pair] = self._neighbour_mismatch(pair)
        return self._mismatch(*pair) / (_SHARE_OF_RIVALS * self._rivals[pair] + 1e-4)

    def notes(self, pairs: Sequence[Sequence[int]]) -> Array:
        """A NOTE on each of these pairs, which have been fitted."""
        ordered = [_ordered(*pair) for pair in pairs]
        rows = [
            (self._fits[pair].warp, self._fits[pair].mismatch, self._rivals.get(pair, np.nan))
            for pair in ordered
        ]
        return np.array(rows, NOTE)

    def recall(self, pairs: Sequence[Sequence[int]], notes: Array) -> None:
        for at in np.flatnonzero(~np.isnan(notes["mismatch"])).tolist():
            pair, (warp, mismatch, rivals) = _ordered(*pairs[at]), notes[at].tolist()
            self._fits[pair] = Fit(warp, mismatch)
            if not np.isnan(rivals):
                self._rivals[pair] = rivals

    def _mismatch(self, first: int, second: int) -> float:
        return self.fit(*_ordered(first, second)).mismatch

    def _neighbour_mismatch(self, pair: Pair) -> float:
        found: list[float] = []
        for rivals in zip(*(self._next(row, pair) for row in pair), strict=False):
            found += map(self._mismatch, pair, rivals)
            if min(found) > _UNRELATED:
                break
        return median(found or [1])

    def _next(self, row: int, pair: Pair) -> list[int]:
        listed = required(self._corpus, "candidates")[row].tolist()
        others = [other for other in listed if other >= 0 and other not in pair]
        return others[1 : 1 + _RIVALS]  # the closest may be a third copy


def _ordered(first: int, second: int) -> Pair:
    return (first, second) if first < second else (second, first)
