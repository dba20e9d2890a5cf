"""Pages of images or boxes in order of any metric or score, without sorting the whole set."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pixsift.errors import ConflictError, InvalidInputError, NotFoundError
from pixsift.review.actions import Ids
from pixsift.review.results import Mask, Results, Rows, Values
from pixsift.review.snapshot import Snapshot

BY_PATH = "path"
FEW = 12
_LAST = np.uint32(0xFFFFFFFF)


@dataclass(frozen=True)
class Page:
    rows: Rows
    total: int
    next_cursor: str | None


class Items(Protocol):
    """Images or boxes, in order of path."""

    ids: Ids

    def row_of(self, item_id: int, /) -> int: ...


def ranked(
    snapshot: Snapshot, mask: Mask, sort: str, descending: bool, limit: int, cursor: str | None
) -> Page:
    """Lowest first unless `descending`, so a check's worst lead. Unreadable images are last."""
    return ranked_by(snapshot.results, mask, image_order(snapshot, sort), descending, limit, cursor)


def image_order(snapshot: Snapshot, sort: str) -> Values | None:
    return None if sort == BY_PATH else snapshot.values(sort)


def ranked_by(
    items: Items,
    mask: Mask,
    values: Values | None,
    descending: bool,
    limit: int,
    cursor: str | None,
) -> Page:
    """Without values, by path."""
    rows = np.flatnonzero(mask)
    if values is None:
        return _by_path(items, rows, descending, limit, cursor)
    return page(items, rows, order_of(-values[rows] if descending else values[rows]), limit, cursor)


def next_to(mask: Mask, order: Values | None, descending: bool, row: int, back: bool) -> Rows:
    """The row that `ranked_by` gives after this one, or before it, if any. It need not match."""
    rows = np.append(np.flatnonzero(mask), row)
    values = rows.astype(np.float32) if order is None else order[rows]
    keys = _keys(rows, order_of(-values if descending else values))
    beyond = np.sort(keys[keys < keys[-1] if back else keys > keys[-1]])
    return _rows(beyond[-1:] if back else beyond[:1])


def worst_rows(snapshot: Snapshot, check: str, count: int) -> Rows:
    """The readable images with the check's lowest scores, whatever was decided about them."""
    return snapshot.results.remember(
        ("worst", check, count),
        lambda: ranked(snapshot, snapshot.results.readable, check, False, count, None).rows,
    )


def worst_contents(results: Results, check: str) -> Rows:
    """A few of the check's worst, with identical files only once."""
    rows = results.first_row_of_content
    return results.remember(
        ("worst contents", check), lambda: lowest(rows, order_of(results.column(check)[rows]), FEW)
    )


def _by_path(items: Items, rows: Rows, descending: bool, limit: int, cursor: str | None) -> Page:
    """The cursor holds no row, since a rescan moves rows."""
    rest = rows[::-1] if descending else rows
    if cursor:
        last = int(_key_at(items, cursor) & _LAST)
        rest = rest[rest < last if descending else rest > last]
    next_cursor = f"0.{items.ids[rest[limit - 1]]}" if len(rest) > limit else None
    return Page(rest[:limit], len(rows), next_cursor)


def order_of(values: Values) -> NDArray[np.uint32]:
    """Whole numbers that sort as the floats do, with NaN last."""
    bits = (values + np.float32(0)).view(np.int32)  # Adding 0 turns -0 into 0.
    order = (bits ^ ((bits >> 31) | np.int32(-(2**31)))).view(np.uint32)
    order[np.isnan(values)] = _LAST
    return order


def page(
    items: Items, rows: Rows, order: NDArray[np.uint32], limit: int, cursor: str | None
) -> Page:
    """A cursor names the last item seen, so tagging between two pages skips and repeats nothing."""
    keys = _keys(rows, order)
    if cursor:
        keys = keys[keys > _key_at(items, cursor)]
    more = len(keys) > limit
    keys = _lowest_keys(keys, limit)
    found = _rows(keys)
    next_cursor = f"{int(keys[-1]) >> 32}.{items.ids[found[-1]]}" if more else None
    return Page(found, len(rows), next_cursor)


def lowest(rows: Rows, order: NDArray[np.uint32], limit: int) -> Rows:
    return _rows(_lowest_keys(_keys(rows, order), limit))


def _keys(rows: Rows, order: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """One number that sorts by the order, and then by row."""
    return np.asarray((order.astype(np.uint64) << np.uint64(32)) | rows.astype(np.uint64))


def _lowest_keys(keys: NDArray[np.uint64], limit: int) -> NDArray[np.uint64]:
    return np.sort(np.partition(keys, limit)[:limit] if len(keys) > limit else keys)


def _rows(keys: NDArray[np.uint64]) -> Rows:
    return (keys & np.uint64(_LAST)).astype(np.intp)


def _key_at(items: Items, cursor: str) -> np.uint64:
    try:
        order, item_id = map(int, cursor.split("."))
        return np.uint64(order << 32 | items.row_of(item_id))
    except (ValueError, OverflowError):
        raise InvalidInputError("That is not a cursor. Pass `next_cursor` as it came.") from None
    except NotFoundError:
        raise ConflictError("The dataset was scanned again. Start from the first page.") from None
