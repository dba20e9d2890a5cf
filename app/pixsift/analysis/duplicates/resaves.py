"""Pictures that no group took, although they are one of its members saved again.

The member may only just match its anchor, as a tilted variant does, and a smaller save of it then
fails. Such a save holds nothing that the member lacks, so it can share the member's tie, and no
chain forms.
"""

import numpy as np

from pixsift.analysis.corpus import Corpus, pair_keys, required
from pixsift.analysis.duplicates.candidates import SAME_OUTLINE
from pixsift.analysis.duplicates.changes import RESIZED
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group, keys_of
from pixsift.analysis.duplicates.motion import in_one_video
from pixsift.arrays import Array


def proposals(corpus: Corpus, checked: Array) -> Array:
    """(n, 2) pairs of a member and a leftover with its outline, at most one for each leftover."""
    grouping = group(checked, corpus.size, DEFAULT_STRENGTH)
    distance = required(corpus, "matched_distance")
    is_free = grouping.anchor < 0
    is_member = ~is_free & ~grouping.differs & (grouping.anchor != np.arange(corpus.size))
    close = np.flatnonzero(distance < SAME_OUTLINE)
    ends = required(corpus, "matched")[close[distance[close].argsort(kind="stable")]].T
    ends = np.where(is_free[ends[1]], ends, ends[::-1])
    ends = ends[:, is_member[ends[0]] & is_free[ends[1]]]
    ends = ends[:, ~in_one_video(corpus, ends) & ~np.isin(pair_keys(ends), keys_of(checked))]
    pairs = ends[:, np.unique(ends[1], return_index=True)[1]]
    return np.asarray(pairs[:, np.lexsort(pairs[::-1])].T, np.int32)


def joining(size: int, checked: Array, tried: Array) -> Array:
    """Of the `tried` proposals those that hold, and for each a pair with the member's anchor."""
    is_saved_again = np.isin(tried["pair_change"], (0, RESIZED)) & ~tried["pair_differs"]
    is_derived = tried["pair_plain"] & (tried["pair_merit"] >= 0)
    saves = tried[is_saved_again & is_derived & (tried["pair_strength"] >= DEFAULT_STRENGTH)]
    if not len(saves):
        return np.asarray(saves)
    members, keys = saves["pair_first"], keys_of(checked)
    anchors, order = group(checked, size, DEFAULT_STRENGTH).anchor[members], keys.argsort()
    ties = checked[order[keys[order].searchsorted(pair_keys(np.stack([anchors, members])))]]
    for end in ("pair_first", "pair_second"):
        ties[end] = np.where(ties[end] == members, saves["pair_second"], ties[end])
    ties["pair_strength"] = np.minimum(ties["pair_strength"], saves["pair_strength"])
    ties["pair_change"] |= saves["pair_change"]
    # Only the pair that was compared may say which was made from which.
    ties["pair_merit"], ties["pair_plain"] = 0, False
    return np.concatenate([saves, ties])
