"""A tar or a zip again, in its own order, without some members and with others made anew."""

import tarfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, cast

from pixsift.output.shards.changes import Changes
from pixsift.output.sinks import CHUNK_BYTES, chunks_of, streamed_zip
from pixsift.sources.archive_entries import DAMAGE, zip_entries
from pixsift.sources.shards.index import member_name
from pixsift.sources.shards.tar import (
    BLOCK,
    END_MARK,
    FOLDER,
    HARD_LINK,
    LABEL,
    RECORD,
    Span,
    spans,
)
from pixsift.sources.shards.window import DamagedMemberError, Window


def tar_chunks(changes: Changes) -> Iterator[bytes]:
    """A refusal comes before the first chunk."""
    for key, cells in changes.edits.items():
        label, old = str(cells["label"]), changes.source.read(f"{changes.shard}/{key}{LABEL}")
        if old.strip().isdigit() and not (label.isascii() and label.isdigit()):
            raise changes.refusal(f"a {LABEL} holds a number, and {label!r} is none")
        changes.written[key + LABEL] = [label.encode() + old[len(old.rstrip()) :]]
    return _in_records(_tar_entries(changes))


def zip_chunks(changes: Changes) -> Iterator[bytes]:
    return streamed_zip((info, chunks, False) for info, chunks in _zip_members(changes))


def _tar_entries(changes: Changes) -> Iterator[bytes]:
    """Entries are copied byte for byte, headers and all."""
    source, file, written = changes.source, changes.window(), changes.written
    unwritten, emptied = dict(written), _emptied_folders(changes)
    for span in spans(file, []):
        name, first = member_name(span.name), member_name(span.link) if span.link else ""
        if name in changes.going or (span.type == FOLDER and name in emptied):
            continue
        if name in unwritten:
            yield from _tar_entry(_header_of(file, span), unwritten.pop(name))
        elif span.type == HARD_LINK and (first in changes.going or first in written):
            yield from _tar_entry(
                _header_of(file, span), chunks_of(source, f"{changes.shard}/{name}")
            )
        elif name not in written:
            for at in range(span.first, span.end, CHUNK_BYTES):
                length = min(CHUNK_BYTES, span.end - at)
                yield file.take(at, length).ljust(length, b"\0")
    for name, chunks in unwritten.items():
        info = tarfile.TarInfo(name)
        info.mtime = int(time.time())
        yield from _tar_entry(info, chunks)


def _emptied_folders(changes: Changes) -> set[str]:
    """A loader would take an empty one for a class."""

    def above(names: Iterable[str]) -> set[str]:
        folders = {name[: name.rfind("/") + 1] for name in names}
        return {f[:at] for f in folders for at, letter in enumerate(f) if letter == "/"}

    staying = (name for name, _ in changes.index.sizes() if name not in changes.going)
    return above(changes.going) - above(staying) - above(changes.written)


def _header_of(file: Window, span: Span) -> tarfile.TarInfo:
    info = tarfile.TarInfo.frombuf(file.take(span.start - BLOCK, BLOCK), "utf-8", "surrogateescape")
    info.name, info.type, info.linkname = span.name, tarfile.REGTYPE, ""
    return info


def _tar_entry(info: tarfile.TarInfo, chunks: Iterable[bytes]) -> Iterator[bytes]:
    info.size = len(data := b"".join(chunks))
    yield from (info.tobuf(), data, bytes(-len(data) % BLOCK))


def _in_records(entries: Iterator[bytes]) -> Iterator[bytes]:
    held, size = bytearray(), 0
    for chunk in entries:
        held += chunk
        size += len(chunk)
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held) + bytes(END_MARK + -(size + END_MARK) % RECORD)


def _zip_members(changes: Changes) -> Iterator[tuple[zipfile.ZipInfo, Iterable[bytes]]]:
    """Each keeps its date, its mode and its method. One that cannot be unpacked is lost."""
    source, file, unwritten = changes.source, changes.window(), changes.written
    originals = {}
    with suppress(*DAMAGE):  # The scan has said so.
        for entry in zip_entries(cast(IO[bytes], file), file):
            if entry.info and (name := member_name(entry.name)) and name not in changes.going:
                originals[name] = entry.name, entry.info
    source.expect([f"{changes.shard}/{name}" for name in originals])
    for name, (written_as, old) in originals.items():
        info = zipfile.ZipInfo(written_as, old.date_time)
        for kept in ("compress_type", "external_attr", "create_system", "comment", "file_size"):
            setattr(info, kept, getattr(old, kept))
        path = f"{changes.shard}/{name}"
        with suppress(DamagedMemberError):
            if name in unwritten or old.file_size > 16 * CHUNK_BYTES:
                yield info, unwritten.pop(name, chunks_of(source, path))
            else:
                yield info, [source.read(path)]
    for name, chunks in unwritten.items():
        info = zipfile.ZipInfo(name, time.localtime()[:6])
        info.external_attr = 0o100644 << 16
        yield info, chunks
