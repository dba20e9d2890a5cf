"""What the scan of a sample says of the whole dataset."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.sampling import (
    Copies,
    Forecast,
    Share,
    estimate_copies,
    estimate_share,
    predict_scan,
)
from pixsift.db import scans
from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.workspace import Workspace


@dataclass(frozen=True)
class Defect:
    """A check, "unreadable" or a kind of that. The share is of the whole dataset."""

    name: str
    title: str
    flagged: int
    share: Share
    threshold: float | None


@dataclass(frozen=True)
class Estimate:
    sampled: int
    total: int
    defects: list[Defect]
    copies: Copies
    full_scan: Forecast

    @property
    def time_in_words(self) -> str:
        time = self.full_scan
        return (
            f"The full scan should take between {duration(time.low)} and {duration(time.high)}. "
            f"Expect about {duration(time.seconds)}, and longer if many images look alike."
        )


def is_provisional(snapshot: Snapshot) -> bool:
    return bool(snapshot.results.facts.sample)


def has_provisional_results(workspace: Workspace, dataset: Dataset) -> bool:
    """Whether they are those of a sample. It does not load them."""
    with workspace.database.read() as connection:
        scan = scans.get(connection, dataset.results_scan_id or 0)
    return bool(scan and scan.facts.sample)


def require_complete(snapshot: Snapshot) -> None:
    """For whatever speaks for the whole dataset: a manifest, an export, a gate."""
    if sample := snapshot.results.facts.sample:
        raise ConflictError(
            f"These results cover only a sample, {snapshot.results.size:,} of "
            f"{sample.total:,} images. Finish a full scan first: it reuses the sample's work."
        )


def estimate(snapshot: Snapshot) -> Estimate | None:
    """None when the results cover the whole dataset."""
    if not (sample := snapshot.results.facts.sample):
        return None
    sampled, total = snapshot.results.size, sample.total

    def defect(name: str, title: str, flags: Mask, threshold: float | None) -> Defect:
        hits = int(np.count_nonzero(flags))
        return Defect(name, title, hits, estimate_share(hits, sampled, total), threshold)

    defects = [
        defect(name, CHECKS[name].title, flags, snapshot.threshold(name).value)
        for name, flags in snapshot.flags.items()
    ]
    defects.append(defect("unreadable", "Unreadable", ~snapshot.results.readable, None))
    for kind, mask in snapshot.results.unreadable.items():
        if mask.any():
            defects.append(defect(kind, kind.replace("_", " ").capitalize(), mask, None))
    return Estimate(
        sampled=sampled,
        total=total,
        defects=defects,
        copies=estimate_copies(snapshot.groups.sizes.tolist(), sampled, total),
        full_scan=predict_scan(sample.timing, total, sample.bytes),
    )


def duration(seconds: float) -> str:
    """In the unit that a person would use."""
    if seconds < 120:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
