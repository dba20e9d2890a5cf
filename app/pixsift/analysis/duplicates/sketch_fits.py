"""Judging pairs on their sketches, against how well each picture's other neighbours fit it."""

from statistics import median

import numpy as np

from pixsift.analysis.corpus import Corpus, PairCache, required
from pixsift.analysis.duplicates.alignment import Fit, fit_sketches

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

_FIT = np.dtype([("warp", np.float64, (3, 3)), ("mismatch", np.float64)])


class SketchFits:
    """A fit takes as long as measuring an image does, so no pair is fitted twice."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.cache = PairCache(corpus, "fits", _FIT)

    def fit(self, first: int, second: int) -> Fit:
        pair = _ordered(first, second)
        if (known := self.cache.get(*pair)) is None:
            fit = fit_sketches(*required(self._corpus, "sketch")[list(pair)])
            self.cache.put(*pair, (fit.warp, fit.mismatch))
        else:
            fit = Fit(np.array(known["warp"]), float(known["mismatch"]))
        return fit if first < second else Fit(np.linalg.inv(fit.warp), fit.mismatch)

    def ratio(self, first: int, second: int) -> float:
        """Up to 1, the pair is worth decoding."""
        mismatch = self._mismatch(first, second)
        if _CLOSE < mismatch < _UNLIKE:
            return max(mismatch / _UNLIKE, self.neighbour_ratio(first, second) / _LENIENCE)
        return mismatch / _UNLIKE

    def neighbour_ratio(self, first: int, second: int) -> float:
        """As in Lowe's ratio test: up to 1, the pair fits better than neighbours do by chance."""
        usual = self._neighbour_mismatch(_ordered(first, second))
        return self._mismatch(first, second) / (_SHARE_OF_RIVALS * usual + 1e-4)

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
