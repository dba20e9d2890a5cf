"""A second opinion on what the checks flag: is it damage, or what this kind of image looks like?

Logistic regressions on the default model's features give each image a logit for each defect, and
one for being a photograph. benchmarks/fit_second_opinion.py fits them. Whole kinds of image lie
high or low on these, so a flagged image is weighed against its own set.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pixsift.analysis import content
from pixsift.analysis.auto_threshold import FEWEST
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.thresholds import cut
from pixsift.arrays import Array, Columns
from pixsift.picture import WHOLE

# Raise this when the weights are fitted again.
VERSION = "1"
WEIGHTS = Path(__file__).with_suffix(".npz")
# The checks that may leave an image out by default, in the order of the logits.
DEFECTS = tuple(name for name, check in CHECKS.items() if check.default_mode == "auto")
# This much of the logit of a set's unflagged images is put down to their kind.
KIND_SHARE = 0.6
# Evidence, as a logit. Under the first lie 1 or 2% of the defects planted in unseen photographs.
# Over the second lies under one sound image in 1,000 of the kinds that it was tried on.
EXCUSED, CONFIRMED = 2.0, 4.8
# Without the model, only these are confirmed, by a score under this share of that quantile of the
# unflagged images' scores. In the other checks, sound images lie as far out.
TOLD_BY_SCORE, FAR_BELOW, LOW_END = ("dark", "blurry"), 0.5, 0.05
# With it, such a score adds this much evidence. So does a set of photographs, whose damage the
# model knows best, and any other kind takes as much off.
BONUS = 1.5
# Sets of photographs mostly have a logit over 2 for being so, and kinds that only resemble them 0.
PHOTOGRAPHS = 1.0
# The more flags there are past these shares of a set, the likelier they are its subject: each needs
# more evidence to go, and then more to keep its flag.
RARE, GROUP = 0.05, 0.125
# A defect of this share of a set or a class is probably its subject. Only masks or colour swatches
# are empty as often as the second share.
COMMON, COMMONLY_EMPTY = 0.2, 0.4


@dataclass(frozen=True)
class Weights:
    """A column for each of DEFECTS, and in `features` one more, for photographs.

    The last row of each is its bias.
    """

    features: Array
    measures: Array


@cache
def _weights() -> Weights:
    with np.load(WEIGHTS) as arrays:
        return Weights(**arrays)


def opinion(features: Array) -> Array:
    """The part of the logits that a scan stores. Rounding hides the order in which it was added."""
    return _linear(features, _weights().features).astype(np.float16)


def measures(measured: Columns) -> Array:
    """What the checks saw in each image alone, a row for each."""
    clipped, signs = measured["light"].T
    scores = [1 - clipped if name == "light" else measured[name] for name in DEFECTS]
    others = [signs, measured["brightness"], measured["contrast"], np.sqrt(measured["sharpness"])]
    return np.column_stack([*scores, *np.log(np.array([*scores, *others]).clip(0, 10) + 0.01)])


def reconsidered(measured: Columns, scores: Columns) -> Columns:
    """For each of DEFECTS its final score, and whether it is `confirmed`.

    An excused score is lifted over any automatic threshold, which still follows the scores as
    `measured`. A black or empty picture is never excused, and an empty one is confirmed without
    the model.
    """
    logits = _logits(measured) if "opinion" in measured else None
    is_empty = content.is_empty(measured)
    columns: Columns = {}
    sure, is_subject = {}, np.zeros_like(is_empty)
    for name in DEFECTS:
        score, ceiling = scores[name], CHECKS[name].limits.ceiling
        flagged = score < cut(CHECKS[name], score).value
        excused, sure[name] = _judged(name, score, flagged, measured, logits)
        excused &= ~is_empty & (scores["dark"] >= CHECKS["dark"].limits.floor)
        if is_common(int(np.count_nonzero(flagged)), len(score)):
            is_subject |= flagged
        if excused.any():
            lifted = ceiling + (1 - ceiling) * score
            columns |= {name: np.where(excused, lifted, score), f"{name}.measured": score}
    # What is dark by nature is low in contrast too. Deep data has more tones than were measured.
    may_go = ~is_subject & (measured["own_white"] == 0)
    is_empty &= not is_common(int(is_empty.sum()), len(is_empty), COMMONLY_EMPTY)
    return columns | {f"{name}.confirmed": is_empty | sure[name] & may_go for name in DEFECTS}


def _judged(
    name: str, score: Array, flagged: Array, measured: Columns, logits: Array | None
) -> tuple[Array, Array]:
    """Which of a check's flags are excused, and which have strong evidence."""
    excused, is_sure = np.zeros((2, len(score)), bool)
    if not flagged.any() or np.count_nonzero(~flagged) < FEWEST:
        return excused, is_sure
    if name in TOLD_BY_SCORE:
        # What seems a dark picture in a frame may be a black thing on a white ground.
        is_whole = (measured["box"] == WHOLE).all(axis=1)
        is_sure = is_whole & (score < FAR_BELOW * np.quantile(score[~flagged], LOW_END))
    if logits is not None:
        evidence = _evidence(logits[:, DEFECTS.index(name)], flagged)
        photographs = np.median(logits[~flagged, -1])
        group = _doublings(flagged, GROUP)
        if name != "blurry":
            excused = flagged & (evidence < min(CONFIRMED, EXCUSED + BONUS * group))
        # Real shake looks just like a stray soft photograph, but comes in numbers.
        elif photographs < 0 or not group:
            excused = flagged & (evidence < EXCUSED)
        bonuses = np.tanh((photographs - PHOTOGRAPHS) / 2) + is_sure
        is_sure = evidence + BONUS * bonuses - _doublings(flagged & ~excused, RARE) > CONFIRMED
    return excused, is_sure & (score < CHECKS[name].limits.confirmable)


def _doublings(mask: Array, share: float) -> float:
    """How far past that share of the set the mask is."""
    return float(np.log2(max(1, np.count_nonzero(mask) / max(FEWEST, share * len(mask)))))


def _logits(measured: Columns) -> Array:
    logits = measured["opinion"].astype(np.float32)
    logits[:, :-1] += _linear(measures(measured), _weights().measures)
    return logits


def _evidence(logits: Array, flagged: Array) -> Array:
    """An image counts for less among flags that look sound, and by how it differs from the rest."""
    shared = (logits + np.median(logits[flagged])) / 2
    return np.asarray(np.minimum(logits, shared) - KIND_SHARE * np.median(logits[~flagged]))


def is_common(count: Array | int, size: Array | int, share: float = COMMON) -> Array:
    """Whether so many of a set, or of each class, have a defect that it is probably the subject."""
    return np.asarray((count >= FEWEST) & (count / np.maximum(size, 1) >= share))


def _linear(rows: Array, weights: Array) -> Array:
    return np.asarray(rows @ weights[:-1].astype(np.float64) + weights[-1])
