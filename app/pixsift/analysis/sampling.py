"""Scan a sample first: which files, and what it tells of the whole set. Intervals are 95% ones."""

import hashlib
import heapq
import math
import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pixsift.errors import InvalidInputError

# The chance that the truth lies beyond one end of an interval.
TAIL = 0.025
# In full scans of real sets, the whole-set steps took 0.4 to 7 times as long as measuring. It grows
# with the look-alikes, of which a sample holds few pairs.
USUAL_WHOLE_SET, MOST_WHOLE_SET = 2, 8
# For each image, they took up to this many times as long as in a sample.
WHOLE_SET_GROWTH = 3
# A pace that was measured for a moment is off by up to this factor.
NOISE = 1.5
# Each frame of a sample costs a seek, and so up to this many times as much as one in a row.
SEEKING = 4

_SIZE = re.compile(r"(?P<count>[0-9]{1,12})|(?P<percent>[0-9]{0,3}\.?[0-9]{1,12}) ?%")


@dataclass(frozen=True)
class Share:
    """From 0 to 1."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Copies:
    """Images of the whole set that repeat another: all but one of each duplicate group."""

    seen: int
    low: int
    high: int
    summary: str


@dataclass(frozen=True)
class Timing:
    """A sample's scan in wall seconds, by how each part grows."""

    # Starting workers, loading the model and listing the folder.
    start_up: float = 0.0
    # Reading and measuring the sampled files.
    measuring: float = 0.0
    # Duplicates, neighbours and thresholds.
    whole_set: float = 0.0
    files: int = 0
    bytes: int = 0
    # How many of the files are frames of a video.
    frames: int = 0


@dataclass(frozen=True)
class Forecast:
    """Seconds. The ends are the kindest and harshest assumptions, not a statistical interval."""

    seconds: float
    low: float
    high: float


def sample_size(text: str, total: int) -> int:
    """How many of `total` files "500" or "1%" stands for."""
    if found := _SIZE.fullmatch(text.strip()):
        if found["count"] and int(found["count"]):
            return min(total, int(found["count"]))
        if found["percent"] and 0 < (share := Fraction(found["percent"]) / 100) <= 1:
            return math.ceil(share * total)
    raise InvalidInputError(
        f"{text!r} is not a sample size. Give a number of files, such as 500, "
        "or a share over 0 and up to 100%, such as 1%."
    )


def sample_key(path: str) -> bytes:
    """Sorted by this, paths are in a random order that is the same everywhere."""
    return hashlib.blake2b(os.fsencode(path), digest_size=16).digest()


def choose(paths: Sequence[str], count: int) -> list[int]:
    """The positions of `count` of the relative paths. A larger sample starts with a smaller one."""
    return heapq.nsmallest(count, range(len(paths)), key=lambda row: sample_key(paths[row]))


def estimate_share(hits: int, sampled: int, total: int) -> Share:
    """The share of `total` things that are hits, from a random sample without replacement.

    The interval inverts the hypergeometric test, so it covers the truth at least as often as it
    says. For a spot check, `total` is the number of flagged (or of unflagged) images, and a hit is
    one that the reviewer disagrees with.
    """
    if not 0 <= hits <= sampled <= total:
        raise InvalidInputError(
            f"A sample of {sampled:,} out of {total:,} cannot have {hits:,} hits. Check the counts."
        )
    if not sampled:
        return Share(0, 0, 1 if total else 0)
    most = total - _fewest(sampled - hits, sampled, total)
    value = hits / sampled
    return Share(value, min(value, _fewest(hits, sampled, total) / total), max(value, most / total))


def estimate_copies(group_sizes: Sequence[int], sampled: int, total: int) -> Copies:
    """Bounds from the sizes of the duplicate groups found within the sample.

    A sample of 1% holds 1% of one huge group, but both halves of only 0.01% of the pairs, and it
    cannot tell which the set has. So there is no best guess: the low end assumes huge groups and
    the high end small ones.
    """
    from scipy.special import gammaincinv

    seen = sum(size - 1 for size in group_sizes)
    if sampled == total:
        return Copies(seen, seen, seen, f"Images that are copies of another: {seen:,}.")
    low, high = _fewest(seen, sampled, total), total - (sampled - seen)
    if sampled > 1:
        both_drawn = sampled * (sampled - 1) / (total * (total - 1))
        # Poisson's bound on separate pairs. A group has at most two copies for each such pair.
        pairs = gammaincinv(sum(size // 2 for size in group_sizes) + 1, 1 - TAIL) / both_drawn
        high = min(high, max(low, math.ceil(2 * pairs)))
    summary = (
        f"Copies within the sample: {seen:,}. The whole set has between {low:,} and {high:,}. "
        "A sample seldom holds both images of a pair, so only a full scan can tell."
    )
    return Copies(seen, low, high, summary)


def predict_scan(sample: Timing, total_files: int, total_bytes: int) -> Forecast:
    """How long the full scan takes, given that it reuses the sample's measurements.

    Measuring grows with the files for small images and with the bytes for large ones. The low end
    is for a set without look-alikes, and the high end for one that is full of them.
    """
    by_files = total_files / max(1, sample.files)
    by_bytes = total_bytes / sample.bytes if sample.bytes else by_files
    least, most = sorted((by_files, by_bytes))
    measuring, whole_set = sample.measuring * (least + most) / 2, sample.whole_set * by_files
    usual = min(whole_set, USUAL_WHOLE_SET * measuring)
    worst = max(WHOLE_SET_GROWTH * whole_set, MOST_WHOLE_SET * measuring)
    rest = [sample.measuring * max(0, times - 1) for times in (least, most)]
    in_a_row = 1 - (1 - 1 / SEEKING) * sample.frames / max(1, sample.files)
    return Forecast(
        sample.start_up + sum(rest) / 2 + usual,
        # The sample's start may have included a download of the model.
        (min(sample.start_up / 2, measuring) + rest[0] * in_a_row) / NOISE,
        # At worst, the work grows with the pairs of images.
        (sample.start_up + rest[1]) * NOISE + min(worst, whole_set * by_files),
    )


def work_by_share(costs: Sequence[int], steps: int = 32) -> list[float]:
    """The share of the measuring that is done after none, 1/`steps`, ... and all of some files.

    From 1 kB to 4 MB, a file's time is about in proportion to the root of its size.
    """
    done = np.sqrt(np.array([0, *costs], float)).cumsum()
    marks = np.interp(np.linspace(0, len(costs), steps + 1), np.arange(len(done)), done)
    return list(map(float, marks / done[-1])) if done[-1] else []


def _fewest(hits: int, sampled: int, total: int) -> int:
    """The fewest hits in the whole set with which a sample could plausibly show this many."""
    from scipy.stats import hypergeom

    possible = range(hits, total - (sampled - hits) + 1)
    return hits + bisect_left(
        possible, True, key=lambda whole: hypergeom.sf(hits - 1, total, whole, sampled) > TAIL
    )
