"""Frames that were saved as files, and that belong in one split though no source group has both.

Source groups break where the camera moves fast, or where only water or road stays in view.
"""

import re
from collections.abc import Iterator

import numpy as np

from pixsift.arrays import Array
from pixsift.review.results import Mask, Results, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.split_links import Links, linked_groups
from pixsift.splits import NO_SPLIT

# Source groups and numbered files are runs of footage from this length.
RUN_LENGTH = 10
# Each frame stays with this many of its nearest: on 14 clips, that took test frames beside training
# from 19% to none. Ordinary pictures are not tied so, since test would be left with the odd ones.
TIED_NEIGHBOURS = 3
# With these shares of the images in runs, mutual neighbours are tied, and then all.
SOME_FOOTAGE, MOSTLY_FOOTAGE = 0.2, 0.5
# Where numbers order this share, the nearest would only tie the stretches together.
NEARLY_ALL = 0.9
# Only the two ends of a stretch lie beside another split, and shorter ones balance classes better.
LONGEST_STRETCH = 300
# A name's last number, before any hash that an export added.
NUMBERED = re.compile(r"(.*?)(\d{1,18})[^\d/]*(?:[0-9a-f]{32})?\.\w+")
SPLIT_FOLDER = re.compile(r"(?<![^/])(?:train|val|test)[^/]*/", re.IGNORECASE)
# Numbers follow footage if this share of them has the next or the last among its nearest, and
# that happens this many times as often as by chance. Clips scored over 0.75 and 10, and numbered
# photographs under 0.45 and 3.
IN_SEQUENCE, OVER_CHANCE = 0.5, 3
# Names are read only if this share of a sample lies within that many rows of one of its nearest.
IN_ORDER, SAMPLE, NEARBY_ROWS = 0.02, 5000, 20


