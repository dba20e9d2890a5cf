"""The whole-set steps that turn fingerprints into verified pairs.

candidates -> pairs whose sketches match -> up to seven rounds on pixels -> pairs
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from operator import not_

import numpy as np

from pixsift.analysis.corpus import (
    Corpus,
    Stage,
    frame_parts,
    required,
    row_parts,
    rows_of,
    share_of,
)
from pixsift.analysis.duplicates import (
    anchors,
    candidates,
    hash_index,
    motion,
    resaves,
    similar,
    whole_files,
)
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, PAIR_COLUMNS, group, keys_of
from pixsift.analysis.duplicates.verification import VERDICT, Verdict, Verifier
from pixsift.arrays import Array, Columns

VERSION = "14"

# The most rows in a part, for a second or so of work.
_SEARCH_ROWS, _MATCH_ROWS = 10_000, 2000
# A part compares about this many megapixels, with each pair counted as no less than the second.
# A pair that the last scan compared counts as the third.
_PART_MEGAPIXELS, _PAIR_MEGAPIXELS, _KNOWN_MEGAPIXELS = 40, 0.2, 0.005
# Less work is still cut into this many parts for the workers to share, each of at least so much.
_SHARED_PARTS, _LEAST_MEGAPIXELS, _LEAST_MATCH_ROWS = 6, 3, 100
# Pairs weaker than this, or further past the limit on their sketches, are never worth offering.
_WEAKEST, _WORST_RATIO = 0.2, 1.5
# It comes last, when the groups stand.
_RESAVES_ROUND = anchors.ROUNDS

_PAIR = np.dtype(
    [("pair_first", "i4"), ("pair_second", "i4")]
    + [(f"pair_{name}", VERDICT[name]) for name in Verdict._fields]
)
# A pair to compare, and in which round and which of its parts.
_PLANNED = np.dtype([("pair", "i4", 2), ("round", "i4"), ("part", "i4")])
# What the next scan starts from.
KEPT = (*candidates.RECALLED, "fits", "comparisons")


def _records(pairs: Sequence[Sequence[int]], verdicts: Sequence[Verdict]) -> Array:
    return np.array([(*pair, *each) for pair, each in zip(pairs, verdicts, strict=True)], _PAIR)


def _checked(corpus: Corpus) -> Array:
    """The verdicts of the rounds so far."""
    checked = corpus.column("checked")
    return np.empty(0, _PAIR) if checked is None else checked


def _link_frames(corpus: Corpus, _part: int) -> Columns:
    return motion.still_runs(required(corpus, "sketch"), required(corpus, "next_is_same_video"))


def _index(
    name: str, source: str, exact_up_to: int, is_needed: Callable[[Corpus], int] = lambda _: True
) -> Stage:
    """Makes the column `name`, a table of the hashes in `source` at a time."""

    def parts(corpus: Corpus) -> int:
        hashes = corpus.column(source)
        is_large = hashes is not None and len(hashes) > exact_up_to
        return hash_index.TABLES if is_large and is_needed(corpus) else 0

    def run(corpus: Corpus, table: int) -> Columns:
        return {name: hash_index.build(required(corpus, source), table)}

    return Stage(f"index {source}", parts, run)


def _search(corpus: Corpus, part: int) -> Columns:
    return candidates.rank_candidates(corpus, rows_of(corpus.size, _SEARCH_ROWS, part))


def _match_rows(corpus: Corpus) -> int:
    """More in a rescan. A new picture changes the candidates of about ten others."""
    if corpus.previous("fits") is None:
        return _MATCH_ROWS
    return int(_MATCH_ROWS / np.clip(10 * (required(corpus, "previous_row") < 0).mean(), 0.1, 1))


def _match_parts(corpus: Corpus) -> int:
    """Among look-alikes a row takes a millisecond or more, so even a small set is shared."""
    shared = min(_SHARED_PARTS, 2 * (corpus.size // (2 * _LEAST_MATCH_ROWS)))
    return max(row_parts(corpus.size, _match_rows(corpus)), shared)


def _match(corpus: Corpus, part: int) -> Columns:
    rows = share_of(corpus.size, _match_parts(corpus), part)
    pairs, distance = candidates.promising_pairs(corpus, rows)
    verifier, matched = Verifier(corpus), distance < candidates.SAME_OUTLINE
    weak: dict[tuple[int, int], Verdict] = {}
    for at in np.flatnonzero(~matched):
        first, second = pairs[at].tolist()
        ratio = verifier.sketches.ratio(first, second)
        matched[at] = ratio <= 1
        if 1 < ratio < _WORST_RATIO:
            weak[first, second] = verifier.unseen(first, second, ratio)
    return verifier.sketches.cache.used() | {
        "weak": _records(list(weak), list(weak.values())),
        "matched": pairs[matched],
        "matched_distance": distance[matched],
    }


def _framed(corpus: Corpus) -> Array:
    return whole_files.framed_rows(required(corpus, "box"))


def _twin_parts(corpus: Corpus) -> int:
    return math.ceil(len(_framed(corpus)) / _SEARCH_ROWS)


def _match_twins(corpus: Corpus, part: int) -> Columns:
    """One of any two twins has a frame, so only those are asked."""
    framed = _framed(corpus)
    rows = framed[share_of(len(framed), _twin_parts(corpus), part)]
    twins, distance = whole_files.twins_among(corpus, rows, corpus, corpus.column("file_index"))
    at, ranks = np.nonzero(twins >= 0)
    return {
        "matched": np.stack([rows[at], twins[at, ranks]], axis=1).astype(np.int32),
        "matched_distance": distance[at, ranks].astype(np.float16),
    }


def _proposals(round_: int, corpus: Corpus) -> Array:
    if round_ == _RESAVES_ROUND:
        return resaves.proposals(corpus, _checked(corpus))
    return anchors.proposals(corpus, round_, _checked(corpus))


def _plan_parts(round_: int, corpus: Corpus) -> int:
    if not round_:
        return int(len(required(corpus, "matched")) > 0)
    if round_ >= anchors.GROUPING_ROUNDS:
        return int(len(_proposals(round_, corpus)) > 0)
    checked = _checked(corpus)
    return int((checked["pair_differs"] | (checked["pair_strength"] < DEFAULT_STRENGTH)).any())


def _plan(round_: int, corpus: Corpus, _part: int) -> Columns:
    pairs = _proposals(round_, corpus)
    width, height = (required(corpus, side)[pairs[:, 1]] for side in ("width", "height"))
    work = (width / 1e6 * height + _PAIR_MEGAPIXELS).clip(max=_PART_MEGAPIXELS / 10)
    if corpus.previous("comparisons") is not None:
        cache = Verifier(corpus).cache
        work[[cache.get(*pair) is not None for pair in pairs.tolist()]] = _KNOWN_MEGAPIXELS
    plan = np.empty(len(pairs), _PLANNED)
    plan["pair"], plan["round"] = pairs, round_
    parts = max(work.sum() / _PART_MEGAPIXELS, min(_SHARED_PARTS, work.sum() / _LEAST_MEGAPIXELS))
    plan["part"] = (work.cumsum() - work) * np.ceil(parts) // max(work.sum(), _KNOWN_MEGAPIXELS)
    return {"plan": plan}


def _planned(round_: int, corpus: Corpus) -> Array:
    plan = corpus.column("plan")
    return np.empty(0, _PLANNED) if plan is None else plan[plan["round"].searchsorted(round_) :]


def _verify_parts(round_: int, corpus: Corpus) -> int:
    return int(_planned(round_, corpus)["part"].max(initial=-1)) + 1


def _verify(round_: int, corpus: Corpus, part: int) -> Columns:
    plan, verifier = _planned(round_, corpus), Verifier(corpus)
    pairs = plan["pair"][slice(*plan["part"].searchsorted([part, part + 1]))].tolist()
    crowded = [verifier.in_crowd(*pair) for pair in pairs]
    compared = iter(verifier.verdicts(list(compress(pairs, map(not_, crowded)))))
    checked = _records(pairs, [verdict or next(compared) for verdict in crowded])
    return {"checked": checked} | verifier.cache.used() | verifier.sketches.cache.used()


def _distinct_hashes(corpus: Corpus, _part: int) -> Columns:
    hashes, place = similar.distinct_hashes(required(corpus, "phash"))
    return {"link_hashes": hashes, "link_place": place}


def _link_parts(corpus: Corpus) -> int:
    hashes = corpus.column("link_hashes")
    return 0 if hashes is None else row_parts(len(hashes), _SEARCH_ROWS)


def _link(corpus: Corpus, part: int) -> Columns:
    hashes, tables = required(corpus, "link_hashes"), corpus.column("link_index")
    rows = rows_of(len(hashes), _SEARCH_ROWS, part)
    return {"links": similar.hash_links(hashes, tables, rows, corpus.options.hamming)}


def _linked(corpus: Corpus) -> Array:
    hashes, links = required(corpus, "link_hashes"), required(corpus, "links")
    if corpus.options.linkage == "single":
        label = similar.single_linkage(len(hashes), links)
    else:
        label = similar.complete_linkage(hashes, links, corpus.options.hamming)
    return np.asarray(label[required(corpus, "link_place")])


def _conclude(corpus: Corpus, _part: int) -> Columns:
    checked = _checked(corpus)
    checked, tried = np.split(checked, [len(checked) - len(_planned(_RESAVES_ROUND, corpus))])
    # A pair's first record counts.
    table = np.concatenate(
        [resaves.joining(corpus.size, checked, tried), checked, required(corpus, "weak")]
    )
    _, once = np.unique(keys_of(table), return_index=True)
    kept = once[table["pair_strength"][once] >= _WEAKEST]
    pairs = {name: table[name][kept] for name in (*PAIR_COLUMNS, "pair_warp")}
    if not corpus.options.linkage:
        return pairs
    anchor = group(pairs, corpus.size, DEFAULT_STRENGTH).anchor
    return pairs | {"similar_group": similar.similar_groups(_linked(corpus), anchor)}


def _round(round_: int) -> tuple[Stage, Stage]:
    return (
        Stage(f"choose anchors {round_ + 1}", partial(_plan_parts, round_), partial(_plan, round_)),
        Stage(
            f"verify copies {round_ + 1}", partial(_verify_parts, round_), partial(_verify, round_)
        ),
    )


DUPLICATE_STAGES: tuple[Stage, ...] = (
    Stage("link still frames", frame_parts, _link_frames),
    _index("hash_index", "phash", hash_index.EXACT_UP_TO),
    Stage("find candidates", lambda corpus: row_parts(corpus.size, _SEARCH_ROWS), _search),
    Stage("match sketches", _match_parts, _match),
    _index("file_index", "file_phash", hash_index.EXACT_UP_TO, _twin_parts),
    Stage("match whole files", _twin_parts, _match_twins),
    *(stage for round_ in range(_RESAVES_ROUND + 1) for stage in _round(round_)),
    Stage("list hashes", lambda corpus: int(corpus.options.linkage is not None), _distinct_hashes),
    _index("link_index", "link_hashes", similar.EXACT_UP_TO),
    Stage("link hashes", _link_parts, _link),
    Stage("group copies", lambda corpus: 1, _conclude),
)
