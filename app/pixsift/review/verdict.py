"""What stays in the manifest: the ordered rules of docs/decisions.md.

This is the one answer for the pages, the API and the command line. A new rule is one function
here, one line in RULES, and one row in that table.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from pixsift.review.actions import DUPLICATE, DUPLICATES
from pixsift.review.decisions import NOT_SEPARATED, Decisions
from pixsift.review.groups import DuplicateGroups
from pixsift.review.keeper import OUTDONE, Copies, assign_roles, best_of_each
from pixsift.review.layout import layout_doubts, together
from pixsift.review.modes import CLASS_FALLBACKS, EVALUATION_SPLITS, LEAK, Mode
from pixsift.review.paths import in_folder
from pixsift.review.reference import REFERENCE, reference_matches
from pixsift.review.results import Mask, Results, Rows
from pixsift.review.source_groups import SourceGroups
from pixsift.splits import TEST

UNREADABLE, COPY, PLACEHOLDER = "unreadable", "duplicate", "placeholder"
TAG_REASON = "tag:"


@dataclass(frozen=True)
class Verdict:
    stays: Mask
    reasons: dict[str, Mask]  # why images go, the weightiest reason first
    flagged: Mask  # by any check that is not off
    copies: Copies
    kept_by_fallback: dict[str, Mask]  # what would go, but for each fall-back to review
    decided: Mask  # a person's tag settles it
    outdated: Mask  # tagged, but its file has changed since
    ignored_duplicate_tag: Mask  # tagged Duplicate, but changed since or the last of its picture

    @cached_property
    def reviewed(self) -> Mask:
        return self.decided & ~self.outdated


@dataclass
class Ruling:
    """What the rules have said so far. What one keeps, no later one can leave out."""

    kept: Mask
    reasons: dict[str, Mask] = field(default_factory=dict)

    def keep(self, images: Mask) -> None:
        self.kept = self.kept | images

    def leave_out(self, reason: str, images: Mask) -> None:
        going = images & ~self.kept
        self.reasons[reason] = going | self.reasons[reason] if reason in self.reasons else going

    @property
    def goes(self) -> Mask:
        return reduce(np.logical_or, self.reasons.values())


@dataclass(frozen=True)
class Case:
    """What the rules look at."""

    results: Results
    decisions: Decisions
    groups: DuplicateGroups
    sources: SourceGroups
    modes: Mapping[str, Mode]  # those of the fall-backs too
    flagged: Mask
    faults: Mapping[str, Mask]  # by check, the flags that its mode would leave out
    subjects: Mapping[str, Mask]  # by check, the flags that are common in their class

    @cached_property
    def tagged_to_keep(self) -> Mask:
        return self.decisions.with_effect("keep")

    @cached_property
    def rejected(self) -> Mask:
        return self.decisions.with_effect("exclude", but=DUPLICATE) & ~self.tagged_to_keep

    @cached_property
    def kept_whole(self) -> Mask:
        """Val and test, unless an owner has them cleaned too."""
        is_on = self.modes[EVALUATION_SPLITS] == "review"
        return self.results.in_evaluation if is_on else np.zeros_like(self.flagged)

    @cached_property
    def defects(self) -> dict[str, Mask]:
        return {
            name: mask & ~self.subjects[name] if name in self.subjects else mask
            for name, mask in self.faults.items()
        }

    @cached_property
    def defective(self) -> Mask:
        """What a check would leave out, were it no copy."""
        found = reduce(np.logical_or, self.defects.values(), np.zeros_like(self.flagged))
        return found & ~(self.tagged_to_keep | self.kept_whole)

    @cached_property
    def tagged_duplicate(self) -> Mask:
        """A file with new content is no longer the copy that was tagged."""
        same_file = self.results.changed_in_scan <= self.decisions.copy_since
        return self.decisions.tagged(DUPLICATE) & same_file & ~self.tagged_to_keep

    @cached_property
    def copies(self) -> Copies:
        chosen = self.decisions.chosen & self.tagged_to_keep & ~self.decisions.outdated
        drawbacks = {
            "rejection": self.rejected,
            "defect": self.defective,
            "tag": self.tagged_duplicate,
            "choice": ~chosen,
            "annotation": ~self.results.annotated,
            "evaluation": ~self.results.in_evaluation,
            "test": self.results.split != TEST,
            "folder": ~in_folder(self.results, self.decisions.preferred_folder),
            OUTDONE: self.groups.outdone_in > 0,
            "flag": self.flagged,
        }
        return assign_roles(self.groups, drawbacks, chosen)

    @cached_property
    def accepted_copies(self) -> Mask:
        """Those tagged Duplicate, less one of each picture that would otherwise be lost."""
        last = best_of_each(self.results, *_without_original(self), self.copies.drawbacks.values())
        return self.tagged_duplicate & ~self.results.mask_at(np.append(self.copies.keepers, last))

    @cached_property
    def training_side(self) -> Mask:
        """The training images whose source is in val or test, where no person has left it out."""
        if self.modes[DUPLICATES] == "off" or not self.results.has_splits:
            return np.zeros_like(self.flagged)
        tested = self.results.in_evaluation & ~(self.rejected | self.accepted_copies)
        return self.sources.training_side(tested)

    @property
    def drops_copies(self) -> bool:
        return self.modes[DUPLICATES] == "exclude" and not layout_doubts(self.results)

    @property
    def reference_copies(self) -> Mask:
        """Plain copies of the other dataset's images, where copies go at all."""
        return reference_matches(self.results).plain & self.drops_copies

    @cached_property
    def plain_copies(self) -> Mask:
        """Those that may go without anyone's word."""
        plain = self.copies.is_copy & ~self.copies.uncertain
        return plain if self.drops_copies else np.zeros_like(plain)


