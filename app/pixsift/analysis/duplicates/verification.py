"""The verdict on a pair of a corpus, from its pixels or from its sketches alone."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, compress
from typing import NamedTuple, cast

import numpy as np

from pixsift.analysis.corpus import Corpus, PairCache, required
from pixsift.analysis.duplicates import alignment, changes, motion, rule
from pixsift.analysis.duplicates.comparison import (
    Comparison,
    FramedPicture,
    compare,
    fitted,
    side_for_detail,
)
from pixsift.analysis.duplicates.lineage import Lineage, lineage
from pixsift.analysis.duplicates.resolution import SAME_SIZE
from pixsift.analysis.duplicates.sketch_fits import Pair, SketchFits
from pixsift.analysis.duplicates.whole_files import are_twins
from pixsift.analysis.framing import find_box
from pixsift.arrays import Array
from pixsift.picture import WHOLE, WORKING_SIDE, Box

# Sketches further apart are not worth decoding, even where their outlines are the same.
_FAR = 0.26
# What was seen on sketches alone ranks below what just failed on pixels.
_UNSEEN = 1.5
# Larger pictures are first compared at the working size. Of 1,560 real and planted copies, 10
# reached this ratio there, and 69% of the pairs that were none.
_GLANCED_FROM, _PLAINLY_NO_COPY = 300, 2
# Changes of less than this go unnamed: a share of a side, radians, gray levels.
_CROPPED, _TILTED, _TONED = 0.025, 0.008, 4


class Verdict(NamedTuple):
    """`warp` holds the first two rows of the one between the whole files.

    `merit` and `plain` are the pair's Lineage.
    """

    strength: float
    change: int
    differs: bool
    warp: Array = np.eye(3)[:2]
    merit: int = 0
    plain: bool = False


VERDICT = np.dtype(list(zip(Verdict._fields, ("f4", "u1", "?", "(2,3)f4", "i1", "?"), strict=True)))
# Where the strength depends on the neighbours: the ratio, and its bounds. Otherwise these are NaN.
_COMPARISON = np.dtype([*VERDICT.descr, ("ratios", np.float64, 3)])


class Verifier:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.sketches = SketchFits(corpus)
        self.cache = PairCache(corpus, "comparisons", _COMPARISON)
        self._decoded_again = lru_cache(2)(corpus.picture)
        self._ratios: dict[Pair, tuple[float, float, float]] = {}
        self._undecoded: set[int] = set()

    def unseen(self, first: int, second: int, ratio: float) -> Verdict:
        """The verdict on a pair that is not decoded: below the default strength, and for review."""
        warp = self.sketches.fit(first, second).warp
        strength, change = rule.strength_of(_UNSEEN * ratio), self._move(first, second, warp)
        whole = alignment.between_files(self._box(first), self._box(second), warp)
        return Verdict(strength, change, differs=True, warp=whole[:2])

    def verdicts(self, pairs: Sequence[Sequence[int]]) -> list[Verdict]:
        """On the sketches, at the working size, and in detail: as far as each leaves a chance."""
        found = {(first, second): self._recalled(first, second) for first, second in pairs}
        new = [pair for pair in found if found[pair] is None]
        ends = np.array(new, np.intp).reshape(-1, 2).T
        in_video = motion.in_one_video(self._corpus, ends)
        filmed = dict(zip(new, in_video.tolist(), strict=True))
        is_whole = ~in_video & ~required(self._corpus, "partial")[ends].any(axis=0)
        twins = list(compress(new, is_whole & are_twins(self._corpus, ends)))
        for pair, pictures in self._decoded(twins):
            found[pair] = self._as_twins(*pair, *pictures)
        found |= {pair: found[pair] or self._on_sketches(*pair, filmed[pair]) for pair in new}
        large = [
            pair
            for pair in new
            if not (found[pair] or filmed[pair])
            and min(max(self._sides(row)) for row in pair) > _GLANCED_FROM
        ]
        for pair, pictures in self._decoded(large, WORKING_SIDE):
            found[pair] = self._at_working_size(*pair, *pictures)
        for pair, pictures in self._decoded([pair for pair in new if found[pair] is None]):
            found[pair] = self._on_pixels(*pair, filmed[pair], *pictures)
        verdicts = cast(dict[Pair, Verdict], found)
        for pair in filter(self._undecoded.isdisjoint, new):
            self.cache.put(*pair, (*verdicts[pair], self._ratios.get(pair, np.nan)))
        return [verdicts[first, second] for first, second in pairs]

    def in_crowd(self, first: int, second: int) -> Verdict | None:
        """The verdict on two shots of one scene. It depends on their neighbours, so is not kept."""
        ratio = self.sketches.crowd_ratio(first, second)
        return self.unseen(first, second, ratio**0.5) if ratio else None

    def _recalled(self, first: int, second: int) -> Verdict | None:
        if (known := self.cache.get(first, second)) is None:
            return None
        verdict, (then, low, high) = (
            Verdict(*known.item()[: len(Verdict._fields)]),
            known["ratios"].tolist(),
        )
        if math.isnan(then):
            return verdict
        now = self._ratio(first, second, low, high)
        return verdict._replace(strength=rule.strength_of(now)) if (now > 1) == (then > 1) else None

    def _ratio(self, first: int, second: int, low: float, high: float) -> float:
        if low == high:
            return low
        ratio = min(max(self.sketches.neighbour_ratio(first, second), low), high)
        self._ratios[first, second] = ratio, low, high
        return ratio

    def _on_sketches(self, first: int, second: int, filmed: bool) -> Verdict | None:
        fit = self.sketches.fit(first, second)
        if fit.mismatch > _FAR:
            return self.unseen(first, second, fit.mismatch / _FAR)
        moved = filmed and alignment.is_still(fit.warp)
        moved = moved and motion.surely_differ(self._corpus, first, second)
        # What a file holds beyond its picture was not compared.
        if moved or required(self._corpus, "partial")[[first, second]].any():
            return Verdict(strength=0, change=0, differs=True)
        return None

    def _decoded(
        self, pairs: list[Pair], side: int | None = None
    ) -> Iterator[tuple[Pair, list[FramedPicture | None]]]:
        """A video's rows are in order of time, which saves seeking. Files come anchor by anchor."""
        uses = Counter(chain.from_iterable(pairs))
        rows = list(uses) if self._corpus.column("video") is None else sorted(uses)
        turns = {row: turn for turn, row in enumerate(rows)}
        held: dict[int, FramedPicture | None] = {}
        waiting = iter(rows)
        for pair in sorted(pairs, key=lambda pair: max(turns[row] for row in pair)):
            while not held.keys() >= set(pair):
                row = next(waiting)
                held[row] = self._decode(row, side or side_for_detail(max(self._sides(row))))
            uses.subtract(pair)
            yield pair, [held[row] if uses[row] else held.pop(row) for row in pair]

    def _at_working_size(
        self, first: int, second: int, ours: FramedPicture | None, theirs: FramedPicture | None
    ) -> Verdict | None:
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        warp, cut = self.sketches.fit(first, second).warp, ours.box != theirs.box
        seen = compare(ours.inner.working, theirs.inner.working, warp, hopeless=0, cut=cut)
        if (ratio := rule.ratio_bounds(seen)[0]) < _PLAINLY_NO_COPY:
            return None
        change = self._change(first, second, seen)
        whole = alignment.between_files(ours.box, theirs.box, seen.warp)
        return Verdict(rule.strength_of(ratio), change, differs=True, warp=whole[:2])

    def _on_pixels(
        self,
        first: int,
        second: int,
        filmed: bool,
        ours: FramedPicture | None,
        theirs: FramedPicture | None,
    ) -> Verdict:
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        frames = filmed and self._as_frames(first, second, ours, theirs)
        return frames or self._as_copies(first, second, ours, theirs)

    def _as_frames(self, first: int, second: int, *frames: FramedPicture) -> Verdict | None:
        """None where the camera has moved."""
        ours, theirs = (frame.with_frame().pixels for frame in frames)
        fit = fitted(ours, theirs, np.eye(3))
        if ours.shape != theirs.shape or not motion.is_wobble(fit.warp):
            return None
        ratio, relit = motion.between(
            ours, theirs, fit.warp, max(ours.shape) / max(self._sides(first))
        )
        lights = required(self._corpus, "sketch")[[first, second]].mean(axis=(1, 2))
        change = changes.TONED * bool(np.ptp(lights) > _TONED)
        strength, differs = rule.strength_of(ratio), ratio > 1 or relit
        return Verdict(strength, change, differs, plain=True)

    def _as_twins(
        self, first: int, second: int, ours: FramedPicture | None, theirs: FramedPicture | None
    ) -> Verdict | None:
        """None unless the whole files are copies as they lie. Their boxes then get their turn."""
        if ours is None or theirs is None:
            return self.unseen(first, second, 1)
        ours, theirs = ours.with_frame(), theirs.with_frame()
        seen = compare(ours.pixels, theirs.pixels, np.eye(3), rule.MISMATCH, cut=False)
        # The sketches are of the boxes, so no neighbour can speak for the pair.
        if not seen.is_in_place or (ratio := rule.ratio_bounds(seen)[1]) > 1:
            return None
        change = self._change(first, second, seen, whole=True)
        found = self._lineage(first, second, ours, theirs, seen)
        return Verdict(rule.strength_of(ratio), change, rule.differs(seen), seen.warp[:2], *found)

    def _as_copies(
        self, first: int, second: int, ours: FramedPicture, theirs: FramedPicture
    ) -> Verdict:
        compared = partial(compare, hopeless=rule.MISMATCH, cut=ours.box != theirs.box)
        seen = compared(ours.pixels, theirs.pixels, self.sketches.fit(first, second).warp)
        ratio = self._ratio(first, second, *rule.ratio_bounds(seen))
        change = self._change(first, second, seen)
        differs = rule.differs(seen)
        whole = alignment.between_files(ours.box, theirs.box, seen.warp)
        if ratio > 1:
            return Verdict(rule.strength_of(ratio), change, differs, whole[:2])
        if (ours.box, theirs.box) != (WHOLE, WHOLE):
            if np.abs(alignment.beyond_orientation(whole) - np.eye(3)).max() < _CROPPED:
                # They share their frame, which is then part of the picture.
                ours, theirs = ours.with_frame(), theirs.with_frame()
                seen = compared(ours.pixels, theirs.pixels, whole)
                differs |= seen.local.share > 0
            else:
                differs |= ours.has_writing() or theirs.has_writing() or rule.is_drawn(seen)
        found = self._lineage(first, second, ours, theirs, seen)
        return Verdict(rule.strength_of(ratio), change, differs, whole[:2], *found)

    def _lineage(
        self, first: int, second: int, ours: FramedPicture, theirs: FramedPicture, seen: Comparison
    ) -> Lineage:
        closer = self._in_detail(first, ours, theirs), self._in_detail(second, theirs, ours)
        return lineage(closer[0], closer[1], seen) if closer[0] and closer[1] else Lineage()

    def _sides(self, row: int) -> tuple[int, int]:
        return int(required(self._corpus, "width")[row]), int(required(self._corpus, "height")[row])

    def _box(self, row: int) -> Box:
        return cast(Box, tuple(required(self._corpus, "box")[row].tolist()))

    def _decode(self, row: int, side: int) -> FramedPicture | None:
        picture = self._corpus.picture(row, side)
        if picture is None:
            self._undecoded.add(row)
            return None
        # The stored box was found on fewer pixels, and may be a few of these off.
        box = self._box(row)
        if box != WHOLE and np.allclose(exact := find_box(picture), box, atol=_CROPPED):
            box = exact
        format, white = (required(self._corpus, name)[row] for name in ("format", "own_white"))
        return FramedPicture(picture, box, format.decode(), bool(white))

    def _in_detail(
        self, row: int, own: FramedPicture, other: FramedPicture
    ) -> FramedPicture | None:
        """On its own pixels, or on no fewer than twice the other's."""
        sides = max(self._sides(row)), 2 * max(other.picture.width, other.picture.height)
        if max(own.picture.decoded.shape[:2]) >= min(sides):
            return own
        if picture := self._decoded_again(row, min(sides)):
            return replace(own, picture=picture)
        self._undecoded.add(row)
        return None

    def _change(self, first: int, second: int, seen: Comparison, *, whole: bool = False) -> int:
        toned = changes.TONED * (seen.shift > _TONED) | changes.RECOLOURED * (seen.colour is None)
        return toned | self._move(first, second, seen.warp, whole=whole)

    def _move(self, first: int, second: int, warp: Array, *, whole: bool = False) -> int:
        """The warp is between the boxes, or else between the `whole` files."""
        rest = alignment.beyond_orientation(warp)
        cropped = (np.abs(np.diag(rest)[:2] - 1) + np.abs(rest[:2, 2])).max() > 2 * _CROPPED
        tilted = np.sqrt(abs(rest[0, 1] * rest[1, 0])) > _TILTED
        own, other = (
            math.prod(self._sides(row)) * alignment.filled(WHOLE if whole else self._box(row))
            for row in (first, second)
        )
        scale = np.sqrt(abs(np.linalg.det(warp)) * other / own)
        resized = max(scale, 1 / scale) > SAME_SIZE ** (1 + cropped)
        flags = changes.CROPPED * cropped | changes.TILTED * tilted | changes.RESIZED * resized
        return alignment.nearest_orientation(warp) | int(flags)
