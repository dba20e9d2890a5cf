"""The verdict on a pair of a corpus, from its pixels or from its sketches alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import cast

import numpy as np

from pixsift.analysis.corpus import Array, Corpus, required
from pixsift.analysis.duplicates import alignment, changes, doubts, stills
from pixsift.analysis.duplicates.comparison import compare, fitted
from pixsift.analysis.duplicates.motion import is_wobble, motion
from pixsift.analysis.duplicates.sketch_fits import Pair, SketchFits
from pixsift.picture import Pixels, shrunk

# Sketches further apart are not worth decoding, even where their outlines are the same.
_FAR = 0.26
# What was seen on sketches alone ranks below what just failed on pixels.
_UNSEEN = 1.5
# Two files of this strength as frames need no second opinion as copies.
_PLAINLY_STILL = 2 / 3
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
    """Keeps the fits that one pair shares with the next."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.sketches = SketchFits(corpus)

    def unseen(self, first: int, second: int, doubt: float) -> Verdict:
        """The verdict on a pair that is not decoded: below the default strength, and for review."""
        change = self._change(first, second, self.sketches.fit(first, second).warp)
        return Verdict(doubts.strength_of(_UNSEEN * doubt), change, differs=True, mismatch=1.0)

    def verdicts(self, pairs: Sequence[Sequence[int]]) -> list[Verdict]:
        """On pixels, wherever the sketches leave a chance. Each picture is decoded once."""
        found = {(first, second): self._on_sketches(first, second) for first, second in pairs}
        for pair, pixels in self._decoded([pair for pair in found if found[pair] is None]):
            found[pair] = self._on_pixels(*pair, *pixels)
        return [cast(Verdict, found[first, second]) for first, second in pairs]

    def _on_sketches(self, first: int, second: int) -> Verdict | None:
        fit = self.sketches.fit(first, second)
        if fit.mismatch > _FAR:
            return self.unseen(first, second, fit.mismatch / _FAR)
        filmed = stills.of_one_video(self._corpus, first, second)
        if filmed and is_wobble(fit.warp) and stills.surely_differ(self._corpus, first, second):
            return Verdict(strength=0, change=0, differs=True, mismatch=fit.mismatch)
        return None

    def _decoded(self, pairs: list[Pair]) -> Iterator[tuple[Pair, list[Pixels | None]]]:
        """A video's rows are in order of time, which saves seeking. Files come anchor by anchor."""
        uses = Counter(chain.from_iterable(pairs))
        rows = list(uses) if self._corpus.column("video") is None else sorted(uses)
        turns = {row: turn for turn, row in enumerate(rows)}
        held: dict[int, Pixels | None] = {}
        waiting = iter(rows)
        for pair in sorted(pairs, key=lambda pair: max(turns[row] for row in pair)):
            while not held.keys() >= set(pair):
                row = next(waiting)
                held[row] = self._decode(row)
            uses.subtract(pair)
            yield pair, [held[row] if uses[row] else held.pop(row) for row in pair]

    def _on_pixels(
        self, first: int, second: int, ours: Pixels | None, theirs: Pixels | None
    ) -> Verdict:
        """Between a video's frames, motion has the last word. Files may yet be copies."""
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        filmed = stills.of_one_video(self._corpus, first, second)
        frames = None
        if filmed or stills.of_one_camera(self._corpus, first, second):
            frames = self._as_frames(first, second, ours, theirs, filmed=filmed)
        if frames and (filmed or frames.strength >= _PLAINLY_STILL):
            return frames
        copies = self._as_copies(first, second, ours, theirs)
        if frames and not frames.differs and (copies.differs or copies.strength < frames.strength):
            return frames
        return copies

    def _as_frames(
        self, first: int, second: int, ours: Pixels, theirs: Pixels, *, filmed: bool
    ) -> Verdict | None:
        """None where the camera has moved."""
        if ours.shape != theirs.shape or stills.surely_differ(self._corpus, first, second):
            return None
        fit = fitted(ours, theirs, np.eye(3))
        if not is_wobble(fit.warp):
            return None
        moved = motion(ours, theirs, fit.warp, scale=max(ours.shape) / max(self._sides(first)))
        doubt = doubts.frame_doubt(moved, fit.mismatch, filmed=filmed)
        lights = required(self._corpus, "sketch")[[first, second]].mean(axis=(1, 2))
        change = changes.TONED * bool(np.ptp(lights) > _TONED)
        return Verdict(doubts.strength_of(doubt), change, doubt > 1, fit.mismatch)

    def _as_copies(self, first: int, second: int, ours: Pixels, theirs: Pixels) -> Verdict:
        seen = compare(ours, theirs, self.sketches.fit(first, second).warp, doubts.MISMATCH)
        doubt = doubts.greatest_doubt(seen, partial(self.sketches.against_rivals, first, second))
        change = self._change(first, second, seen.warp)
        change |= changes.TONED * (seen.shift > _TONED) | changes.RECOLOURED * (seen.colour is None)
        return Verdict(
            doubts.strength_of(doubt), change, doubts.needs_review(seen, doubt), seen.mismatch
        )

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
