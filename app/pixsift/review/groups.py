"""Groups of images, and duplicate groups after what people have said about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.duplicates.groups import MATCH_COLUMNS, Grouping, group
from pixsift.analysis.duplicates.lineage import Merit
from pixsift.arrays import Array
from pixsift.review.decisions import ALONE, WITH_IDENTICAL
from pixsift.review.layout import only_partners
from pixsift.review.results import Mask, Results, Rows, Values

# A picture in this many classes is a placeholder, unless over this share are in several.
PLACEHOLDER_CLASSES, TAGGED_SHARE = 5, 0.1


@dataclass(frozen=True)
class Groups:
    """Groups of two or more, numbered from 0 in the order of their first paths."""

    of_row: NDArray[np.int32]  # -1 outside any group
    first_rows: Rows

    @property
    def count(self) -> int:
        return len(self.first_rows)

    @cached_property
    def rows(self) -> Rows:
        """The members of all groups."""
        return np.flatnonzero(self.of_row >= 0)

    @cached_property
    def numbers(self) -> NDArray[np.int32]:
        """The group of each of `rows`."""
        return self.of_row[self.rows]

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.numbers, minlength=self.count)

    def members(self, number: int) -> Rows:
        return self.rows.compress(self.numbers == number)

    def of_content(self, results: Results) -> Array:
        """Each content's group, or a number of its own. Identical files share it even if parted."""
        numbers = self.count + np.arange(results.content_count)
        numbers[results.content[self.rows]] = self.numbers
        return numbers

    def any_member(self, mask: Mask) -> Mask:
        """For each group, whether a member is in the mask."""
        found = np.zeros(self.count, bool)
        found[self.numbers.compress(mask[self.rows])] = True
        return found

    def across(self, values: Array, least: int, among: Mask | None = None) -> Mask:
        """For each group, whether its members have two different values of `least` or more."""
        found, numbers = values[self.rows], self.numbers
        counted = found >= least if among is None else (found >= least) & among[self.rows]
        found, numbers = found.compress(counted), numbers.compress(counted)
        one, mixed = np.zeros(self.count, values.dtype), np.zeros(self.count, bool)
        one[numbers] = found
        mixed[numbers.compress(found != one[numbers])] = True
        return mixed

    def members_of(self, chosen: Mask) -> Mask:
        """For each image, whether its group is among the chosen."""
        return np.append(chosen, False).take(self.of_row)

    def only(self, chosen: Mask) -> "Groups":
        numbers = np.append(np.where(chosen, chosen.cumsum() - 1, -1), -1).astype(np.int32)
        return Groups(numbers.take(self.of_row), self.first_rows[chosen])


