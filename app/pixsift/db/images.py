"""Queries on images. A row is never deleted, so an id always means the same image."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from pixsift.db.tables import images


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


_ROWS = select(*(images.c[name] for name in ImageRow._fields))


def by_path(connection: Connection, dataset_id: int) -> Iterator[list[ImageRow]]:
    """In pieces, since a million rows at once would take 400 MB."""
    query = _ROWS.where(images.c.dataset_id == dataset_id).order_by(images.c.path, images.c.frame)
    with connection.execute(query.execution_options(yield_per=10_000)) as rows:
        for piece in rows.partitions():
            yield list(map(ImageRow._make, piece))


def with_ids(connection: Connection, ids: Sequence[int]) -> list[ImageRow]:
    """For one batch: a statement takes at most 32,766 parameters in SQLite."""
    query = _ROWS.where(images.c.id.in_(ids)).order_by(images.c.id)
    return list(map(ImageRow._make, connection.execute(query)))


def add(connection: Connection, dataset_id: int, files: Sequence[Mapping[str, Any]]) -> None:
    query = insert(images).values(dataset_id=dataset_id, frame=0, missing=False, changed_in_scan=0)
    connection.execute(query, files)


def change(connection: Connection, changes: Sequence[Mapping[str, Any]]) -> None:
    """Each change holds `image_id` and new values, for the same columns in all of them."""
    if changes:
        connection.execute(update(images).where(images.c.id == bindparam("image_id")), changes)


def unmeasured(
    connection: Connection, dataset_id: int, current: Container[int]
) -> tuple[list[int], list[int]]:
    """The ids and sizes of the images that are there, and in none of the `current` batches."""
    query = select(images.c.id, images.c.size, images.c.batch).order_by(images.c.path)
    wanted = query.where(images.c.dataset_id == dataset_id, ~images.c.missing)
    ids, sizes = [], []
    for image_id, size, batch in connection.execute(wanted.execution_options(yield_per=10_000)):
        if batch not in current:
            ids.append(image_id)
            sizes.append(size)
    return ids, sizes
