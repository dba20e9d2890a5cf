"""Inputs and targets: two series in which files of the same name show the same scene.

Class folders can repeat names too, but their pictures are unrelated. A backup has the same bytes.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from pixsift.annotations.appearance import Thumbnail, thumbnail_of
from pixsift.annotations.companions import MOST_OWNERS, Series, StemIndex, spread
from pixsift.annotations.lookup import Images
from pixsift.annotations.names import words_of
from pixsift.sources.folders import ListedFile
from pixsift.sources.source import Source

# With fewer pairs than this, a likeness can be chance.
FEWEST_PAIRS, SAMPLED_PAIRS = 3, 8
# Of each of the two series, this share has a file of its name in the other.
PAIRED_SHARE = 0.8
# Of the sample, this share is more like that file than like any other, and at least this alike.
MATCHED_SHARE, LEAST_LIKENESS = 0.75, 0.3
TWINS = 0.02
# After this many series in a row that only repeat names, the rest are taken to do the same.
MOST_MISSES = 6
# Pixels cannot tell a smaller copy from the input of super-resolution, so the name has to.
COPY_WORDS = frozenset(
    {"backup", "backups", "bak", "copy", "copies", "old", "duplicate", "duplicates", "dup", "dups"}
    | {"thumb", "thumbs", "thumbnail", "thumbnails", "preview", "previews", "resized", "small"}
)
# No class is called like this, so the pixels need not be alike: a depth map's hardly are.
PAIR_WORDS = frozenset(
    {"input", "inputs", "target", "targets", "output", "outputs", "gt", "depth"}
    | {"lr", "hr", "lq", "hq"}
)


def find_pairs(
    source: Source, listed: dict[Series, list[ListedFile]], images: Images
) -> set[tuple[int, int]]:
    """Rows of an image and of its partner. The series with more bytes is the one that is judged."""
    every = [item for item in listed.items() if len(item[1]) > 1]
    if len(every) < 2:
        return set()
    every.sort(key=lambda item: -sum(file.size for file in item[1]))
    stems, thumbnail = StemIndex(images), cache(partial(thumbnail_of, source))
    judged: dict[int, int] = {}
    pairs, misses = set(), 0
    for number, (series, own) in enumerate(every):
        sample = spread(own, SAMPLED_PAIRS)
        near = Counter(
            judged[r] for file in sample for r in stems.of(file.path, judged.__contains__)
        )
        for other, others in (every[at] for at, _ in near.most_common(MOST_OWNERS)):
            if _is_copy_of(series, other) or not (found := _matched_by_name(own, others)):
                continue
            is_named = not PAIR_WORDS.isdisjoint(_differing_words(series, other))
            if is_named or _show_the_same(
                [tuple(map(thumbnail, p)) for p in spread(found, SAMPLED_PAIRS)]
            ):
                pairs |= {(images.rows[first], images.rows[partner]) for first, partner in found}
                misses = 0
                break
            misses += 1
        else:
            judged |= {images.rows[file.path]: number for file in own}
        if misses >= MOST_MISSES:
            break
    return pairs


def _differing_words(one: Series, other: Series) -> set[str]:
    own, others = (set(words_of(f"{each.folder} {each.affix}")) for each in (one, other))
    return own ^ others


def _is_copy_of(one: Series, other: Series) -> bool:
    is_converted = (one.folder, one.affix) == (other.folder, other.affix)
    return is_converted or not COPY_WORDS.isdisjoint(_differing_words(one, other))


def _matched_by_name(own: list[ListedFile], others: list[ListedFile]) -> list[tuple[str, str]]:
    if len(own) < PAIRED_SHARE * len(others):
        return []
    images = Images([file.path for file in others])
    stems = StemIndex(images)
    found = [(images.paths[rows[0]], f.path) for f in own if len(rows := stems.of(f.path)) == 1]
    is_whole = len(found) >= PAIRED_SHARE * len(own)
    return found if is_whole and len(dict(found)) >= PAIRED_SHARE * len(others) else []


def _show_the_same(sample: Sequence[Sequence[Thumbnail | None]]) -> bool:
    """One process made each partner from its image, so the ratios of their sizes repeat."""
    pairs = [(one, other) for one, other in sample if one and other and one.digest != other.digest]
    if len(pairs) < max(FEWEST_PAIRS, MATCHED_SHARE * len(sample)):
        return False
    ratios = np.array([np.divide(one.size, other.size) for one, other in pairs])
    is_steady = np.isclose(ratios[:, None], ratios, rtol=0.05).all(axis=2).sum(axis=1) > 1
    firsts, partners = (np.array([pair[at].outline for pair in pairs]) for at in (0, 1))
    likeness = np.abs(np.einsum("ikp,jkp->ijk", firsts, partners)).max(axis=2)
    own = likeness.diagonal()
    lead, usual = own - likeness.max(axis=1), np.median(likeness, axis=1)
    # One scene can be in the sample twice, at two scales.
    is_best = (lead >= 0) | ((lead >= -TWINS) & (own - usual >= LEAST_LIKENESS))
    is_match = is_best & (own >= LEAST_LIKENESS)
    return bool((is_match & is_steady).mean() >= MATCHED_SHARE)
