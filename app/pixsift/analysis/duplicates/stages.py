"""The whole-set steps that turn fingerprints into verified pairs and similar groups.

candidates -> pairs whose sketches match -> up to six rounds on pixels -> pairs and groups
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pixsift.analysis.corpus import Corpus, Stage, required, row_parts, rows_of
from pixsift.analysis.duplicates import anchors, candidates, hash_index, motion, similar
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, PAIR_COLUMNS, group
from pixsift.analysis.duplicates.sketch_fits import NOTE
from pixsift.analysis.duplicates.verification import Verdict, Verifier
from pixsift.arrays import Array, Columns

VERSION = "7"

# The most rows in a part, for a second or so of work.
_SEARCH_ROWS, _MATCH_ROWS = 10_000, 2000
# A part compares about this many megapixels, with each pair counted as no less than the second.
_PART_MEGAPIXELS, _PAIR_MEGAPIXELS = 40, 0.2
# Pairs weaker than this, or further past the limit on their sketches, are never worth offering.
_WEAKEST, _WORST_RATIO = 0.2, 1.5
# Pictures whose detail agrees this well show one scene, whatever else sets them apart.
_SAME_SCENE = 0.15

_PAIR = np.dtype([*PAIR_COLUMNS.items(), ("pair_mismatch", "f4")])


def _table(source: str, pairs: Sequence[Sequence[int]], verdicts: Sequence[Verdict]) -> Columns:
    records = [
        (*pair, each.strength, each.change, each.differs, *each.lineage, each.mismatch)
        for pair, each in zip(pairs, verdicts, strict=True)
    ]
    table = np.array(records, _PAIR)
    return {f"{source}_{name}": table[name].copy() for name in _PAIR.names or ()}


def _tables(corpus: Corpus, sources: Sequence[str]) -> Columns:
    """The pairs of those stages that ran, joined."""

    def joined(name: str) -> Array:
        made = (corpus.column(f"{source}_{name}") for source in sources)
        return np.concatenate([np.empty(0, _PAIR[name]), *(c for c in made if c is not None)])

    return {name: joined(name) for name in _PAIR.names or ()}


def _checked(corpus: Corpus, rounds: int) -> Columns:
    return _tables(corpus, [f"round{round_}" for round_ in range(rounds)])


def _has_frames(corpus: Corpus) -> int:
    follows = corpus.column("next_is_same_video")
    return int(follows is not None and follows.any())


def _link_frames(corpus: Corpus, _part: int) -> Columns:
    return motion.still_runs(required(corpus, "sketch"), required(corpus, "next_is_same_video"))


def _index(corpus: Corpus, _part: int) -> Columns:
    return {"hash_index": hash_index.build(required(corpus, "phash"))}


def _search(corpus: Corpus, part: int) -> Columns:
    return candidates.rank_candidates(corpus, rows_of(corpus.size, _SEARCH_ROWS, part))


def _match(corpus: Corpus, part: int) -> Columns:
    pairs, distance = candidates.promising_pairs(corpus, rows_of(corpus.size, _MATCH_ROWS, part))
    verifier, matched = Verifier(corpus), distance < candidates.SAME_OUTLINE
    weak: dict[tuple[int, int], Verdict] = {}
    fitted = ~matched
    for at in np.flatnonzero(fitted):
        first, second = pairs[at].tolist()
        ratio = verifier.sketches.ratio(first, second)
        matched[at] = ratio <= 1
        if 1 < ratio < _WORST_RATIO:
            weak[first, second] = verifier.unseen(first, second, ratio)
    return _table("weak", list(weak), list(weak.values())) | {
        "matched": pairs[matched],
        "matched_distance": distance[matched],
        "noted": anchors.link_keys(pairs[matched & fitted].T),
        "notes": verifier.sketches.notes(pairs[matched & fitted].tolist()),
    }


def _plan_parts(round_: int, corpus: Corpus) -> int:
    if not round_:
        return int(len(required(corpus, "matched")) > 0)
    checked = _checked(corpus, round_)
    if round_ >= anchors.GROUPING_ROUNDS:
        return int(len(anchors.proposals(corpus, round_, checked)) > 0)
    return int((checked["pair_differs"] | (checked["pair_strength"] < DEFAULT_STRENGTH)).any())


def _plan(round_: int, corpus: Corpus, _part: int) -> Columns:
    pairs = anchors.proposals(corpus, round_, _checked(corpus, round_))
    width, height = (required(corpus, side)[pairs[:, 1]] for side in ("width", "height"))
    work = (width / 1e6 * height + _PAIR_MEGAPIXELS).clip(max=_PART_MEGAPIXELS / 10)
    part = (work.cumsum() // _PART_MEGAPIXELS).astype(np.int32)
    plan = {"plan": pairs, "part": part, "notes": _notes_on(corpus, pairs)}
    return {f"round{round_}_{name}": column for name, column in plan.items()}


def _notes_on(corpus: Corpus, pairs: Array) -> Array:
    keys, notes = anchors.link_keys(pairs.T), np.full(len(pairs), np.nan, NOTE)
    _, known, among = np.intersect1d(keys, required(corpus, "noted"), return_indices=True)
    notes[known] = required(corpus, "notes")[among]
    return notes


def _verify_parts(round_: int, corpus: Corpus) -> int:
    part = corpus.column(f"round{round_}_part")
    return 0 if part is None else int(part.max(initial=-1)) + 1


def _verify(round_: int, corpus: Corpus, part: int) -> Columns:
    start, end = required(corpus, f"round{round_}_part").searchsorted([part, part + 1])
    pairs, verifier = required(corpus, f"round{round_}_plan")[start:end].tolist(), Verifier(corpus)
    verifier.sketches.recall(pairs, required(corpus, f"round{round_}_notes")[start:end])
    return _table(f"round{round_}", pairs, verifier.verdicts(pairs))


def _link_index(corpus: Corpus, _part: int) -> Columns:
    hashes, place = similar.distinct_hashes(required(corpus, "phash"))
    index = {"link_index": hash_index.build(hashes)} if len(hashes) > similar.EXACT_UP_TO else {}
    return index | {"link_hashes": hashes, "link_place": place}


def _link_parts(corpus: Corpus) -> int:
    hashes = corpus.column("link_hashes")
    return 0 if hashes is None else row_parts(len(hashes), _SEARCH_ROWS)


def _link(corpus: Corpus, part: int) -> Columns:
    hashes, built = required(corpus, "link_hashes"), corpus.column("link_index")
    rows = rows_of(len(hashes), _SEARCH_ROWS, part)
    return {"links": similar.hash_links(hashes, built, rows, corpus.options.hamming)}


def _linked(corpus: Corpus) -> Array:
    hashes, links = required(corpus, "link_hashes"), required(corpus, "links")
    if corpus.options.linkage == "single":
        label = similar.single_linkage(len(hashes), links)
    else:
        label = similar.complete_linkage(hashes, links, corpus.options.hamming)
    return np.asarray(label[required(corpus, "link_place")])


def _conclude(corpus: Corpus, _part: int) -> Columns:
    table = _tables(corpus, [*(f"round{round_}" for round_ in range(anchors.ROUNDS)), "weak"])
    ends = np.stack([table["pair_first"], table["pair_second"]])
    _, once = np.unique(anchors.link_keys(ends), return_index=True)
    kept = once[table["pair_strength"][once] >= _WEAKEST]
    pairs = {name: table[name][kept] for name in PAIR_COLUMNS}
    anchor = group(pairs, corpus.size, DEFAULT_STRENGTH).anchor
    if corpus.options.linkage:
        label = _linked(corpus)
    else:
        label = similar.by_scene(corpus, ends[:, table["pair_mismatch"] < _SAME_SCENE], anchor)
    return pairs | {"similar_group": similar.similar_groups(label, anchor)}


def _round(round_: int) -> tuple[Stage, Stage]:
    return (
        Stage(f"choose anchors {round_ + 1}", partial(_plan_parts, round_), partial(_plan, round_)),
        Stage(
            f"verify copies {round_ + 1}", partial(_verify_parts, round_), partial(_verify, round_)
        ),
    )


DUPLICATE_STAGES: tuple[Stage, ...] = (
    Stage("link still frames", _has_frames, _link_frames),
    Stage("index hashes", lambda corpus: int(corpus.size > hash_index.EXACT_UP_TO), _index),
    Stage("find candidates", lambda corpus: row_parts(corpus.size, _SEARCH_ROWS), _search),
    Stage("match sketches", lambda corpus: row_parts(corpus.size, _MATCH_ROWS), _match),
    *(stage for round_ in range(anchors.ROUNDS) for stage in _round(round_)),
    Stage("index links", lambda corpus: int(corpus.options.linkage is not None), _link_index),
    Stage("link hashes", _link_parts, _link),
    Stage("group copies", lambda corpus: 1, _conclude),
)
