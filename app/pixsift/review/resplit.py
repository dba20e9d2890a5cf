"""New splits for an export, in which no group of images is parted, and what they would cost."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from pixsift.analysis.splitting import split_groups
from pixsift.arrays import Array
from pixsift.errors import InvalidInputError
from pixsift.review.filters import Text
from pixsift.review.footage import footage_links, interleaved_links
from pixsift.review.layout import pair_rows
from pixsift.review.results import Mask, Results, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.split_links import Links, linked_groups, pattern_links, video_links
from pixsift.splits import NO_SPLIT, SPLITS, TEST, TRAIN, VAL

MEND, USUAL_SHARES = "mend", "80/10/10"
# A split that is off by more than this part of its share, and by a point and an image, is told of.
TOLERANCE, LEAST_MISS = 0.2, 0.01
NAMES = SPLITS[TRAIN:]


class Resplit(BaseModel):
    model_config = ConfigDict(frozen=True)

    resplit: Text | None = Field(
        default=None,
        description="New splits: the shares of train, val and test, such as `80/10/10`. "
        "Or `mend`, for the least change that leaves no group in two splits.",
    )
    group_by: Text | None = Field(
        default=None,
        description="Paths in which this regular expression finds the same stay together.",
    )
    group_column: Text | None = Field(
        default=None,
        description="Images with the same value in this column of a list stay together.",
    )

    @property
    def is_asked(self) -> bool:
        """A request that cannot be understood is refused here too."""
        return self.shares() is not None or bool(self.resplit)

    def shares(self) -> Array | None:
        """Of train, val and test, or None if no new ones are asked for."""
        if not self.resplit and (self.group_by or self.group_column):
            raise InvalidInputError("Groups are for new splits. Ask for those too: 80/10/10.")
        if not self.resplit or self.resplit.strip().lower() == MEND:
            return None
        # Between slashes, a comma is a decimal one.
        between = "[/:]" if re.search("[/:]", self.resplit) else r"[-,;\s]+"
        words = re.split(between, self.resplit.replace("%", "").strip())
        try:
            parts = [float(word.replace(",", ".")) for word in words]
        except ValueError:
            parts = []
        is_whole = any(math.isclose(sum(parts), whole, rel_tol=0.011) for whole in (1, 10, 100))
        if len(parts) not in (2, 3) or min(parts) < 0 or not parts[0] or not is_whole:
            raise InvalidInputError(
                f"{self.resplit[:60]!r} gives no splits. Write the shares of train, val and test, "
                f"which add up to 100, as in 80/10/10 or 80/0/20. Or write {MEND}."
            )
        return np.array([part / sum(parts) for part in (*parts, 0)[:3]])


@dataclass(frozen=True)
class NewSplits:
    """`split` has a place for every row. `notes` say why it is not quite what was asked for."""

    split: Array
    groups: int = 0
    largest_group: int = 0
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Counts:
    """Images by split, as they are and as they would be, and how many change their split."""

    name: str
    before: dict[str, int]
    after: dict[str, int]
    moved: int


@dataclass(frozen=True)
class Preview:
    """Classes that a split would lack come first, then the largest."""

    images: Counts
    classes: list[Counts]
    class_count: int
    groups: int
    largest_group: int
    notes: list[str]


def resplit(
    snapshot: Snapshot, wanted: Resplit, among: Mask, by_column: Links | None = None
) -> NewSplits:
    """For the images in `among`. One that is left out still ties its group together."""
    results, shares = snapshot.labelled, wanted.shares()
    if shares is None and not results.has_splits:
        raise InvalidInputError("There are no splits to mend. Give shares, such as 80/10/10.")
    if not among.any():
        return NewSplits(results.split)
    asked = {"column has no value for": by_column} if by_column else {}
    if wanted.group_by:
        asked["pattern does not match"] = pattern_links(snapshot.results, wanted.group_by)
    total = np.count_nonzero(among)
    notes = [
        f"The {cause} {count:,} of the {total:,} images, so it keeps those with no other."
        for cause, (rows, _) in asked.items()
        if (count := total - np.count_nonzero(among[rows]))
    ]
    found = _new_splits(snapshot, shares, among, list(asked.values()))
    return replace(found, notes=[*found.notes, *notes])


def _new_splits(
    snapshot: Snapshot, shares: Array | None, among: Mask, asked: list[Links]
) -> NewSplits:
    results, sources = snapshot.labelled, snapshot.sources  # A duplicate group lies within one.
    links = [*asked, pair_rows(results), (sources.rows, sources.first_rows[sources.numbers])]
    whole = linked_groups(results.size, [*links, video_links(results, results.size)])
    if shares is None:
        frames = [(np.arange(results.size), whole), *interleaved_links(snapshot, among)]
        return _mended(results, linked_groups(results.size, frames), among)
    plain = cache(partial(_shared_out, results, whole, among, shares))
    longest = math.ceil(shares[shares > 0].min() * np.count_nonzero(among))
    if results.has_frames and (miss := plain()[1]):
        parts = linked_groups(results.size, [*links, video_links(results, longest, among)])
        if (other := _shared_out(results, parts, among, shares))[1] < miss:
            note = "Whole videos do not fit the shares, so the long ones are cut into stretches."
            return replace(other[0], notes=[note, *other[0].notes])
    notes = []
    for frames in footage_links(snapshot, among, longest):
        wider = linked_groups(results.size, [(np.arange(results.size), whole), *frames])
        tied, more = _shared_out(results, whole, among, shares, wider)
        gaps = _gaps(results, tied, among)
        if not more and not gaps:
            return tied
        found, miss = plain()
        # Fewer leaks are worth a miss, but none as large as that of an empty split.
        is_near = more < miss + 1.5 * shares[shares > 0].min()
        if is_near and gaps <= _gaps(results, found, among):
            note = "Frames stay with their neighbours, which comes before exact shares."
            return replace(tied, notes=[*tied.notes[:-1], note]) if more and not miss else tied
        notes = ["Some neighbouring frames may be parted, or a split or a class would go short."]
    found = plain()[0]
    return replace(found, notes=[*found.notes, *notes])


def preview(results: Results, new: NewSplits, among: Mask, limit: int | None = None) -> Preview:
    rows, ids = results.label_pairs
    width = len(SPLITS) ** 2
    change = np.where(among, results.split * np.int8(len(SPLITS)) + new.split, np.int8(width))
    cells = np.bincount(
        ids * (width + 1) + change[rows], minlength=len(results.classes) * (width + 1)
    )
    tables = cells.reshape(-1, width + 1)[:, :width].reshape(-1, len(SPLITS), len(SPLITS))
    total = np.bincount(change, minlength=width)[:width].reshape(len(SPLITS), -1)
    after, sizes = tables.sum(axis=1), tables.sum(axis=(1, 2))
    lacking = ((after == 0) & (total.sum(axis=0) > 0))[:, TRAIN:] & (sizes > 0)[:, None]
    order = np.lexsort((-sizes, ~lacking.any(axis=1)))[: np.count_nonzero(sizes)]
    notes = [
        f"{name.capitalize()} would have no image of {count:,} of the {len(order):,} classes."
        for name, count in zip(NAMES, lacking.sum(axis=0).tolist(), strict=True)
        if count
    ]
    classes = [_counts(results.classes[at], tables[at]) for at in order[:limit].tolist()]
    groups = new.groups, new.largest_group
    return Preview(_counts("All images", total), classes, len(order), *groups, [*new.notes, *notes])


def _counts(name: str, table: Array) -> Counts:
    before, after = (dict(zip(NAMES, table.sum(at)[TRAIN:].tolist(), strict=True)) for at in (1, 0))
    return Counts(name, before, after, int(table.sum() - table.trace()))


def _gaps(results: Results, new: NewSplits, among: Mask) -> int:
    """The empty cells in the table of class by split."""
    counts = (results.count_by_class(among & (new.split == split)) for split in (TRAIN, VAL, TEST))
    return sum(int((each == 0).sum()) for each in counts)


def _mended(results: Results, group: Array, among: Mask) -> NewSplits:
    """Each group goes where most of it is, and in a tie to test or val."""
    counted = among & (results.split != NO_SPLIT)
    cells = group[counted] * len(SPLITS) + results.split[counted]
    table = np.bincount(cells, minlength=results.size * len(SPLITS)).reshape(-1, len(SPLITS))
    best = (TEST - table[:, :NO_SPLIT:-1].argmax(axis=1)).astype(np.int8)
    for split in (TEST, VAL):
        best[_refill(table, best, split)] = split
    unlabelled, notes = _unlabelled_splits(results, group, among)
    best = np.where(unlabelled, unlabelled, best)
    new = np.where(counted, best[group], results.split)
    sizes = (np.bincount(each[counted], minlength=len(SPLITS)) for each in (results.split, new))
    notes += [
        f"{name.capitalize()} would keep only {after:,} of {before:,} images. New shares refill it."
        for name, before, after in zip(SPLITS, *sizes, strict=True)
        if 2 * after < before
    ]
    members = np.bincount(group[among])
    return NewSplits(new, int(np.count_nonzero(members)), int(members.max()), notes)


def _refill(table: Array, best: Array, split: int) -> Rows:
    """If training would drain the split, the groups that bring it back with the fewest moves."""
    own = np.flatnonzero(table[:, split])
    counts, sizes = table[own], table[own].sum(axis=1)
    size = counts[:, split].sum()
    if (lost := size - sizes[best[own] == split].sum()) <= TOLERANCE * size:
        return own[:0]
    order = np.argsort((counts[:, TRAIN] - counts[:, split]) / sizes, kind="stable")
    order = order[(best[own[order]] == TRAIN) & (sizes[order] < 2 * lost)]
    return np.asarray(own[order[np.cumsum(sizes[order]) - sizes[order] / 2 < lost]])


def _unlabelled_splits(results: Results, group: Array, among: Mask) -> tuple[Array, list[str]]:
    """By group, the split that it stays in for having images in one that has no labels, or 0."""
    fixed, notes = np.zeros(results.size, np.int8), []
    labelled = results.count_by_split(results.annotated)
    for split in (VAL, TEST) if labelled[TRAIN] else ():
        if not labelled[split] and (own := among & (results.split == split)).any():
            fixed[group[own]] = split
            notes.append(
                f"No image in {SPLITS[split]} has a label, so these {np.count_nonzero(own):,} "
                "stay there with their groups, on top of the shares."
            )
    return fixed, notes


def _shared_out(
    results: Results, group: Array, among: Mask, shares: Array, wider: Array | None = None
) -> tuple[NewSplits, float]:
    """And by how much it misses the shares, if that is worth telling.

    `wider` groups stay whole too, but follow no image into a split that has no labels.
    """
    fixed, notes = _unlabelled_splits(results, group, among)
    new = results.split.copy()
    if 0 < 2 * results.split_sizes[NO_SPLIT] <= results.size:
        if count := np.count_nonzero(among & (new == NO_SPLIT)):
            notes.append(f"Images that are in no split stay in none: {count:,}.")
        among = among & (new != NO_SPLIT)
    if fixed.any():
        new = np.where(among & (fixed[group] > 0), fixed[group], new)
        among = among & (fixed[group] == 0)
    if not len(rows := np.flatnonzero(among)):
        return NewSplits(new, notes=notes), 0
    group = group if wider is None else wider
    sizes = np.bincount(group[rows], minlength=results.size)
    of_row, sizes = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[group], sizes[sizes > 0]
    # By content, so that the same pictures get the same splits under any name, in any store.
    lots = np.bincount(of_row[rows], results.column("random")[rows]) % 1
    label_rows, label_ids = results.label_pairs
    counted, bare = among[label_rows], np.flatnonzero(among & (results.label_counts == 0))
    groups = of_row[np.append(label_rows[counted], bare)]
    classes = np.append(label_ids[counted], np.full(len(bare), len(results.classes), np.int32))
    used = np.flatnonzero(shares)
    split = used.astype(np.int8)[split_groups(sizes, lots, groups, classes, shares[used])]
    new[rows] = split[of_row[rows]] + TRAIN

    reached = np.bincount(split, sizes, len(shares)) / len(rows)
    off = np.abs(reached - shares)
    is_off = off > np.maximum(TOLERANCE * shares, max(LEAST_MISS, 1 / len(rows)))
    miss = float(off.sum()) * bool(is_off.any() or not reached[used].all())
    if miss:
        largest = int(sizes.argmax())
        example = shown(results.paths[rows[(of_row[rows] == largest).argmax()]])
        notes.append(_why_missed(sizes, example, reached))
    return NewSplits(new, len(sizes), int(sizes.max()), notes), miss


def _why_missed(sizes: Array, example: str, reached: Array) -> str:
    largest, total = int(sizes.max()), int(sizes.sum())
    cause = "there are too few images"
    if largest > 1:
        cause = (
            f"one group holds {largest:,} of the {total:,} images, such as {example}, "
            "and a group stays in one split"
        )
    closest = "/".join(f"{100 * share:.0f}" for share in reached)
    return f"These shares cannot be met: {cause}. This comes to {closest}."
