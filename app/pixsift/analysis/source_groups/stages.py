"""The whole-set stages that tie pictures of one source.

Each round plans pairs across the groups so far, and verifies them best first. So a crowd costs
about one comparison a picture, and the next round looks past it.
"""

from collections import Counter
from functools import lru_cache, partial

import numpy as np

from pixsift.analysis.corpus import Corpus, PairCache, Stage, frame_parts, required, row_parts
from pixsift.analysis.graphs import components, is_best_of_an_end
from pixsift.analysis.source_groups import links
from pixsift.analysis.source_groups.candidates import MERIT, candidates
from pixsift.analysis.source_groups.contents import content_of
from pixsift.analysis.source_groups.keypoints import has_room
from pixsift.analysis.source_groups.links import CHECK, LINK
from pixsift.analysis.source_groups.verification import Link, Outcome, verify
from pixsift.arrays import Array, Columns

VERSION = "6"
# What the next scan starts from.
KEPT = ("source_comparisons", "keypoint_merits")
_ROUNDS = 3
# The most pairs in a part, and the most pictures that it holds decoded, at about 100 kB each.
_PART_PAIRS, _HELD = 1500, 1000
# A round may fail on this many pairs, and on that many more for each picture. A tie earns further
# tries, so a set of look-alikes costs little and an augmented one is searched deeply.
_ALLOWANCE, _PER_PICTURE = 20, 0.015
_EARNED = {Outcome.UNLIKE_SKETCHES: -0.2, Outcome.UNLIKE_PIXELS: -1, Outcome.TIED: 2}
# No more than this many allowances are saved up, so the search ends soon after the ties do.
_MOST_SAVED = 1.5
# A pair is passed over once its two groups, or each of its pictures, failed this often on pixels.
_PATIENCE = 3
# Pairs of this merit nearly always tie. Across parts they wait a round, which joins most of them.
_LIKELY_MERIT = 18

_PLANNED = np.dtype(
    [("pair", "i4", 2), ("groups", "i4", 2), ("round", "i4"), ("part", "i4"), ("allowance", "f4")]
)


def _checks(corpus: Corpus) -> Array:
    checks = corpus.column("source_checks")
    return np.empty(0, CHECK) if checks is None else checks


def _link_frames(corpus: Corpus, _part: int) -> Columns:
    return {"source_checks": links.uncut_frames(corpus)}


def _plan_parts(round_: int, corpus: Corpus) -> int:
    if not round_:
        return int(has_room(required(corpus, "width"), required(corpus, "height")).any())
    return int(len(_newly_tied(corpus, round_)) > 0)


def _newly_tied(corpus: Corpus, round_: int) -> Array:
    checks = _checks(corpus)
    return np.asarray(checks["pair"][(checks["round"] == round_ - 1) & links.is_tied(checks)])


def _plan(round_: int, corpus: Corpus, _part: int) -> Columns:
    group = links.groups(corpus, _checks(corpus))
    wanted = np.isin(group, group[_newly_tied(corpus, round_)] if round_ else group)
    merits = PairCache(corpus, "keypoint_merits", MERIT)
    ends, merit, priority = candidates(corpus, group, wanted, _checks(corpus)["pair"].T, merits)
    plan = np.empty(len(priority), _PLANNED)
    plan["pair"], plan["groups"], plan["round"] = ends.T, group[ends].T, round_
    parts = row_parts(len(plan), _PART_PAIRS)
    part = _neighbourhoods(group[ends], priority, corpus.size, parts)[group[ends]]
    plan["part"] = part[0]
    plan["allowance"] = (_ALLOWANCE + _PER_PICTURE * wanted.sum()) / parts
    order = np.lexsort((-priority, part[0]))
    waits = (part[0] != part[1]) & (merit >= _LIKELY_MERIT) & (round_ == 0)
    plan = plan[order[~waits[order]]]
    plan["part"] = np.unique(plan["part"], return_inverse=True)[1]
    return {"source_plan": plan} | merits.used()


def _neighbourhoods(ends: Array, priority: Array, size: int, parts: int) -> Array:
    """Each group's part. Those that share pairs lie together, so that few are decoded twice."""
    likeliest = components(size, ends[:, is_best_of_an_end(ends, priority)])
    order = np.lexsort((likeliest, components(size, ends)))
    pairs = np.bincount(ends.ravel(), minlength=size)[order]
    part = np.empty(size, np.int32)
    part[order] = (pairs.cumsum() - pairs) * parts // max(1, pairs.sum())
    return np.asarray(part[likeliest])


def _planned(corpus: Corpus, round_: int) -> Array:
    plan = corpus.column("source_plan")
    if plan is None:
        return np.empty(0, _PLANNED)
    return plan[slice(*plan["round"].searchsorted([round_, round_ + 1]))]


def _verify_parts(round_: int, corpus: Corpus) -> int:
    return int(_planned(corpus, round_)["part"].max(initial=-1)) + 1


def _verify(round_: int, corpus: Corpus, part: int) -> Columns:
    plan = _planned(corpus, round_)
    plan = plan[slice(*plan["part"].searchsorted([part, part + 1]))]
    verifier, joined, checks = _Verifier(corpus), _UnionFind(), []
    allowance, failures = float(plan["allowance"][0]), Counter[object]()
    most = _MOST_SAVED * allowance
    for pair, groups in zip(plan["pair"].tolist(), plan["groups"].tolist(), strict=True):
        roots = frozenset(map(joined.root, groups))
        failed = max(failures[roots], min(failures[row] for row in pair))
        if len(roots) == 1 or failed >= _PATIENCE:
            continue
        link = verifier.link(*pair)
        checks.append((pair, round_, *link))
        if link.outcome == Outcome.TIED:
            joined.join(*roots)
        elif link.outcome == Outcome.UNLIKE_PIXELS:
            failures.update((*pair, roots))
        if (allowance := min(allowance + _EARNED[link.outcome], most)) <= 0:
            break
    return {"source_checks": np.array(checks, CHECK)} | verifier.cache.used()


class _Verifier:
    def __init__(self, corpus: Corpus) -> None:
        self.cache = PairCache(corpus, KEPT[0], LINK)
        self._content = lru_cache(_HELD)(partial(content_of, corpus))

    def link(self, first: int, second: int) -> Link:
        if (known := self.cache.get(first, second)) is not None:
            return Link(Outcome(known["outcome"]), known["strength"], known["warp"])
        link = verify(self._content(first), self._content(second))
        if link is None:
            return Link(Outcome.UNLIKE_PIXELS)
        self.cache.put(first, second, link)
        return link


class _UnionFind:
    def __init__(self) -> None:
        self._above: dict[int, int] = {}

    def root(self, row: int) -> int:
        while row in self._above:
            row = self._above[row]
        return row

    def join(self, *roots: int) -> None:
        self._above[max(roots)] = min(roots)


def _conclude(corpus: Corpus, _part: int) -> Columns:
    return links.result_columns(corpus, _checks(corpus))


def _round(round_: int) -> tuple[Stage, Stage]:
    return (
        Stage(f"plan links {round_ + 1}", partial(_plan_parts, round_), partial(_plan, round_)),
        Stage(
            f"verify links {round_ + 1}", partial(_verify_parts, round_), partial(_verify, round_)
        ),
    )


SOURCE_STAGES: tuple[Stage, ...] = (
    Stage("link frames", frame_parts, _link_frames),
    *(stage for round_ in range(_ROUNDS) for stage in _round(round_)),
    Stage("group by source", lambda corpus: 1, _conclude),
)
