"""Judging pairs on their sketches, against how well each picture's other neighbours fit it."""

from statistics import median

import numpy as np

from pixsift.analysis.corpus import Corpus, PairCache, required
from pixsift.analysis.duplicates.alignment import Fit, fit_sketches
from pixsift.analysis.duplicates.comparison import TELLING_SIDE
from pixsift.analysis.duplicates.motion import in_one_video, sketch_gaps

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
# A picture is in a crowd, such as a fixed camera's frames, if all its candidates' outlines are
# this close.
_CROWD = 0.12
# Saving a picture again leaves smaller gaps than this between the sketches, in gray levels.
_SAVED_AGAIN = 6
# A marked copy in a crowd has less than this share of the gaps to the candidate at that rank.
_SHARE_OF_CROWD, _CROWD_RANK = 0.5, 3
# A cropped or tilted copy in a crowd mismatches by less. Frames of a moving camera soon do by more.
_MOVED_IN_CROWD = 0.05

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

    def crowd_ratio(self, first: int, second: int) -> float:
        """Over 1, the two differ as the crowd around them does, in place or after a move: they are
        two shots of one scene. So a crowd is not decoded, however large it is. 0 outside a crowd.
        """
        pair, corpus = np.array([first, second]), self._corpus
        sides = np.array([required(corpus, side)[pair] for side in ("width", "height")])
        is_crowd = required(corpus, "candidate_distance")[pair].max() < _CROWD
        if not is_crowd or np.ptp(sides, axis=1).any() or sides.max() < TELLING_SIDE:
            return 0
        if in_one_video(corpus, pair[:, None])[0]:
            return 0  # Frames have a rule of their own, which allows for light and wobble.
        others = required(corpus, "candidates")[pair]
        ends = np.stack([pair.repeat(others.shape[1]), others.ravel()])
        gaps = sketch_gaps(required(corpus, "sketch"), np.column_stack([ends, pair]))
        usual = np.sort(gaps[:-1].reshape(2, -1))[:, _CROWD_RANK].min()
        ratio = float(gaps[-1] / max(_SAVED_AGAIN, _SHARE_OF_CROWD * usual))
        # A crowd of mere copies says nothing of how far shots differ.
        if ratio <= 1 or usual <= _SAVED_AGAIN:
            return 0
        if np.array_equal((fit := self.fit(first, second)).warp, np.eye(3)):
            return ratio
        return fit.mismatch / _MOVED_IN_CROWD if fit.mismatch > _MOVED_IN_CROWD else 0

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
