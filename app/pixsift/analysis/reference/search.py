"""Each picture's shortlist: the few of the reference that are worth a closer look."""

from dataclasses import dataclass, field

import numpy as np

from pixsift.analysis.corpus import Corpus, CorpusOptions, required
from pixsift.analysis.duplicates import candidates
from pixsift.analysis.duplicates.candidates import CANDIDATES
from pixsift.analysis.duplicates.fingerprints import hashes_of_views
from pixsift.analysis.duplicates.whole_files import twins_among
from pixsift.analysis.embeddings import neighbours
from pixsift.analysis.graphs import ranks_within
from pixsift.analysis.source_groups import candidates as variants
from pixsift.analysis.source_groups.index import sharing_keypoints
from pixsift.analysis.source_groups.keypoints import KEYPOINTS
from pixsift.arrays import Array, Columns, Rows
from pixsift.picture import WORKING_SIDE, Picture

# A variant is sought among this many by keypoints, and as many by embedding or by outline.
_POOLED = 3
# Of those, at most this many are verified, and only if they stand out by this much merit.
_VARIANTS, _STANDS_OUT = 2, 1.0
# Rows whose arrays fit the processor's cache.
_BLOCK = 16

# Rows of the reference, padded with -1. `copies` are by outline, and `worth` aligning or not.
SHORTLIST = np.dtype(
    [
        ("row", "i4"),
        ("copies", "i4", CANDIDATES),
        ("distance", "f4", CANDIDATES),
        ("worth", "?", CANDIDATES),
        ("variants", "i4", _VARIANTS),
    ]
)


def reference_of(corpus: Corpus) -> Corpus:
    assert corpus.reference is not None
    return corpus.reference


@dataclass
class Joined:
    """Some rows of a corpus and then some of its reference, so that the two can be compared.

    It has the `given` columns, and the measurements. `undecoded` says that a picture was missing.
    """

    corpus: Corpus
    own: Rows
    others: Rows
    given: dict[str, Array | None] = field(default_factory=dict)
    undecoded: bool = False
    reference = None
    options = CorpusOptions()

    @property
    def size(self) -> int:
        return len(self.own) + len(self.others)

    def column(self, name: str) -> Array | None:
        if name not in self.given:
            theirs = reference_of(self.corpus).column(name)
            ours = None if theirs is None else required(self.corpus, name)[self.own]
            self.given[name] = (
                None if theirs is None else np.concatenate([ours, theirs[self.others]])
            )
        return self.given[name]

    def previous(self, name: str) -> None:
        return None

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        if row < len(self.own):
            found = self.corpus.picture(int(self.own[row]), longest)
        else:
            found = reference_of(self.corpus).picture(
                int(self.others[row - len(self.own)]), longest
            )
        self.undecoded |= found is None
        return found


def keypoint_partners(corpus: Corpus) -> Columns:
    """For each row, those of the reference with which it shares the most keypoints."""
    both = Joined(corpus, np.arange(corpus.size), np.arange(reference_of(corpus).size))
    rows = np.arange(both.size)
    hashes, places = (required(both, name) for name in KEYPOINTS)
    own, other = sharing_keypoints(hashes, places, rows >= corpus.size, rows)
    ranks, partners = ranks_within(own, other), np.full((corpus.size, _POOLED), -1, np.int32)
    kept = (own < corpus.size) & (ranks < _POOLED)
    partners[own[kept], ranks[kept]] = other[kept] - corpus.size
    return {"reference_partners": partners}


def shortlists(corpus: Corpus, rows: Rows) -> Array:
    """A SHORTLIST for each of those rows that has anything on it."""
    reference, sketches = reference_of(corpus), required(corpus, "sketch")
    blocks = [np.s_[at : at + _BLOCK] for at in range(0, len(rows), _BLOCK)]
    nearest = _nearest(corpus, rows)
    views = [hashes_of_views(sketches[rows[each]], cropped=nearest is None) for each in blocks]
    found = candidates.gathered(
        required(reference, "phash"),
        corpus.column("reference_index"),
        np.vstack(views),
        None if nearest is None else nearest["rows"],
    )
    outlines = required(reference, "outline")
    distance = np.vstack(
        [candidates.outline_distances(sketches[rows[at]], outlines[found[at]]) for at in blocks]
    )
    twins, apart = twins_among(corpus, rows, reference, corpus.column("reference_file_index"))
    found, distance = np.hstack([found, twins]), np.hstack([distance, apart])
    partner = np.full(len(rows), -1)
    if nearest is not None:
        partner = np.where(candidates.stands_out(nearest["cosines"]), nearest["rows"][:, 0], -1)
    lists = np.empty(len(rows), SHORTLIST)
    lists["row"], lists["variants"] = rows, -1
    lists["copies"], lists["distance"] = copies, distance = candidates.ranked(
        found, distance, partner
    )
    # A copy's neighbours in the reference are its original's too.
    lists["worth"] = candidates.worth_aligning(copies, distance, distance[:, None], partner)
    if corpus.column("reference_partners") is not None:
        for at in blocks:
            lists["variants"][at] = _variants(
                corpus, lists[at], None if nearest is None else nearest[at]
            )
    return np.asarray(lists[lists["worth"].any(axis=1) | (lists["variants"][:, 0] >= 0)])


def _nearest(corpus: Corpus, rows: Rows) -> Array | None:
    """None unless one model embedded both sets."""
    reference = reference_of(corpus)
    if (theirs := reference.column("embedding")) is None:
        return None
    centres, cells = map(reference.previous, ("cell_centres", "cells"))
    return neighbours.search_from_outside(
        required(corpus, "embedding")[rows], theirs, centres, cells
    )


def _variants(corpus: Corpus, lists: Array, nearest: Array | None) -> Array:
    """The pool is judged as for source groups, and what stands out from the rest of it is taken."""
    alike = lists["copies"] if nearest is None else nearest["rows"]
    partners = required(corpus, "reference_partners")[lists["row"]]
    pool = np.sort(np.hstack([partners, alike[:, :_POOLED], lists["copies"][:, :1]]))
    pool[:, 1:][pool[:, 1:] == pool[:, :-1]] = -1
    at, ranks = np.nonzero(pool >= 0)
    both = Joined(corpus, lists["row"], pool[at, ranks])
    ends = np.stack([at, len(lists) + np.arange(len(at))])
    if nearest is not None:
        cosines = nearest["cosines"][:, : neighbours.NEIGHBOURS].clip(-1)
        both.given["nearest_similarity"] = np.vstack([cosines, cosines[at]])
        is_nearest = pool[at, ranks] == nearest["rows"][at, 0]
        both.given["nearest"] = np.append(np.full(len(lists), -1), np.where(is_nearest, at, -1))[
            :, None
        ]
    has_keypoints = (required(both, "keypoint_hash")[ends, 0] > 0).all(axis=0)
    merit = np.zeros(pool.shape, np.float32)
    if has_keypoints.any():
        merit[at[has_keypoints], ranks[has_keypoints]] = variants.merit_of(
            both, ends[:, has_keypoints]
        )
    order = np.argsort(-merit, axis=1, kind="stable")
    pool, merit = (np.take_along_axis(each, order, 1) for each in (pool, merit))
    lead = merit - variants.RIVAL_SHARE * merit[:, [variants.RIVAL]]
    return np.where((merit >= variants.LEAST_MERIT) & (lead >= _STANDS_OUT), pool, -1)[
        :, :_VARIANTS
    ]
