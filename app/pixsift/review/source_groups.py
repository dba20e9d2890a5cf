"""Source groups: the images made from one picture or one run of footage, which belong in one split.

They are what the scan tied together, less what people took apart. Identical files and duplicate
groups always lie wholly inside one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH
from pixsift.analysis.graphs import components
from pixsift.arrays import Array
from pixsift.review.decisions import ALL_OTHERS
from pixsift.review.groups import DuplicateGroups, Groups, matched, numbered
from pixsift.review.layout import only_partners
from pixsift.review.results import Mask, Results
from pixsift.splits import TEST, TRAIN, VAL

SOURCE_GROUP = "source_group"


@dataclass(frozen=True)
class SourceGroups(Groups):
    results: Results

    @cached_property
    def has_split(self) -> dict[int, Mask]:
        """By split: for each group, whether a member is in it."""
        return {split: self.any_member(self.results.split == split) for split in (TRAIN, VAL, TEST)}

    @cached_property
    def spans_splits(self) -> Mask:
        return np.asarray(np.count_nonzero([*self.has_split.values()], axis=0) > 1)

    @cached_property
    def leaked(self) -> Mask:
        """The images whose source is in another split too."""
        return self.members_of(self.spans_splits) & (self.results.split > 0)

    @cached_property
    def trained_on(self) -> Mask:
        """The images of val and test whose source is in training, before any cleaning."""
        return self.members_of(self.has_split[TRAIN]) & self.results.in_evaluation

    def training_side(self, tested: Mask) -> Mask:
        """The training images that share a source with one of these."""
        return np.asarray(self.members_of(self.any_member(tested)) & (self.results.split == TRAIN))


def source_groups(duplicates: DuplicateGroups, apart: Sequence[tuple[int, int]]) -> SourceGroups:
    """`apart` are the pairs of rows that a person said are not of one source."""
    results = duplicates.results
    labels = results.remember("source labels", lambda: _as_scanned(results))
    copies = results.content[np.stack([duplicates.rows, duplicates.first_rows[duplicates.numbers]])]
    # Under a lowered threshold, a duplicate group can reach across the scan's groups.
    across = labels[copies].compress(labels[copies[0]] != labels[copies[1]], axis=1)
    if not across.size and not apart:
        return results.remember("source groups", lambda: _of_labels(results, labels))
    labels = components(len(labels), across)[labels]
    if pairs := [results.content[[*pair]] for pair in apart if pair[1] != ALL_OTHERS]:
        labels = _cut(results, labels, copies, np.array(pairs))
    if alone := [results.content[row] for row, other in apart if other == ALL_OTHERS]:
        # The rest stay together, even where this image was what tied them.
        picture = components(len(labels), copies)
        labels = np.where(np.isin(picture, picture[alone]), len(labels) + picture, labels)
    return _of_labels(results, labels)


def with_several_pictures(sources: SourceGroups, duplicates: DuplicateGroups) -> Mask:
    """For each source group, whether it is more than one duplicate group."""
    of_first = duplicates.of_row[sources.first_rows]
    return np.asarray(np.hstack([duplicates.sizes, 1])[of_first] < sources.sizes)


def links_of(results: Results) -> tuple[Array, Array]:
    """The (2, n) contents that the scan tied on their pixels, and the strength of each tie."""
    if not results.has(SOURCE_GROUP):
        return np.zeros((2, 0), np.int32), np.zeros(0, np.float32)
    arrays = results.arrays
    ends = results.remember(
        "source links",
        lambda: np.stack([arrays["source_link_first"], arrays["source_link_second"]]),
    )
    return ends, arrays["source_link_strength"]


def _as_scanned(results: Results) -> Array:
    """For each content, the lowest of its group. Results from before source groups tie none."""
    own = np.arange(results.content_count, dtype=np.int32)
    found = results.arrays.get(SOURCE_GROUP, own)
    return np.where(found < 0, own, found)


def _of_labels(results: Results, labels: Array) -> SourceGroups:
    of_row = results.spread(labels, -1)
    of_row[only_partners(results)] = -1
    return SourceGroups(*numbered(of_row), results)


def _cut(results: Results, labels: Array, copies: Array, pairs: Array) -> Array:
    """The labels once the weakest ties between the contents of each pair are cut."""
    pairs = pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]]
    touched = np.isin(labels, labels[pairs], kind="table")
    contents, place = np.flatnonzero(touched), touched.cumsum() - 1
    picture = components(len(contents), place[copies.compress(touched[copies[0]], axis=1)])
    ties = results.remember("source ties", lambda: _ties(results))
    ties = picture[place[ties.compress(touched[ties[0]] & touched[ties[1]], axis=1)]]
    cut = labels.copy()
    cut[contents] = contents[_joined(len(contents), ties, picture[place[pairs]])[picture]]
    return cut


def _joined(size: int, ties: Array, apart: Array) -> Array:
    """Kruskal's algorithm with cannot-link constraints, on (2, n) ties from the strongest down."""
    root = np.arange(size)
    # A part that no constraint names always takes its strongest tie, so those are joined at once,
    # as in Borůvka's algorithm. Only the ties between named parts are left to go through in turn.
    while True:
        ties = ties.compress(ties[0] != ties[1], axis=1)
        strongest = np.full(size, ties.shape[1])
        np.minimum.at(strongest, ties.T.ravel(), np.arange(ties.size) // 2)
        strongest[root[apart]] = ties.shape[1]
        if not len(taken := strongest[strongest < ties.shape[1]]):
            break
        above = components(size, ties[:, taken])
        root, ties = above[root], above[ties]
    forbidden = np.sort(root[apart])
    for tie in dict.fromkeys(map(tuple, ties.T.tolist())):
        low, high = sorted(root[[*tie]])
        if low != high and not (forbidden == (low, high)).all(axis=1).any():
            root[root == high] = low
            forbidden = np.sort(root[apart])
    return root


def _ties(results: Results) -> Array:
    """All that the scan's groups rest on: its links and its copies, the strongest first."""
    (ends, strength), found = links_of(results), matched(results, DEFAULT_STRENGTH)
    copies = np.flatnonzero(found.anchor >= 0) if results.has(SOURCE_GROUP) else ends[0]
    # A copy is closer than any variant.
    strength = np.append(strength, 1 + found.strength[copies])
    return np.hstack([ends, [copies, found.anchor[copies]]])[
        :, np.argsort(-strength, kind="stable")
    ]
