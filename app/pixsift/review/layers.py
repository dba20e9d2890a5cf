"""Columns that are added to a scan's results later: the deep pass's findings, and imports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pixsift.arrays import Array

WRONG_LABEL, SUGGESTED, TYPICAL = "wrong_label", "suggested_label", "typical"
ImportKind = Literal["metrics", "probabilities", "vectors"]


@dataclass(frozen=True)
class Findings:
    """`vectors` names those behind `outlier` and `diversity`. `labels_by` judged the labels.

    `agreement` is Cohen's kappa of that model and the labels. `inseparable` has the pairs of
    classes that it cannot tell apart. `not_run` says why no label was judged, and
    `boxes_not_run` why no box was.
    """

    vectors: str | None = None
    labels_by: str | None = None
    agreement: float | None = None
    inseparable: list[tuple[str, str]] = field(default_factory=list)
    not_run: str | None = None
    boxes_not_run: str | None = None


@dataclass(frozen=True)
class Import:
    """One metric, or the probabilities or the vectors, and how its file fitted the dataset.

    `unmatched` names the first rows that match no image. `columns` are those that were read.
    """

    name: str
    kind: ImportKind
    title: str
    matched: int
    unmatched_count: int
    unmatched: list[str]
    columns: list[str]
    scan: int


@dataclass(frozen=True)
class Layers:
    """`columns` are per image, and stand in for a scan's of that name. `stamp` tells changes."""

    columns: Mapping[str, Array] = field(default_factory=dict)
    findings: Findings | None = None
    imports: Mapping[str, Import] = field(default_factory=dict)
    stamp: tuple[tuple[str, int, str], ...] = ()
    judged_at: int | None = None  # the revision that brought the findings

    @property
    def can_judge(self) -> bool:
        """Whether an import can stand in for the deep model."""
        return "probabilities" in self.imports or "vectors" in self.imports
