"""A dataset in numbers: what stays, what goes and why, and how far each review has come."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.second_opinion import is_common
from pixsift.review.actions import DUPLICATES
from pixsift.review.box_faults import BoxSummary, summarise_boxes
from pixsift.review.flags import MILD, SEVERE, SEVERITIES, WATCH, FlaggedClass, Grades
from pixsift.review.layers import WRONG_LABEL
from pixsift.review.leaks import Leak, leaks
from pixsift.review.modes import CLASS_FALLBACKS, EVALUATION_SPLITS, EXCLUDING, Mode, require_check
from pixsift.review.reference import REFERENCE, reference_matches
from pixsift.review.results import Mask, shown
from pixsift.review.snapshot import Snapshot, Threshold
from pixsift.review.verdict import COPY, main_reasons
from pixsift.unreadable import DAMAGED, NOT_READ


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
    waiting: int  # flagged images that stay, with no person's decision
    is_common: bool  # so many wait that the defect may be the subject, and nobody has said
    severities: dict[str, int]  # empty where nothing is graded


@dataclass(frozen=True)
class Fallback:
    """A case in which flagged images stay, unless its mode is set to exclude."""

    name: str
    mode: Mode
    spared: int
    pile_ups: list[FlaggedClass]  # empty for the evaluation splits


@dataclass(frozen=True)
class ReferenceSummary:
    """Of the check against another dataset. It is `outdated` once that holds other pictures."""

    state: Literal["current", "outdated", "removed"]
    matches: int
    copies: int  # of the matches, the plain copies
    excluded: int  # left out for that
    waiting: int  # matches that stay, with no person's decision


@dataclass(frozen=True)
class Summary:
    images: int
    stays: int
    goes: int
    goes_unreviewed: int  # readable, and left out with no person's decision
    waiting: int  # flagged by a check, and staying with no person's decision
    unreadable: int
    damaged: int  # of the unreadable
    not_read: int  # the rest of them, which may be sound
    outdated: int
    held: int  # undecided copies that stay because they differ from their keeper
    duplicate_groups: int
    similar_groups: int
    source_groups: int
    sources_not_run: str | None  # why source groups hold only copies, if so
    reasons: dict[str, int]  # each image under its weightiest reason, so these add up to `goes`
    tags: dict[str, int]
    checks: list[CheckSummary]
    leakage: int | None  # images whose source is in another split. None when it did not run
    label_conflicts: int | None  # images with a copy that is annotated differently. Likewise
    disputed: int  # undecided copies that stay because their labels differ from their keeper's
    leaks: list[Leak]  # the one leak figure
    possible_leaks: int  # similar groups that span splits
    fallbacks: list[Fallback]
    reference: ReferenceSummary | None  # None unless it is checked against another dataset
    preferred_folder: str | None
    boxes: BoxSummary | None  # None unless the scan checked any


def summarise(snapshot: Snapshot) -> Summary:
    results, verdict, decisions = snapshot.results, snapshot.verdict, snapshot.decisions
    reasons = {name: count for name, mask in main_reasons(verdict) if (count := _count(mask))}
    waiting = verdict.stays & ~verdict.decided
    return Summary(
        images=results.size,
        stays=_count(verdict.stays),
        goes=_count(~verdict.stays),
        goes_unreviewed=_count(~verdict.stays & ~verdict.reviewed & results.readable),
        waiting=_count(verdict.flagged & waiting),
        unreadable=_count(~results.readable),
        damaged=_count(results.unreadable[DAMAGED]),
        not_read=_count(results.unreadable[NOT_READ]),
        outdated=_count(verdict.outdated),
        held=_count(verdict.copies.uncertain & ~verdict.copies.other_labels & waiting),
        duplicate_groups=snapshot.groups.count,
        similar_groups=snapshot.similar.count,
        source_groups=snapshot.sources.count,
        sources_not_run=snapshot.sources_not_run,
        reasons=reasons,
        tags={tag: _count(decisions.tagged(tag)) for tag in decisions.tags},
        checks=[summarise_check(snapshot, name) for name in snapshot.checks],
        leakage=_count(snapshot.leaked) if snapshot.finds_leaks else None,
        label_conflicts=_count(snapshot.label_conflict) if snapshot.finds_conflicts else None,
        disputed=_count(verdict.copies.other_labels & waiting),
        leaks=leaks(snapshot),
        possible_leaks=_count(snapshot.similar.across(results.split, 1)),
        fallbacks=summarise_fallbacks(snapshot),
        reference=summarise_reference(snapshot),
        preferred_folder=shown(decisions.preferred_folder) or None,
        boxes=summarise_boxes(snapshot),
    )


def summarise_reference(snapshot: Snapshot) -> ReferenceSummary | None:
    if not (facts := snapshot.results.facts.reference):
        return None
    matches, verdict = reference_matches(snapshot.results), snapshot.verdict
    return ReferenceSummary(
        state=facts.state,
        matches=_count(matches.found),
        copies=_count(matches.plain),
        excluded=_count(verdict.reasons[REFERENCE]),
        waiting=_count(matches.found & verdict.stays & ~verdict.decided),
    )


def summarise_fallbacks(snapshot: Snapshot) -> list[Fallback]:
    """Those that apply to this dataset."""
    spared = {name: _count(mask) for name, mask in snapshot.verdict.kept_by_fallback.items()}
    cases: dict[str, list[FlaggedClass]] = {}
    if snapshot.results.in_evaluation.any():
        cases[EVALUATION_SPLITS] = []
    for check, (classes, _) in snapshot.common_flags.items():
        if snapshot.modes[check] in EXCLUDING:
            cases[CLASS_FALLBACKS[check]] = classes
    return [
        Fallback(name, snapshot.fallbacks[name], spared.get(name, 0), classes)
        for name, classes in cases.items()
    ]


def summarise_check(snapshot: Snapshot, name: str) -> CheckSummary:
    verdict, mode = snapshot.verdict, snapshot.modes[require_check(name)]
    if name == DUPLICATES:
        title, description = "Duplicates", "A copy of another image, which is kept in its place."
        flags, reason = (None if mode == "off" else verdict.copies.extra), COPY
    else:
        title, description = CHECKS[name].title, CHECKS[name].description
        flags, reason = snapshot.flags.get(name), name
    waiting = 0 if flags is None else _count(flags & verdict.stays & ~verdict.decided)
    is_unasked = (
        name in CHECKS
        and name != WRONG_LABEL
        and not (name in snapshot.decisions.modes or snapshot.is_chosen(name))
    )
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
        waiting=waiting,
        is_common=is_unasked and bool(is_common(waiting, snapshot.results.size)),
        severities=count_severities(snapshot.grades[name]) if name in snapshot.grades else {},
    )


def count_severities(grades: Grades) -> dict[str, int]:
    """The worst first."""
    return {SEVERITIES[grade]: _count(grades == grade) for grade in (SEVERE, MILD, WATCH)}


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


@dataclass(frozen=True)
class NextStep:
    kind: Literal["leaks", "reference", "outdated", "disputed", "held", "boxes", "check"]
    image_count: int
    check: CheckSummary | None = None


def next_steps(summary: Summary) -> list[NextStep]:
    """Leaks, decisions that may no longer hold, uncertain copies, boxes, and then the checks."""
    steps = [
        NextStep("leaks", sum(leak.remaining for leak in summary.leaks)),
        NextStep("reference", summary.reference.waiting if summary.reference else 0),
        NextStep("outdated", summary.outdated),
        NextStep("disputed", summary.disputed),
        NextStep("held", summary.held),
        NextStep("boxes", summary.boxes.images if summary.boxes else 0),
    ]
    checks = [NextStep("check", (c.flagged or 0) - c.reviewed, c) for c in summary.checks]
    checks.sort(key=lambda s: (s.check and s.check.mode not in EXCLUDING, -s.image_count))
    return [step for step in steps + checks if step.image_count]
