"""Whether a pair is a copy: first on sketches, against its neighbours, then on decoded pixels.

Each test gives a doubt: what it measured over its limit. A pair's strength is 1 / (1 + its
greatest doubt), so a pair that just passes every test has the default strength of one half.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pixsift.analysis.corpus import Corpus
from pixsift.analysis.duplicates import alignment, comparison
from pixsift.analysis.duplicates.columns import required
from pixsift.analysis.duplicates.comparison import Comparison
from pixsift.picture import Pixels, shrunk

# The limits lie between the copies and the look-alikes of the benchmark's sets.
_SKETCH_MISMATCH, _MISMATCH = 0.2, 0.11
# A copy mismatches by less than this share of what the pair's other neighbours do.
_SHARE_OF_RIVALS, _RIVALS = 0.25, 2
# Shading that agrees to this share of the contrast, plus rounding, makes neighbours irrelevant.
_RESIDUE, _ROUNDING = 0.02, 0.15
# Sketches this close may have only copies for neighbours, so the pixels must decide.
_CLOSE = 0.03
_COLOUR, _MUTUAL, _MARKED = 0.35, 0.25, 0.25
# Plain pictures must also agree in tone: gray levels, plus a multiple of their contrast.
_PLAIN_TONE, _TONE_PER_CONTRAST = 6, 10
# Past the first a pan shows something new, and past the second it is another picture.
_NOTICEABLE_PAN, _PAN = 0.025, 0.1
# What was seen on sketches alone ranks below what just failed on pixels.
_UNSEEN = 1.5
# A mark of 10 px keeps at least 2 px at the size where pictures are compared.
_DETAIL_SIDE, _MOST_SHRINKING = 960, 5


@dataclass(frozen=True)
class Verdict:
    """`mismatch` is how far the detail differs, whatever the other tests say."""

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

    def on_sketches(self, first: int, second: int) -> tuple[Verdict, bool]:
        """A verdict below the default strength, and whether the pixels might give a better one."""
        fit = self._fit(first, second)
        doubt = fit.mismatch / _SKETCH_MISMATCH
        if _CLOSE < fit.mismatch < 2 * _SKETCH_MISMATCH:
            doubt = max(doubt, self._against_rivals(first, second))
        change = comparison.geometry_change(fit.warp, self._area_ratio(first, second))
        return Verdict(1 / (1 + _UNSEEN * max(doubt, 1)), change, True, 1.0), doubt <= 1

    def on_pixels(self, first: int, second: int) -> Verdict:
        verdict, hopeful = self.on_sketches(first, second)
        if not hopeful:
            return verdict
        ours, theirs = self._pixels(first), self._pixels(second)
        if ours is None or theirs is None:
            return verdict
        seen = comparison.compare(ours, theirs, self._fit(first, second).warp)
        found = seen.differences
        change = comparison.geometry_change(seen.warp, self._area_ratio(first, second))
        return Verdict(
            strength=1 / (1 + self._doubt(first, second, seen)),
            change=change | comparison.tone_change(found),
            differs=found.marked > 0 or found.lost_colour or seen.pan > _NOTICEABLE_PAN,
            mismatch=seen.mismatch,
        )

    def _doubt(self, first: int, second: int, seen: Comparison) -> float:
        found = seen.differences
        doubt = max(
            seen.mismatch / _MISMATCH,
            seen.pan / _PAN,
            found.colour / _COLOUR,
            found.mutual / _MUTUAL,
            found.marked / _MARKED,
            found.tone / (_PLAIN_TONE + _TONE_PER_CONTRAST * found.contrast),
        )
        shading = found.residue / (_RESIDUE * found.contrast + _ROUNDING)
        if shading <= max(doubt, _NEGLIGIBLE):
            return max(doubt, shading)
        return max(doubt, min(shading, self._against_rivals(first, second)))

    def _against_rivals(self, first: int, second: int) -> float:
        """The pair's mismatch against that of each picture's next closest candidates."""
        rivals = [
            self._fit(row, other).mismatch
            for row in (first, second)
            for other in self._others(row, (first, second))
        ]
        usual = float(np.median(rivals)) if rivals else 1.0
        return self._fit(first, second).mismatch / (_SHARE_OF_RIVALS * usual + 1e-4)

    def _others(self, row: int, pair: tuple[int, int]) -> list[int]:
        listed = required(self._corpus, "candidates")[row].tolist()
        others = [other for other in listed if other >= 0 and other not in pair]
        return others[_SKIP : _SKIP + _RIVALS]

    def _fit_sketches(self, first: int, second: int) -> alignment.Fit:
        sketches = required(self._corpus, "sketch")
        return alignment.fit_sketches(sketches[first], sketches[second])

    def _sides(self, row: int) -> tuple[int, int]:
        return int(required(self._corpus, "width")[row]), int(required(self._corpus, "height")[row])

    def _area_ratio(self, first: int, second: int) -> float:
        return float(np.prod(self._sides(second)) / np.prod(self._sides(first)))

    def _decode(self, row: int) -> Pixels | None:
        side = max(_DETAIL_SIDE, max(self._sides(row)) // _MOST_SHRINKING)
        picture = self._corpus.picture(row, side)
        return None if picture is None else shrunk(picture.decoded, side)


_SKIP = 1
_NEGLIGIBLE = 0.5
