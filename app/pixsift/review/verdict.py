"""What stays in the manifest: the one answer for the pages, the API and the command line.

Where the machine is in doubt, the image stays and waits for a person.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pixsift.review.actions import DUPLICATE, DUPLICATES, Mode
from pixsift.review.decisions import TOGETHER, Decisions
from pixsift.review.groups import DuplicateGroups
from pixsift.review.keeper import best_of_each
from pixsift.review.results import Mask, Results, Rows

UNREADABLE, COPY = "unreadable", "duplicate"
TAG_REASON = "tag:"


@dataclass(frozen=True)
class Verdict:
    stays: Mask
    reasons: dict[str, Mask]  # why images go, the weightiest reason first
    flagged: Mask  # by any check that is not off
    keepers: Rows  # by group number
    is_copy: Mask  # in a duplicate group, and not its keeper
    held: Mask  # a copy that may differ from its keeper, so it stays until a person decides
    lapsed: Mask  # its Duplicate tag no longer counts
    decided: Mask  # a person's tag settles it
    outdated: Mask  # tagged, but its file has changed since
    reviewed: Mask  # decided, and not outdated


def decide(
    results: Results,
    decisions: Decisions,
    flags: Mapping[str, Mask],
    modes: Mapping[str, Mode],
    groups: DuplicateGroups,
) -> Verdict:
    nothing = np.zeros(results.size, bool)
    kept = decisions.with_effect("keep")
    rejected = decisions.with_effect("exclude", but=DUPLICATE) & ~kept
    # A file with new content is no longer the copy that was tagged.
    same_file = results.changed_in_scan <= decisions.copy_since
    tagged_copy = decisions.tagged(DUPLICATE) & same_file & ~kept
    chosen = decisions.chosen & kept & ~decisions.outdated
    defects = {name: flag & ~kept for name, flag in flags.items() if modes[name] == "exclude"}
    defective = reduce(np.logical_or, defects.values(), nothing)
    flagged = reduce(np.logical_or, flags.values(), nothing)

    drawbacks = (rejected, defective, tagged_copy, ~chosen, flagged, groups.differs)
    keepers = _by_group(best_of_each(results, groups.rows, groups.numbers, drawbacks), groups)
    is_copy = groups.of_row >= 0
    is_copy[keepers] = False
    held = _only(results, best_of_each(results, *_differing(results, groups, keepers), drawbacks))

    orphans = _orphans(results, decisions, groups, tagged_copy, rejected | defective)
    tagged_copy[keepers] = False
    tagged_copy[best_of_each(results, *orphans, drawbacks)] = False

    reasons = {UNREADABLE: ~results.readable}
    for tag, marked in decisions.marks.items():
        if decisions.tags[tag] == "exclude":
            reasons[TAG_REASON + tag] = tagged_copy if tag == DUPLICATE else marked & ~kept
    reasons |= defects
    if modes[DUPLICATES] == "exclude":
        reasons[COPY] = is_copy & ~held & ~kept
    return Verdict(
        stays=~reduce(np.logical_or, reasons.values()),
        reasons=reasons,
        flagged=flagged,
        keepers=keepers,
        is_copy=is_copy,
        held=held,
        lapsed=decisions.tagged(DUPLICATE) & ~tagged_copy,
        decided=kept | rejected | tagged_copy,
        reviewed=(kept | rejected | tagged_copy) & ~decisions.outdated,
        outdated=decisions.outdated & (kept | rejected | decisions.tagged(DUPLICATE)),
    )


def _differing(results: Results, groups: DuplicateGroups, keepers: Rows) -> tuple[Rows, Rows]:
    """The members that may show something their keeper does not, each with its content.

    Differences are known against the anchor, so a keeper that differs puts all others in doubt.
    """
    rows, keeper = groups.rows, keepers[groups.numbers]
    other_content = results.content[rows] != results.content[keeper]
    rows = rows[other_content & (groups.differs[rows] | groups.differs[keeper])]
    return rows, results.content[rows].astype(np.intp)


def _orphans(
    results: Results, decisions: Decisions, groups: DuplicateGroups, copies: Mask, going: Mask
) -> tuple[Rows, Rows]:
    """Tagged copies that are in no group now and whose original is lost, numbered by original.

    It is lost when it is gone, changed, left out, or was later said to be no duplicate.
    """
    rows = np.flatnonzero(copies & (groups.of_row < 0) & results.readable)
    rows = rows[decisions.original[rows] > 0]
    originals = results.rows_of(decisions.original[rows])
    usable = results.readable & ~copies & ~going & (decisions.separation == TOGETHER)
    changed = results.changed_in_scan[originals] > decisions.copy_since[rows]
    rows = rows[(originals < 0) | ~usable[originals] | changed]
    # In two scans, one original's file may have held two pictures.
    since = decisions.copy_since[rows]
    picture = decisions.original[rows] * (int(since.max(initial=0)) + 1) + since
    return rows, np.unique(picture, return_inverse=True)[1]


def _by_group(rows: Rows, groups: DuplicateGroups) -> Rows:
    ordered = np.empty(groups.count, np.intp)
    ordered[groups.of_row[rows]] = rows
    return ordered


def _only(results: Results, rows: Rows) -> Mask:
    mask = np.zeros(results.size, bool)
    mask[rows] = True
    return mask