@dataclass(frozen=True)
class DuplicateGroups(Groups):
    """With each image's match against its group's anchor, and its place among the members."""

    strength: Values
    change: NDArray[np.uint8]
    differs: Mask
    outdone_in: NDArray[np.int8]  # the Merit that another member has over it, or 0
    version: NDArray[np.int32]  # shared by the same pixels, and -1 if made from another member
    results: Results
    variant: NDArray[np.int32]  # as in the results, but with the classes that people gave

    @cached_property
    def placeholder(self) -> Mask:
        """The images that stand in for missing ones: one picture, filed under many classes.

        Look-alikes that are only held in one group are not one picture. And where many pictures
        are in a few classes each, the folders are tags, and none is a placeholder.
        """
        results, rows, width = self.results, self.rows, len(self.results.classes) or 1
        version = (self.version if results.has("pair_merit") else results.content)[rows]
        source = np.zeros(self.count, np.int64)
        np.maximum.at(source, self.numbers, version)
        picture = np.where(version < 0, source[self.numbers], version)
        filed = (results.label_counts[rows] == 1) & (not results.has_boxes)
        places = np.unique(picture[filed] * width + results.label[rows[filed]])
        classes = np.bincount(places // width, minlength=results.content_count)
        many, found = classes >= PLACEHOLDER_CLASSES, np.zeros(results.size, bool)
        if np.count_nonzero((classes > 1) & ~many) <= TAGGED_SHARE * results.content_count:
            found[rows] = many[picture]
        return found

    @cached_property
    def conflicted(self) -> Mask:
        """For each group, whether its annotated members disagree in labels or boxes."""
        return self.across(self.variant, 0, ~self.placeholder)

    @cached_property
    def label_conflict(self) -> Mask:
        return self.members_of(self.conflicted) & self.results.annotated

    @cached_property
    def spanning_splits(self) -> Mask:
        """The images that have a copy in another split."""
        return self.members_of(self.across(self.results.split, 1)) & (self.results.split > 0)

    @cached_property
    def tiers(self) -> NDArray[np.intp]:
        """0 with a label conflict, 1 if a copy may add something, 2 if changed, 3 if identical."""
        changed = self.across(self.results.content, 0)
        uncertain = self.any_member(self.differs) | self.across(self.version, 0)
        return np.select([self.conflicted, changed & uncertain, changed], [0, 1, 2], 3)

    @cached_property
    def weakest(self) -> Values:
        lowest = np.ones(self.count, np.float32)
        np.minimum.at(lowest, self.numbers, self.strength[self.rows])
        return lowest


def duplicate_groups(
    results: Results, threshold: float, separation: NDArray[np.uint8]
) -> DuplicateGroups:
    size = results.content_count
    found = matched(results, threshold)
    joined = found.anchor >= 0
    joined[results.content[(separation == WITH_IDENTICAL) & results.readable]] = False
    # Files with the same content always share a label; the upper half is for those alone.
    labels = results.spread(np.where(joined, found.anchor, size + np.arange(size)), -1)
    labels[(separation == ALONE) | only_partners(results)] = -1
    outdone_in, version = _versions(results, np.where(joined, found.anchor, -1), threshold)
    return DuplicateGroups(
        *numbered(labels),
        strength=results.spread(np.where(joined, found.strength, 1).astype(np.float32), 1),
        change=results.spread(np.where(joined, found.change, 0).astype(np.uint8), 0),
        differs=results.spread(joined & found.differs, False),
        outdone_in=results.spread(outdone_in, 0),
        version=results.spread(version, -1),
        results=results,
        variant=results.variant,
    )


def matched(results: Results, threshold: float) -> Grouping:
    if not results.content_count:
        return Grouping(*(np.zeros(0, kind) for kind in (np.int32, np.float32, np.uint8, bool)))
    pairs = {name: results.arrays[name] for name in MATCH_COLUMNS}
    return group(pairs, results.content_count, threshold)


def _versions(results: Results, anchor: Array, threshold: float) -> tuple[Array, Array]:
    """`outdone_in` and `version` for each content, from the pairs within its group."""
    outdone_in, version = np.zeros(len(anchor), np.int8), np.arange(len(anchor), dtype=np.int32)
    if not len(anchor):
        return outdone_in, version
    first, second, strength, _, differs = (results.arrays[name] for name in MATCH_COLUMNS)
    # Results without lineages know only that a member differs from its anchor.
    merit = results.arrays.get("pair_merit", differs * np.int8(Merit.UNMARKED))
    within = (anchor[first] == anchor[second]) & (anchor[first] >= 0) & (strength >= threshold)
    plain = within & ~differs & results.arrays.get("pair_plain", True)
    same, decided = plain & (merit == 0), within & (merit != 0)
    version[second[same]] = first[same]
    version = version[version]
    worse, derived = version[np.where(merit > 0, second, first)], np.zeros(len(anchor), bool)
    outdone_in[worse[decided]], derived[worse[decided & plain]] = np.abs(merit[decided]), True
    return outdone_in[version], np.where(derived[version], -1, version)


def numbered(labels: Array) -> tuple[NDArray[np.int32], Rows]:
    """Number the labels that two or more rows share. -1 is no label."""
    counts = np.bincount(labels + 1)
    counts[0] = 0
    rows = np.flatnonzero((counts > 1)[labels + 1])
    first_of_label = np.full(len(counts), len(labels), np.intp)
    np.minimum.at(first_of_label, labels[rows], rows)
    leaders = first_of_label[labels[rows]]
    first_rows = rows[leaders == rows]
    of_row = np.full(len(labels), -1, np.int32)
    of_row[first_rows] = np.arange(len(first_rows))
    of_row[rows] = of_row[leaders]
    return of_row, first_rows
