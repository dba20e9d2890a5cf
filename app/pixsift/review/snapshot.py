"""A dataset at one revision: a scan's results with people's decisions laid over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Protocol

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH
from pixsift.analysis.metrics import METRICS
from pixsift.arrays import Array
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.actions import DUPLICATES, Action
from pixsift.review.box_decisions import Boxes
from pixsift.review.decisions import Decisions, after_undo, extend, replay
from pixsift.review.flags import (
    MILD,
    SEVERE,
    UNGRADED,
    CommonFlags,
    Grades,
    common_in_classes,
    grades,
    unrepaired,
)
from pixsift.review.groups import DuplicateGroups, Groups, duplicate_groups, numbered
from pixsift.review.image_map import DrawnFrom, ImageMap
from pixsift.review.layers import SUGGESTED, WRONG_LABEL
from pixsift.review.likeness import is_likeness
from pixsift.review.modes import (
    CLASS_FALLBACKS,
    DEFAULT_MODES,
    EXCLUDING,
    FALLBACKS,
    Mode,
    require_check,
)
from pixsift.review.results import Mask, Results, Rows, Values
from pixsift.review.source_groups import (
    SOURCE_GROUP,
    SourceGroups,
    source_groups,
    with_several_pictures,
)
from pixsift.review.verdict import Case, Verdict, decide
from pixsift.splits import TRAIN


@dataclass(frozen=True)
class Threshold:
    value: float
    automatic: bool
    reason: str


class Lookups(Protocol):
    """What is too large to load with the results, or is made after them."""

    @property
    def drawn_from(self) -> DrawnFrom: ...

    def vectors(self, model: str | None = None) -> Array: ...

    def has_vectors(self, model: str) -> bool: ...

    def likeness(self, name: str) -> Values: ...

    def image_map(self) -> ImageMap | None: ...


class Snapshot:
    """Never changes, so each answer is worked out once and any thread may ask."""

    def __init__(
        self,
        results: Results,
        log: Sequence[Action],
        method: str = "auto",
        decisions: Decisions | None = None,
        lookups: Lookups | None = None,
    ) -> None:
        self.results = results
        self._lookups = lookups
        self.log = log
        self.method = method
        self.decisions = decisions or replay(results, log)
        # As they stood before the last action, which is the one that people mostly undo.
        self._before_last: Decisions | None = None

    def after(self, newer: Sequence[Action], method: str) -> "Snapshot":
        following = Snapshot(
            self.results, [*self.log, *newer], method, self._decisions_after(newer), self._lookups
        )
        following._before_last = self.decisions if len(newer) == 1 else None
        same_strength = following.threshold(DUPLICATES).value == self.threshold(DUPLICATES).value
        if same_strength and np.array_equal(
            following.decisions.separation, self.decisions.separation
        ):
            following._scanned_groups = self._scanned_groups
            if np.array_equal(following.decisions.label, self.decisions.label):
                following.groups = self.groups
                if following.boxes is self.boxes:
                    following.labelled = self.labelled
            if following.decisions.other_sources == self.decisions.other_sources:
                following.sources, following.similar = self.sources, self.similar
        return following

    def with_log(self, log: Sequence[Action], method: str) -> "Snapshot":
        """The same results under other decisions."""
        return Snapshot(self.results, log, method, lookups=self._lookups)

    def _decisions_after(self, newer: Sequence[Action]) -> Decisions | None:
        """None if only a replay of the whole log can tell."""
        undone = [action.detail["action"] for action in newer if action.kind == "undo"]
        if not undone:
            return extend(self.decisions, self.results, newer)
        if len(newer) > 1:
            return None
        if self._before_last and undone == [action.id for action in self.log[-1:]]:
            return self._before_last
        return after_undo(self.decisions, self.results, [*self.log, *newer])

    @property
    def lookups(self) -> Lookups:
        assert self._lookups, "only a snapshot from a store has them"
        return self._lookups

    @property
    def boxes(self) -> Boxes:
        """As people have left them. `results.boxes` has them as they were scanned."""
        return self.decisions.boxes

    def image_map(self) -> ImageMap:
        if found := self.lookups.image_map():
            return found
        raise ConflictError("These images have no map yet. Open the map, or run `pixsift map`.")

    @cached_property
    def modes(self) -> dict[str, Mode]:
        return {name: self.decisions.modes.get(name, mode) for name, mode in DEFAULT_MODES.items()}

    @cached_property
    def fallbacks(self) -> dict[str, Mode]:
        return {name: self.decisions.modes.get(name, mode) for name, mode in FALLBACKS.items()}

    @property
    def finds_leaks(self) -> bool:
        return self.results.has_splits and self.modes[DUPLICATES] != "off"

    @property
    def finds_conflicts(self) -> bool:
        return self.results.has_labels and self.modes[DUPLICATES] != "off"

    def ran(self, name: str) -> bool:
        """Whether the scan worked out this metric or check."""
        return name == DUPLICATES or self.results.has(_stored_as(name))

    def why_not_run(self, name: str) -> str | None:
        if self.ran(name):
            return None
        if name == WRONG_LABEL:
            if not self.results.has_class_labels:
                return "It needs images with one class each, in two or more classes."
            findings = self.results.layers.findings
            return (findings and findings.not_run) or "It needs the deep pass (--deep)."
        return self.results.facts.not_run or "Scan the dataset again to run it."

    def threshold(self, name: str) -> Threshold:
        """For a check that ran, or for the strength of match that makes a duplicate."""
        if name in self.decisions.thresholds:
            return Threshold(self.decisions.thresholds[name], False, "Set by a person.")
        return self.automatic_threshold(name)

    def automatic_threshold(self, name: str) -> Threshold:
        if require_check(name) == DUPLICATES:
            reason = "The strength of a match means the same in every set, so this is fixed."
            return Threshold(DEFAULT_STRENGTH, True, reason)
        self.values(name)
        cut = self.results.cut(name, self.method)
        return Threshold(float(cut.value), True, cut.reason)

    def values(self, name: str) -> Values:
        """A metric or a score for each image, with NaN for the unreadable."""
        if is_likeness(name):
            return self.lookups.likeness(name)
        if name not in METRICS and name not in CHECKS and name not in self.results.imported_metrics:
            known = ", ".join([*METRICS, *self.results.imported_metrics, *CHECKS])
            raise InvalidInputError(f"{name!r} is not a metric or a check. Use one of: {known}.")
        if not self.ran(name):
            raise ConflictError(f"{name} did not run. {self.why_not_run(name)}")
        return self._singularity if name == "singularity" else self.results.column(name)

    @cached_property
    def grades(self) -> dict[str, Grades]:
        """The severity of each image, for each check that ran and is not off."""
        on = [name for name in CHECKS if self.ran(name) and self.modes[name] != "off"]
        cuts = {name: self.threshold(name).value for name in on}
        found = {
            name: self.results.remember(
                ("grades", name, at), partial(grades, name, self.values(name), at)
            )
            for name, at in cuts.items()
        }
        if WRONG_LABEL in found:
            found[WRONG_LABEL] = found[WRONG_LABEL] * (self.decisions.label < 0)
        return found

    @cached_property
    def severity(self) -> Grades:
        """Each image's worst grade."""
        return reduce(np.maximum, self.grades.values(), np.zeros(self.results.size, np.uint8))

    @cached_property
    def flags(self) -> dict[str, Mask]:
        """For each check that ran and is not off."""
        return {name: grade >= MILD for name, grade in self.grades.items()}

    def is_chosen(self, name: str) -> bool:
        """Whether a person chose the threshold, as a value or by its method."""
        return name in self.decisions.thresholds or self.method != "auto"

    @cached_property
    def common_flags(self) -> dict[str, CommonFlags]:
        """For each check whose flags are common in some class."""
        found = {
            name: self.results.remember(
                ("common flags", name, self.threshold(name).value),
                partial(common_in_classes, self.results, name, flags),
            )
            for name, flags in (self.flags if self.results.classes else {}).items()
        }
        return {name: common for name, common in found.items() if common.classes}

    @cached_property
    def groups(self) -> DuplicateGroups:
        if not len(rows := self.relabelled_rows):
            return self._scanned_groups
        variant = self.results.variants_with(rows, self.decisions.label[rows])
        return replace(self._scanned_groups, variant=variant)

    @cached_property
    def relabelled_rows(self) -> Rows:
        rows = np.flatnonzero(self.decisions.label >= 0)
        return rows[self.decisions.label[rows] != self.results.label[rows]] if len(rows) else rows

    @cached_property
    def relabelled(self) -> dict[int, str]:
        """By row, the class that a person gave an image in place of the scanned one."""
        rows, classes = self.relabelled_rows, self.results.classes
        labels = self.decisions.label[rows].tolist()
        return {row: classes[at] for row, at in zip(rows.tolist(), labels, strict=True)}

    @cached_property
    def labelled(self) -> Results:
        """The results, for asking about labels as people have left them."""
        if self.boxes.is_edited.any():
            return self.results.with_label_pairs(*self.boxes.label_pairs())
        rows = self.relabelled_rows
        return (
            self.results.with_labels(rows, self.decisions.label[rows])
            if len(rows)
            else self.results
        )

    @cached_property
    def suggested(self) -> Array:
        """The class that each image with a flagged label looks like, and else -1."""
        if WRONG_LABEL not in self.flags:
            return np.broadcast_to(np.int32(-1), self.results.size)
        return np.where(self.flags[WRONG_LABEL], self.results.column(SUGGESTED), -1)

    @property
    def checks(self) -> list[str]:
        """Those that can apply to this dataset, and duplicates."""
        return [name for name in self.modes if name != WRONG_LABEL or self.results.has_class_labels]

    @cached_property
    def _scanned_groups(self) -> DuplicateGroups:
        strength = self.threshold(DUPLICATES).value
        return duplicate_groups(self.results, strength, self.decisions.separation)

    @cached_property
    def sources(self) -> SourceGroups:
        return source_groups(self.groups, self.decisions.other_sources)

    @property
    def sources_not_run(self) -> str | None:
        if self.results.has(SOURCE_GROUP) or not self.results.content_count:
            return None
        return (
            "The search for source groups did not run in the last scan, so only copies count as "
            "leaks. Scan again to find variants and neighbouring frames too."
        )

    @cached_property
    def similar(self) -> Groups:
        """The source groups of several pictures, unless a scan formed its own, as by linkage."""
        results, sources = self.results, self.sources
        if results.has("similar_group"):
            labels = partial(results.spread, results.arrays["similar_group"], -1)
            return results.remember("similar groups", lambda: Groups(*numbered(labels())))
        return sources.only(with_several_pictures(sources, self.groups))

    @cached_property
    def verdict(self) -> Verdict:
        modes = self.modes | self.fallbacks
        left = unrepaired(self.grades, self.decisions.repair)
        faults = {name: self._faults(name, left[name]) for name in left if modes[name] in EXCLUDING}
        flagged = reduce(np.maximum, left.values(), np.zeros(self.results.size, np.uint8)) >= MILD
        facts = self.results, self.decisions, self.groups, self.sources
        return decide(Case(*facts, modes, flagged, faults, self._subjects))

    @property
    def leaked(self) -> Mask:
        """The images whose source is in another split too."""
        return self.sources.leaked if self.finds_leaks else np.zeros(self.results.size, bool)

    @cached_property
    def still_leaked(self) -> Mask:
        """The images of val and test that stay, along with a training image of their source."""
        stays, sources = self.verdict.stays, self.sources
        trained = sources.any_member(stays & (self.results.split == TRAIN))
        return sources.members_of(trained) & stays & self.results.in_evaluation & self.leaked

    @cached_property
    def open_conflicts(self) -> Mask:
        """By duplicate group: its labels disagree, and no person has settled that."""
        return self.groups.any_member(self.verdict.copies.other_labels & ~self.verdict.decided)

    @cached_property
    def label_conflict(self) -> Mask:
        """The annotated members of those groups, unless duplicates are off."""
        unsettled = self.groups.members_of(self.open_conflicts & self.finds_conflicts)
        return self.groups.label_conflict & unsettled

    @cached_property
    def _subjects(self) -> dict[str, Mask]:
        """By check, the flags that count as the subject of their class."""
        return {
            name: common.images
            for name, common in self.common_flags.items()
            if self.fallbacks[CLASS_FALLBACKS[name]] == "review"
        }

    @cached_property
    def _any_subject(self) -> Mask:
        masks = (mask for name, mask in self._subjects.items() if self.modes[name] in EXCLUDING)
        return reduce(np.logical_or, masks, np.zeros(self.results.size, bool))

    def _faults(self, name: str, grades: Grades) -> Mask:
        """The findings that the check's mode would leave out."""
        if self.modes[name] == "auto" and not self.is_chosen(name):
            # A class that is dark by nature must not go as low in contrast instead.
            others = self._any_subject
            if name in self.common_flags:
                others = others & ~self.common_flags[name].images
            return (grades >= MILD) & self.results.confirmed(name) & ~others
        only_severe = self.modes[name] == "severe" and name not in UNGRADED
        return grades >= (SEVERE if only_severe else MILD)

    @cached_property
    def _singularity(self) -> Values:
        uniqueness = self.results.column(_stored_as("singularity"))
        return np.where(self.verdict.copies.extra, np.float32(0), uniqueness)


def _stored_as(name: str) -> str:
    """Singularity depends on who is keeper, so a scan stores only the part that pixels settle."""
    return "uniqueness" if name == "singularity" else name
