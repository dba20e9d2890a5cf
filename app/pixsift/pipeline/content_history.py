"""What a file held in earlier scans, so that one that is edited and restored is as it was."""

import struct
from itertools import dropwhile, pairwise

from pixsift.db.images import ImageRow

# The scan that found a content, and its hash.
_RECORD = struct.Struct("<q32s")
# A file that some program rewrites every day must not grow its row for ever.
REMEMBERED = 100


def with_present(row: ImageRow) -> bytes:
    """The row's `earlier`, for when its present content is replaced."""
    records = (row.earlier or b"") + _RECORD.pack(row.changed_in_scan, row.content_hash)
    return records[-REMEMBERED * _RECORD.size :]


def first_found(row: ImageRow) -> int:
    """The scan since which decisions can be about the file's present content."""
    return _since_present(row)[0][0] if row.earlier else row.changed_in_scan


def other_content_spans(row: ImageRow) -> list[tuple[int, int, int]]:
    """When it held something else since then: its id, the first scan, and the one that ended it."""
    found = _since_present(row)
    return [
        (row.id, start, end)
        for (start, content), (end, _) in pairwise(found)
        if content != row.content_hash
    ]


def _since_present(row: ImageRow) -> list[tuple[int, bytes | None]]:
    records = [*_RECORD.iter_unpack(row.earlier or b""), (row.changed_in_scan, row.content_hash)]
    return list(dropwhile(lambda record: record[1] != row.content_hash, records))
