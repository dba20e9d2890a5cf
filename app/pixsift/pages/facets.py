"""The counts beside the gallery's filters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixsift.pages.listing import View
from pixsift.review.filters import matches
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.splits import SPLITS

# More than anyone reads down. A label's own link, in the large view, reaches the rest.
LABELS = 100


@dataclass(frozen=True)
class Facets:
    """Each count is of the images that match the value and every other part of the view."""

    snapshot: Snapshot
    view: View
    shown: Mask

    def outcomes(self) -> dict[str, int]:
        stays = self.snapshot.verdict.stays
        return self._counts("outcome", {"stays": stays, "goes": ~stays})

    def flags(self) -> dict[str, int]:
        return self._counts("flagged", self.snapshot.flags)

    def tags(self) -> dict[str, int]:
        decisions = self.snapshot.decisions
        return self._counts("tag", {tag: decisions.tagged(tag) for tag in decisions.tags})

    def splits(self) -> dict[str, int]:
        results = self.snapshot.results
        counts = zip(
            SPLITS, results.count_by_split(self._among("split")), results.split_sizes, strict=True
        )
        return {name or "none": count for name, count, size in counts if size}

    def labels(self) -> dict[str, int]:
        """The commonest, in order of name."""
        results, among = self.snapshot.results, self._among("label")
        counts = results.class_sizes if among.all() else results.count_by_class(among)
        common = np.sort(np.argsort(-counts, kind="stable")[:LABELS]).tolist()
        return {results.classes[at]: int(counts[at]) for at in common if counts[at]}

    def _counts(self, part: str, masks: Mapping[str, Mask]) -> dict[str, int]:
        among = self._among(part)
        return {value: int(np.count_nonzero(mask & among)) for value, mask in masks.items()}

    def _among(self, part: str) -> Mask:
        if not getattr(self.view, part):
            return self.shown
        return matches(self.snapshot, self.view.but(**{part: None if part == "outcome" else []}))