def unreadable(case: Case, ruling: Ruling) -> None:
    ruling.leave_out(UNREADABLE, ~case.results.readable)


def tagged_to_keep(case: Case, ruling: Ruling) -> None:
    ruling.keep(case.tagged_to_keep)


def tagged_to_exclude(case: Case, ruling: Ruling) -> None:
    for tag, tagged in case.decisions.tag_masks.items():
        if case.decisions.tags[tag] == "exclude":
            ruling.leave_out(TAG_REASON + tag, case.accepted_copies if tag == DUPLICATE else tagged)


def in_evaluation_split(case: Case, ruling: Ruling) -> None:
    ruling.keep(case.kept_whole)


def source_is_tested_on(case: Case, ruling: Ruling) -> None:
    if case.modes[LEAK] == "exclude":
        ruling.leave_out(LEAK, case.training_side)


def copy_of_reference(case: Case, ruling: Ruling) -> None:
    if case.results.facts.reference:
        ruling.leave_out(REFERENCE, case.reference_copies)


def side_of_label_conflict(case: Case, ruling: Ruling) -> None:
    """To drop one side for a defect would settle the conflict without anyone's word."""
    if (sides := case.copies.other_labels).any():
        has_sound_keeper = case.groups.members_of(~case.defective[case.copies.keepers])
        ruling.keep(sides & has_sound_keeper & ~case.groups.placeholder)


def flagged_by_check(case: Case, ruling: Ruling) -> None:
    for name, images in case.defects.items():
        ruling.leave_out(name, images)


def placeholder(case: Case, ruling: Ruling) -> None:
    if case.drops_copies and case.groups.placeholder.any():
        ruling.leave_out(PLACEHOLDER, case.groups.placeholder)


def copy_of_keeper(case: Case, ruling: Ruling) -> None:
    if case.modes[DUPLICATES] == "exclude":
        copies = case.plain_copies
        if PLACEHOLDER in ruling.reasons:
            copies = copies & ~ruling.reasons[PLACEHOLDER]
        ruling.leave_out(LEAK, copies & case.groups.spanning_splits)
        ruling.leave_out(COPY, copies)


def paired(case: Case, ruling: Ruling) -> None:
    """The last rule, which alone can overturn earlier ones."""
    must_go = ~case.results.readable | case.rejected | case.accepted_copies
    ruling.reasons = together(case.results, ruling.reasons, must_go, case.tagged_to_keep)


RULES = (
    unreadable,
    tagged_to_keep,
    tagged_to_exclude,
    in_evaluation_split,
    source_is_tested_on,
    copy_of_reference,
    side_of_label_conflict,
    flagged_by_check,
    placeholder,
    copy_of_keeper,
    paired,
)


def decide(case: Case) -> Verdict:
    ruling = Ruling(kept=np.zeros(case.results.size, bool))
    for rule in RULES:
        rule(case, ruling)
    stays, duplicate_tag = ~ruling.goes, case.decisions.tagged(DUPLICATE)
    kept_or_rejected = case.tagged_to_keep | case.rejected
    return Verdict(
        stays=stays,
        reasons=ruling.reasons,
        flagged=case.flagged,
        copies=case.copies,
        kept_by_fallback=_kept_by_fallback(case, stays & ~case.tagged_to_keep),
        decided=kept_or_rejected | case.accepted_copies,
        outdated=case.decisions.outdated & (kept_or_rejected | duplicate_tag),
        ignored_duplicate_tag=duplicate_tag & ~case.accepted_copies,
    )


def main_reasons(verdict: Verdict) -> Iterator[tuple[str, Mask]]:
    """Each reason, with the images that have no weightier one."""
    counted = np.zeros_like(verdict.stays)
    for reason, mask in verdict.reasons.items():
        yield reason, mask & ~counted
        counted |= mask


def _kept_by_fallback(case: Case, staying: Mask) -> dict[str, Mask]:
    would_go = reduce(
        np.logical_or, case.faults.values(), case.plain_copies | case.reference_copies
    )
    return {
        CLASS_FALLBACKS[name]: staying & images & case.faults.get(name, False)
        for name, images in case.subjects.items()
    } | {
        EVALUATION_SPLITS: staying & case.kept_whole & would_go,
        LEAK: staying & case.training_side,
    }


def _without_original(case: Case) -> tuple[Rows, Rows]:
    """Tagged copies that are in no group now and whose original is lost, numbered by original.

    It is lost when it is gone, changed, left out, or was later said to be no duplicate.
    """
    results, decisions, copies = case.results, case.decisions, case.tagged_duplicate
    rows = np.flatnonzero(copies & (case.groups.of_row < 0) & results.readable)
    rows = rows[decisions.original[rows] > 0]
    originals = results.rows_of(decisions.original[rows])
    going = copies | case.rejected | case.defective
    usable = results.readable & ~going & (decisions.separation == NOT_SEPARATED)
    changed = results.changed_in_scan[originals] > decisions.copy_since[rows]
    changed |= results.showed_other_content(originals, decisions.copy_since[rows])
    rows = rows[(originals < 0) | ~usable[originals] | changed]
    # In two scans, one original's file may have held two pictures.
    since = decisions.copy_since[rows]
    picture = decisions.original[rows] * (int(since.max(initial=0)) + 1) + since
    return rows, np.unique(picture, return_inverse=True)[1]