def footage_links(snapshot: Snapshot, among: Mask, longest: int) -> Iterator[list[Links]]:
    """Ways to keep frames together, the safest first. A stretch has up to `longest` images."""
    results, sizes = snapshot.results, snapshot.sources.sizes
    if not results.has("nearest"):
        return
    rows, shots, frames = _frames_among(results, among)
    longest = min(longest, LONGEST_STRETCH)
    lengths = [longest, longest // 3] if longest // 3 >= RUN_LENGTH else [longest]
    stretches = [_stretches(rows, shots, frames, length) for length in lengths if len(rows)]
    in_runs = sizes[sizes >= RUN_LENGTH].sum() - np.count_nonzero(results.frame_ms >= 0)
    if len(rows) < NEARLY_ALL * np.count_nonzero(among) and in_runs >= SOME_FOOTAGE * results.size:
        most = TIED_NEIGHBOURS if in_runs >= MOSTLY_FOOTAGE * results.size else 0
        yield from ([*stretches[:1], _nearest_links(results, n)] for n in range(most, -1, -1))
    yield from ([each] for each in stretches)


def interleaved_links(snapshot: Snapshot, among: Mask) -> list[Links]:
    """The stretches of numbered frames that leave a split and come back to it.

    Those in which one number is in two splits are left alone: each split may count from 1.
    """
    results = snapshot.results
    if not results.has("nearest"):
        return []
    among = among & (results.split != NO_SPLIT)
    rows, shots, frames = _frames_among(results, among)
    if not len(rows):
        return []
    sizes = np.bincount(results.split[among])
    longest = int(np.clip(sizes[sizes > 0].min(), RUN_LENGTH, LONGEST_STRETCH))
    firsts, split = _stretches(rows, shots, frames, longest)[1], results.split[rows]
    starts = np.diff([firsts, split], prepend=-1).any(axis=0)
    (stretches, _), runs = np.unique([firsts[starts], split[starts]], axis=1, return_counts=True)
    shared = firsts[starts & (np.diff(frames, prepend=-1) == 0)]
    mixed = np.isin(firsts, np.setdiff1d(stretches[runs > 1], shared))
    return [(rows[mixed], firsts[mixed])]


def _frames_among(results: Results, among: Mask) -> tuple[Rows, Array, Array]:
    rows, shots, frames = results.remember("numbered frames", lambda: _numbered_frames(results))
    kept = among[rows]
    return rows[kept], shots[kept], frames[kept]


def _stretches(rows: Rows, shots: Array, frames: Array, length: int) -> Links:
    """Each row with the first of its stretch. None is cut between the variants of a frame."""
    firsts = shots.searchsorted(shots)
    stretches = firsts + (frames.searchsorted(frames) - firsts) // length
    return rows, rows[stretches.searchsorted(stretches)]


def _nearest_links(results: Results, count: int) -> Links:
    """Each image with the `count` that look most like it, and with those where that is mutual."""

    def links() -> Links:
        nearest = results.arrays["nearest"][:, :TIED_NEIGHBOURS]
        is_mutual = (nearest[nearest] == np.arange(len(nearest))[:, None, None]).any(axis=2)
        is_tied = (nearest >= 0) & (is_mutual | (np.arange(nearest.shape[1]) < count))
        (contents, places), first = np.nonzero(is_tied), results.first_row_of_content
        ends = first[contents], first[nearest[contents, places]]
        return np.arange(results.size), linked_groups(results.size, [ends])

    return results.remember(("links to the nearest", count), links)


def _numbered_frames(results: Results) -> tuple[Rows, Array, Array]:
    """The rows whose names number a clip that their looks bear out, with its shot and its frame.

    All are in the order of the footage. Variants of a frame share its number.
    """
    step = results.content_count // SAMPLE + 1
    ours, theirs = _nearest_rows(results, step)
    nearby = len(np.unique(ours[np.abs(ours - theirs) <= NEARBY_ROWS]))
    is_ordered = nearby * step >= IN_ORDER * results.content_count
    stems: dict[str, int] = {}
    found = [
        (stems.setdefault(SPLIT_FOLDER.sub("", name[1]), len(stems)), int(name[2]), row)
        for row in (np.flatnonzero(results.frame_ms < 0).tolist() if is_ordered else ())
        if (name := NUMBERED.fullmatch(results.paths[row]))
    ]
    clips, numbers, rows = np.array(sorted(found), np.int64).reshape(-1, 3).T
    if not len(rows):
        return rows, clips, numbers
    frames = np.cumsum(np.diff([clips, numbers], prepend=-1).any(axis=0)) - 1
    frame_of, clip_of = np.full(results.size, -1), clips[frames.searchsorted(np.unique(frames))]
    frame_of[rows] = frames
    alike = frame_of[np.stack(_nearest_rows(results))]
    alike = alike[:, (alike >= 0).all(axis=0) & (alike[0] != alike[1])]
    kept = _are_footage(clip_of, *alike)[clips]
    return rows[kept], _shots(clip_of, *np.sort(alike, axis=0))[frames[kept]], frames[kept]


def _nearest_rows(results: Results, step: int = 1) -> Links:
    nearest, first = results.arrays["nearest"][::step], results.first_row_of_content
    contents, places = np.nonzero(nearest[:, :TIED_NEIGHBOURS] >= 0)
    return first[contents * step], first[nearest[contents, places]]


def _are_footage(clip_of: Array, ours: Array, theirs: Array) -> Mask:
    """For each clip, given each frame's clip and the pairs of frames that look alike."""
    is_own = clip_of[ours] == clip_of[theirs]
    is_next, lengths = is_own & (np.abs(ours - theirs) == 1), np.bincount(clip_of)
    own, following, followed = (
        np.bincount(clip_of[each], minlength=len(lengths))
        for each in (ours[is_own], ours[is_next], np.union1d(ours[is_next], theirs[is_next]))
    )
    is_beyond_chance = following >= OVER_CHANCE * own * 2 / lengths
    is_long = lengths >= RUN_LENGTH
    return np.asarray(is_long & (followed >= IN_SEQUENCE * lengths) & is_beyond_chance)


def _shots(clip_of: Array, earlier: Array, later: Array) -> Array:
    """For each frame. A clip is cut where no frames just before and after look alike."""
    near = (clip_of[earlier] == clip_of[later]) & (later - earlier <= RUN_LENGTH)
    size = len(clip_of) + 1
    opened, closed = (np.bincount(each[near] + 1, minlength=size) for each in (earlier, later))
    return np.cumsum(np.cumsum(opened - closed)[:-1] == 0)
