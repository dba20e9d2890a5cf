"""Giving images another class. Only exports hold it: the dataset's own files stay as they are."""

from collections.abc import Mapping

import numpy as np

from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.actions import Change
from pixsift.review.filters import ImageFilter
from pixsift.review.labels import class_place, relabelling, with_copies
from pixsift.review.layers import WRONG_LABEL
from pixsift.review.results import Mask, Results, shown
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt, Review
from pixsift.services.tagging import Selection, require_owner_for_filter, selected


def relabel(review: Review, selection: Selection, label: str) -> Receipt:
    """With the class that an image has already, this says that its label is right."""
    require_owner_for_filter(review, selection)

    def decide(snapshot: Snapshot) -> Change | None:
        mask = _with_one_class(snapshot.results, selected(snapshot, selection))
        return _change(snapshot, np.where(mask, class_place(snapshot.results, label), -1))

    return review.record(decide)


def accept_suggestions(review: Review, selection: Selection, seen: int | None = None) -> Receipt:
    """Images without a suggestion are passed over, and so among several are the decided ones.

    `seen` is the revision of the suggestions that a person saw.
    """
    require_owner_for_filter(review, selection)

    def decide(snapshot: Snapshot) -> Change | None:
        snapshot.values(WRONG_LABEL)
        require_seen_suggestions(snapshot, seen)
        mask = selected(snapshot, selection)
        if isinstance(selection.images, ImageFilter) or len(selection.images) > 1:
            mask = mask & ~snapshot.verdict.reviewed
        return _change(snapshot, np.where(mask, snapshot.suggested, -1))

    return review.record(decide)


def require_seen_suggestions(snapshot: Snapshot, seen: int | None) -> None:
    if seen is not None and seen != snapshot.results.layers.judged_at:
        raise ConflictError("The labels were judged again meanwhile. Look at them again.")


def relabel_paths(review: Review, labels: Mapping[str, str]) -> Receipt:
    """One action for many classes."""

    def decide(snapshot: Snapshot) -> Change | None:
        results = snapshot.results
        rows, new = {path: row for row, path in enumerate(results.paths)}, np.full(results.size, -1)
        for path, label in labels.items():
            if path not in rows:
                raise InvalidInputError(f"This dataset has no image {path!r}.")
            new[rows[path]] = class_place(results, label)
        for row in np.flatnonzero((new >= 0) & ~results.has_one_class)[:1]:
            _with_one_class(results, results.mask_at(row))
        return _change(snapshot, new)

    return review.record(decide)


def _with_one_class(results: Results, mask: Mask) -> Mask:
    if mask.any() and not (mask & results.has_one_class).any():
        raise InvalidInputError(
            f"{shown(results.paths[mask.argmax()])} cannot be relabelled. That takes a readable "
            "image with exactly one class and no boxes."
        )
    return mask


def _change(snapshot: Snapshot, labels: np.ndarray) -> Change | None:
    labels = with_copies(snapshot, labels)
    return relabelling(snapshot.results, np.where(labels == snapshot.decisions.label, -1, labels))
