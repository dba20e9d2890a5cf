"""A ranked and filtered run of tiles, and the view in the URL that describes it."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np

from pixsift.review import views
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.ranking import BY_PATH, ranked
from pixsift.review.snapshot import Snapshot

# Divides by every column count in grid.js, so that sheets join without a gap.
SHEET = 120


class View(ImageFilter):
    sort: str = BY_PATH
    descending: bool = False

    def filter_parts(self) -> dict[str, Any]:
        """What is set of the filter, as the API takes it."""
        return self.model_dump(include=set(ImageFilter.model_fields), exclude_defaults=True)

    def query(self) -> str:
        return _encoded(self.model_dump(include=set(View.model_fields), exclude_defaults=True))

    def filter_query(self) -> str:
        return _encoded(self.filter_parts())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def unfiltered(self) -> "View":
        return View.model_validate({"sort": self.sort, "descending": self.descending})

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
    """`unmatched` holds the ids of images that matched when first shown, and no longer do."""

    view: View
    images: list[views.Image]
    total: int = 0
    next_cursor: str | None = None
    unmatched: frozenset[int] = frozenset()


def sheet(snapshot: Snapshot, view: View, cursor: str | None = None) -> Sheet:
    page = ranked(snapshot, matches(snapshot, view), view.sort, view.descending, SHEET, cursor)
    images = views.ranked_images(snapshot, page.rows, view.sort)
    return Sheet(view, images, page.total, page.next_cursor)


def same_sheet(snapshot: Snapshot, view: View, image_ids: list[int]) -> Sheet:
    """These images as they stand now. Tiles keep their places while a person works through them."""
    rows, mask = [snapshot.results.row_of(each) for each in image_ids], matches(snapshot, view)
    unmatched = frozenset(each for each, row in zip(image_ids, rows, strict=True) if not mask[row])
    images = views.ranked_images(snapshot, np.array(rows), view.sort)
    return Sheet(view, images, unmatched=unmatched)


def _encoded(parts: dict[str, Any]) -> str:
    plain = {k: str(v).lower() if isinstance(v, bool) else v for k, v in parts.items()}
    return urlencode(plain, doseq=True, safe=":/,")
