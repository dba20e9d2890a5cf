"""A ranked and filtered run of tiles, and the view in the URL that describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self
from urllib.parse import urlencode

import numpy as np

from pixsift.review import views
from pixsift.review.box_views import Box
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.ranking import BY_PATH, Items, image_order, ranked_by
from pixsift.review.results import Mask, Rows, Values
from pixsift.review.snapshot import Snapshot

# Divides by every column count in grid.js, so that sheets join without a gap.
SHEET = 120


class View(ImageFilter):
    """Of images. `boxes.BoxView` answers the first four methods for boxes."""

    filter_type: ClassVar[type[ImageFilter]] = ImageFilter
    of_boxes: ClassVar[bool] = False
    sort: str = BY_PATH
    descending: bool = False

    def matches(self, snapshot: Snapshot) -> Mask:
        return matches(snapshot, self)

    def items(self, snapshot: Snapshot) -> Items:
        return snapshot.results

    def values(self, snapshot: Snapshot) -> Values | None:
        return image_order(snapshot, self.sort)

    def sheet_of(self, snapshot: Snapshot, rows: Rows) -> "Sheet":
        return Sheet(self, views.ranked_images(snapshot, rows, self.sort))

    def filter_parts(self) -> dict[str, Any]:
        """What is set of the filter, as the API takes it."""
        return self.model_dump(include=set(self.filter_type.model_fields), exclude_defaults=True)

    def query(self) -> str:
        parts = {*self.filter_type.model_fields, "sort", "descending"}
        return _encoded(self.model_dump(include=parts, exclude_defaults=True))

    def filter_query(self) -> str:
        return _encoded(self.filter_parts())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def unfiltered(self) -> Self:
        return self.model_validate({"sort": self.sort, "descending": self.descending})

    def has(self, part: str, value: object) -> bool:
        present = getattr(self, part)
        return value in present if isinstance(present, list) else bool(present == value)

    def toggled(self, part: str, value: object) -> Self:
        present, has = getattr(self, part), self.has(part, value)
        if isinstance(present, list):
            others = [term for term in present if term != value]
            return self.but(**{part: others if has else [*others, value]})
        return self.but(**{part: None if has else value})

    def terms(self) -> list[tuple[str, Any]]:
        return [
            (part, term)
            for part, value in self.filter_parts().items()
            for term in (value if isinstance(value, list) else [value])
        ]


@dataclass(frozen=True)
class Sheet:
    """`unmatched` holds the ids that matched when first shown, and no longer do.

    In a sheet of boxes, `images` has the image of each.
    """

    view: View
    images: list[views.Image]
    total: int = 0
    next_cursor: str | None = None
    unmatched: frozenset[int] = frozenset()
    boxes: Sequence[Box] = ()


def sheet(
    snapshot: Snapshot, view: View, cursor: str | None = None, mask: Mask | None = None
) -> Sheet:
    """`mask` is what the view matches, if that is known already."""
    mask = view.matches(snapshot) if mask is None else mask
    items, values = view.items(snapshot), view.values(snapshot)
    page = ranked_by(items, mask, values, view.descending, SHEET, cursor)
    found = view.sheet_of(snapshot, page.rows)
    return replace(found, total=page.total, next_cursor=page.next_cursor)


def same_sheet(snapshot: Snapshot, view: View, ids: list[int]) -> Sheet:
    """These tiles as they stand now. They keep their places while a person works through them."""
    rows, mask = list(map(view.items(snapshot).row_of, ids)), view.matches(snapshot)
    unmatched = frozenset(each for each, row in zip(ids, rows, strict=True) if not mask[row])
    return replace(view.sheet_of(snapshot, np.array(rows)), unmatched=unmatched)


def _encoded(parts: dict[str, Any]) -> str:
    plain = {k: str(v).lower() if isinstance(v, bool) else v for k, v in parts.items()}
    return urlencode(plain, doseq=True, safe=":/,")
