"""A dataset in numbers: what stays, what goes and why, and how far each review has come."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.review.actions import DUPLICATES, Mode
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot, Threshold, require_check
from pixsift.review.verdict import COPY


@dataclass(frozen=True)
class CheckSummary:
    """Of a check, or of duplicates, where the flagged images are the copies."""

    name: str
    title: str
    description: str
    mode: Mode
    not_run: str | None  # why, if it did not
    threshold: Threshold | None
    flagged: int | None  # None when it did not run or is off
    reviewed: int  # of the flagged
    excluded: int  # left out of the manifest by it


@dataclass(frozen=True)
class Summary:
    images: int
    stays: int
    goes: int
    goes_unreviewed: int  # readable, and left out on the machine's word alone
    unreadable: int
    outdated: int
    held: int  # undecided copies that stay because they differ from their keeper
    duplicate_groups: int
    similar_groups: int
    reasons: dict[str, int]  # each image under its weightiest reason, so these add up to `goes`
    tags: dict[str, int]
    checks: list[CheckSummary]


def summarise(snapshot: Snapshot) -> Summary:
    results, verdict, decisions = snapshot.results, snapshot.verdict, snapshot.decisions
    reasons, counted = {}, np.zeros(results.size, bool)
    for reason, mask in verdict.reasons.items():
        if count := _count(mask & ~counted):
            reasons[reason] = count
        counted |= mask
    return Summary(
        images=results.size,
        stays=_count(verdict.stays),
        goes=_count(~verdict.stays),
        goes_unreviewed=_count(~verdict.stays & ~verdict.reviewed & results.readable),
        unreadable=_count(~results.readable),
        outdated=_count(verdict.outdated),
        held=_count(verdict.held & verdict.stays & ~verdict.decided),
        duplicate_groups=snapshot.groups.count,
        similar_groups=snapshot.similar.count,
        reasons=reasons,
        tags={tag: _count(decisions.tagged(tag)) for tag in decisions.tags},
        checks=[summarise_check(snapshot, name) for name in snapshot.modes],
    )


def summarise_check(snapshot: Snapshot, name: str) -> CheckSummary:
    verdict, mode = snapshot.verdict, snapshot.modes[require_check(name)]
    if name == DUPLICATES:
        title, description = "Duplicates", "A copy of another image, which is kept in its place."
        flags, reason = (None if mode == "off" else verdict.is_copy), COPY
    else:
        title, description = CHECKS[name].title, CHECKS[name].description
        flags, reason = snapshot.flags.get(name), name
    return CheckSummary(
        name=name,
        title=title,
        description=description,
        mode=mode,
        not_run=snapshot.why_not_run(name),
        threshold=snapshot.threshold(name) if snapshot.ran(name) else None,
        flagged=None if flags is None else _count(flags),
        reviewed=0 if flags is None else _count(flags & verdict.reviewed),
        excluded=_count(verdict.reasons[reason]) if reason in verdict.reasons else 0,
    )


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
