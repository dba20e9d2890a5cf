"""Queries on images. A row is never deleted, so an id always means the same image."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    TableValuedAlias,
    bindparam,
    func,
    insert,
    literal,
    select,
    update,
)

from pixsift.db.tables import images

# The values of `frame`. A video has a row of its own, which is an image only if it is unreadable.
# Each frame has FIRST_FRAME plus the millisecond at which its slot begins.
VIDEO, STILL, FIRST_FRAME = -1, 0, 1
# Rows written under one hold of the write lock: about 50 ms.
ROWS_AT_ONCE = 5000

T = TypeVar("T")


class ImageRow(NamedTuple):
    id: int
    path: bytes
    size: int
    mtime_ns: int
    is_link: bool
    missing: bool
    content_hash: bytes | None
    error: str | None
    batch: int | None
    changed_in_scan: int
    frame: int
    ctime_ns: int | None
    inode: int | None
    earlier: bytes | None

    @property
    def is_image(self) -> bool:
        return not self.missing and (self.frame != VIDEO or self.error is not None)


_ROWS = select(*(images.c[name] for name in ImageRow._fields))


def pieces(rows: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(rows)
    while piece := list(islice(remaining, ROWS_AT_ONCE)):
        yield piece


def by_path(connection: Connection, dataset_id: int) -> Iterator[list[ImageRow]]:
    """In pieces, since a million rows at once would take 400 MB."""
    query = _ROWS.where(images.c.dataset_id == dataset_id).order_by(images.c.path, images.c.frame)
    with connection.execute(query.execution_options(yield_per=10_000)) as rows:
        for piece in rows.partitions():
            yield list(map(ImageRow._make, piece))


def with_ids(connection: Connection, ids: Sequence[int]) -> list[ImageRow]:
    """For one batch: a statement takes at most 32,766 parameters in SQLite."""
    return _rows(connection, images.c.id.in_(ids))


def videos(connection: Connection, dataset_id: int) -> list[ImageRow]:
    """Those that are there."""
    present = (images.c.dataset_id == dataset_id) & ~images.c.missing
    return _rows(connection, present & (images.c.frame == VIDEO))


def video_at(connection: Connection, dataset_id: int, path: bytes) -> ImageRow | None:
    found = _rows(connection, _at(dataset_id, path) & (images.c.frame == VIDEO))
    return found[0] if found else None


def frames_of(connection: Connection, dataset_id: int, path: bytes) -> list[ImageRow]:
    return _rows(connection, _at(dataset_id, path) & (images.c.frame >= FIRST_FRAME))


def change_frames(connection: Connection, dataset_id: int, at: bytes, **values: Any) -> None:
    frames = _at(dataset_id, at) & (images.c.frame >= FIRST_FRAME)
    connection.execute(update(images).where(frames).values(values))


def add(connection: Connection, dataset_id: int, files: Sequence[Mapping[str, Any]]) -> None:
    shared = {"dataset_id": dataset_id, "missing": False, "changed_in_scan": 0}
    if connection.dialect.name == "sqlite":
        connection.execute(insert(images).values(shared), files)
    else:
        new = select(_as_table(files), *map(literal, shared.values()))
        connection.execute(insert(images).from_select([*files[0], *shared], new))


def change(connection: Connection, changes: Sequence[Mapping[str, Any]]) -> None:
    """Each change holds `image_id` and new values, for the same columns in all of them."""
    if changes:
        connection.execute(update(images).where(images.c.id == bindparam("image_id")), changes)


def unmeasured(
    connection: Connection, dataset_id: int, current: Container[int], ids: Iterable[int] | None
) -> list[tuple[int, int, int]]:
    """The id, size and frame of those images, or of all, that are in none of the `current` batches.

    Those that were measured before come first, so that their batches can keep what still holds.
    """
    query = select(images.c.id, images.c.size, images.c.frame, images.c.batch)
    query = query.where(
        images.c.dataset_id == dataset_id, ~images.c.missing, images.c.frame != VIDEO
    )
    batches = connection.scalars(query.with_only_columns(images.c.batch).distinct())
    if all(batch is None or batch in current for batch in batches.all()):
        query = query.where(images.c.batch.is_(None))
    ordered = query.order_by(images.c.path, images.c.frame).execution_options(yield_per=10_000)
    chosen = None if ids is None else set(ids)
    stale: list[tuple[int, int, int]] = []
    new: list[tuple[int, int, int]] = []
    with connection.execute(ordered) as rows:
        for image_id, size, frame, batch in rows:
            if batch not in current and (chosen is None or image_id in chosen):
                (new if batch is None else stale).append((image_id, size, frame))
    return stale + new


def to_try_again(connection: Connection, dataset_id: int) -> Sequence[bytes]:
    """The paths of the files that could not be opened, or had gone, when their turn came."""
    query = select(images.c.path).where(images.c.dataset_id == dataset_id, images.c.batch.is_(None))
    is_past_end = (images.c.frame >= FIRST_FRAME) & images.c.missing
    return connection.scalars(query.where(~is_past_end)).all()


def _as_table(rows: Sequence[Mapping[str, Any]]) -> TableValuedAlias:
    """Postgres takes an array for each column in half the time of a statement for each row."""
    arrays = (literal([row[name] for row in rows], ARRAY(images.c[name].type)) for name in rows[0])
    return func.unnest(*arrays).table_valued(*rows[0]).render_derived()


def _at(dataset_id: int, path: bytes) -> ColumnElement[bool]:
    return (images.c.dataset_id == dataset_id) & (images.c.path == path)


def _rows(connection: Connection, wanted: ColumnElement[bool]) -> list[ImageRow]:
    query = _ROWS.where(wanted).order_by(images.c.path, images.c.frame)
    return list(map(ImageRow._make, connection.execute(query)))
