"""The verdict on a pair of a corpus, from its pixels or from its sketches alone."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pixsift.analysis.corpus import Array, Corpus
from pixsift.analysis.duplicates import alignment, changes, doubts, stills
from pixsift.analysis.duplicates.columns import required
from pixsift.analysis.duplicates.comparison import compare, fitted
from pixsift.analysis.duplicates.motion import is_wobble, motion
from pixsift.analysis.duplicates.sketch_fits import SketchFits
from pixsift.picture import Pixels, shrunk

# Sketches further apart are not worth decoding, even where their outlines are the same.
_FAR = 0.26
# What was seen on sketches alone ranks below what just failed on pixels.
_UNSEEN = 1.5
# The doubt of frames whose sketches show a move: too great for any threshold.
_PLAINLY_MOVED = 9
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
        self.sketches = SketchFits(corpus)
        self._pixels = lru_cache(maxsize=2)(self._decode)

    def unseen(self, first: int, second: int, doubt: float) -> Verdict:
        """The verdict on a pair that is not decoded: below the default strength, and for review."""
        change = self._change(first, second, self.sketches.fit(first, second).warp)
        return Verdict(doubts.strength_of(_UNSEEN * doubt), change, differs=True, mismatch=1.0)

    def on_pixels(self, first: int, second: int) -> Verdict:
        if stills.of_one_video(self._corpus, first, second):
            return self._as_frames(first, second, filmed=True) or self._as_copies(first, second)
        if stills.of_one_camera(self._corpus, first, second):
            verdict = self._as_frames(first, second, filmed=False)
            if verdict and not verdict.differs:
                return verdict
        return self._as_copies(first, second)

    def _as_frames(self, first: int, second: int, *, filmed: bool) -> Verdict | None:
        """None where the camera has moved. Frames that plainly differ are not decoded."""
        if stills.surely_differ(self._corpus, first, second):
            fit = self.sketches.fit(first, second)
            moved = Verdict(doubts.strength_of(_PLAINLY_MOVED), 0, True, fit.mismatch)
            return moved if is_wobble(fit.warp) else None
        ours, theirs = self._pixels(first), self._pixels(second)
        if ours is None or theirs is None or ours.shape != theirs.shape:
            return None
        fit = fitted(ours, theirs, np.eye(3))
        if not is_wobble(fit.warp):
            return None
        scale = max(ours.shape) / max(self._sides(first))
        doubt = doubts.frame_doubt(
            motion(ours, theirs, fit.warp, scale), fit.mismatch, filmed=filmed
        )
        lights = required(self._corpus, "sketch")[[first, second]].mean(axis=(1, 2))
        change = changes.TONED * bool(np.ptp(lights) > _TONED)
        return Verdict(doubts.strength_of(doubt), change, doubt > 1, fit.mismatch)

    def _as_copies(self, first: int, second: int) -> Verdict:
        fit = self.sketches.fit(first, second)
        if fit.mismatch > _FAR:
            return self.unseen(first, second, fit.mismatch / _FAR)
        ours, theirs = self._pixels(first), self._pixels(second)
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        seen = compare(ours, theirs, fit.warp, hopeless=doubts.MISMATCH)
        doubt = doubts.greatest_doubt(seen, partial(self.sketches.against_rivals, first, second))
        change = self._change(first, second, seen.warp)
        change |= changes.TONED * (seen.shift > _TONED) | changes.RECOLOURED * (seen.colour is None)
        return Verdict(doubts.strength_of(doubt), change, doubts.needs_review(seen), seen.mismatch)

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
