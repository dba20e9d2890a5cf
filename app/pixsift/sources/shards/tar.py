"""A tar's members, and WebDataset's samples among them.

The standard library takes longer over a header than a small image takes to decode, so they are
parsed here: ustar, with the long names of GNU and of pax.
"""

import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pixsift.sources.archive_entries import MAX_HEADER_BYTES, NOT_A_FILE
from pixsift.sources.archives import OUTSIDE
from pixsift.sources.extensions import IMAGE_EXTENSIONS, extension_of, is_video
from pixsift.sources.shards.index import (
    IMAGES,
    LIST,
    REPEATED,
    Index,
    Members,
    Place,
    Record,
    member_name,
    sample_of,
)
from pixsift.sources.shards.window import Window

BLOCK = 512
ZEROS = bytes(BLOCK)
# A tar ends in two blocks of zeros, and most tools then fill up a record.
END_MARK, RECORD = 2 * BLOCK, 20 * BLOCK
FILES, HARD_LINK, FOLDER, GLOBAL = b"0\x007", b"1", b"5", b"g"
WITHOUT_DATA, ABOUT_THE_NEXT = b"123456", b"xXLK"
PAX_FIELD = re.compile(rb"(?:^|\n)\d+ (path|linkpath|size|GNU\.sparse\.\w+)=([^\n]*)")
# The low half of an Adler-32 is one more than the sum of the bytes, modulo this.
ADLER_MODULUS = 65521
LABEL, LONGEST_LABEL = ".cls", 200
# Shards are numbered, but so is VOC2012.tar. Only they have zeros in front.
NUMBERED, PADDED = re.compile(r"\d\.tar$", re.IGNORECASE), re.compile(r"(?<!\d)0\d\d+\.\w+$")


class Span(NamedTuple):
    """An entry: its headers lie from `first` on, and its data from `start`."""

    name: str
    type: bytes
    first: int
    start: int
    size: int
    link: str

    @property
    def end(self) -> int:
        return self.start + self.size + -self.size % BLOCK


def index_tar(file: Window, shard: str) -> Index:
    members, labels = Members(), {}
    for span in spans(file, members.flaws):
        if span.type in (FOLDER, GLOBAL):
            continue
        name, place = member_name(span.name), Place(span.start, span.size)
        if span.type == HARD_LINK and (same := members.places.get(member_name(span.link))):
            place = same
        elif span.type not in FILES:
            members.skipped[NOT_A_FILE] += 1
            continue
        if not name:
            members.skipped[OUTSIDE] += 1
            continue
        members.add(name, place)
        if name.endswith(LABEL) and place.size <= LONGEST_LABEL:
            labels[name] = file.take(place.start, place.size).decode("utf-8-sig", "replace").strip()
    names = list(members.places)
    samples = _samples(names) if labels or NUMBERED.search(shard) else {}
    if not (labels or _is_webdataset(names, samples, shard)):
        samples = {}
    hidden = members.skipped[REPEATED] if samples else 0
    remark = f"members that a later one of the same name hides: {hidden:,}" if hidden else ""
    if samples and (labels or any(own[1:] for own in samples.values())):
        for key, own in samples.items():
            record: Record = {IMAGES: own} | ({"label": labels.get(key + LABEL)} if labels else {})
            members.add_record(json.dumps(record).encode())
    return members.index("tar", remark, has_samples=bool(samples))


def spans(file: Window, flaws: list[str]) -> Iterator[Span]:
    """After damage it goes on at the next sound header. What was lost is added to `flaws`."""
    at = first = zeros = 0
    fields: dict[bytes, bytes] = {}
    last, is_lost = "its start", False
    while len(block := file.take(at, BLOCK)) == BLOCK:
        at += BLOCK
        if (size := _size(block)) is None:
            zeros, is_lost = (zeros + BLOCK, is_lost) if block == ZEROS else (0, True)
            first, fields = at, {}
            continue
        # Zeros before a header are the end of another tar, or else a hole.
        if is_lost or (zeros not in (0, END_MARK) and first % RECORD):
            _note_gap(flaws, last)
        zeros, is_lost, type = 0, False, block[156:157]
        if type in ABOUT_THE_NEXT:
            fields |= _fields(type, file.take(at, min(size, MAX_HEADER_BYTES)))
            at += size + -size % BLOCK
            continue
        span = _span(block, fields, first, at, size)
        if span.start + span.size > len(file):
            break
        yield span
        at, first, fields, last = span.end, span.end, {}, span.name
    if is_lost:
        _note_gap(flaws, last)
    elif not zeros:
        flaws.append(f"it is cut short after {last}")


def _note_gap(flaws: list[str], last: str) -> None:
    flaws[:] = [flaws[0], "and in other places"] if flaws else [f"it is damaged after {last}"]


def _size(block: bytes) -> int | None:
    """None if the block is no header. Its checksum counts its own field as spaces."""
    field, size = block[148:156], block[124:136]
    try:
        total = (zlib.adler32(block) & 0xFFFF) - 1 - sum(field) + 8 * ord(" ")
        if (total - int(field.strip(b" \0"), 8)) % ADLER_MODULUS:
            return None
        return (
            int.from_bytes(size[1:]) if size[0] == 0x80 else abs(int(size.strip(b" \0") or b"0", 8))
        )
    except ValueError:
        return None


def _fields(type: bytes, data: bytes) -> dict[bytes, bytes]:
    if type in b"LK":
        return {b"path" if type == b"L" else b"linkpath": data.rstrip(b"\0")}
    is_only_a_time = data.count(b"=") == 1 and b" mtime=" in data  # As Python writes for each.
    return {} if is_only_a_time else dict(PAX_FIELD.findall(data))


def _span(block: bytes, fields: dict[bytes, bytes], first: int, start: int, size: int) -> Span:
    name, type, link = block[:100].partition(b"\0")[0], block[156:157], b""
    if block[345] and block[257:263] == b"ustar\0":
        name = block[345:500].partition(b"\0")[0] + b"/" + name
    if fields:
        name = fields.get(b"path", name)
        size = int(fields[b"size"]) if fields.get(b"size", b"").isdigit() else size
        type = b"S" if any(key.startswith(b"GNU") for key in fields) else type
    if type in WITHOUT_DATA or name.endswith(b"/"):
        link, size = fields.get(b"linkpath", block[157:257].partition(b"\0")[0]), 0
        type = FOLDER if name.endswith(b"/") else type
    return Span(os.fsdecode(name), type, first, start, size, os.fsdecode(link) if link else "")


def _samples(names: list[str]) -> dict[str, list[str]]:
    """By key, the images of each sample. Empty if the tar is only a packed folder.

    There, files of one key lie apart, or cat.1.jpg and cat.2.jpg would be one sample.
    """
    keys = list(map(sample_of, names))
    if LIST in names or any(map(is_video, names)) or len([*groupby(keys)]) > len(set(keys)):
        return {}
    samples, fields = defaultdict(list), set()
    for key, name in zip(keys, names, strict=True):
        if extension_of(name) in IMAGE_EXTENSIONS and key[-1:] not in "/":
            samples[key].append(name)
            fields.add(name[len(key) :])
    most = max(map(len, samples.values()), default=0)
    is_regular = most == 1 or (len(fields) <= 2 * most and most <= len(samples))
    return samples if is_regular else {}


def _is_webdataset(names: list[str], samples: dict[str, list[str]], shard: str) -> bool:
    """Where no sample has a second member, labels may lie apart, or the folders be classes."""
    if sum(sample_of(name) in samples for name in names) > len(samples):
        return True
    folders = {name.rpartition("/")[0] for name in names}
    return len(names) == len(samples) and (len(folders) == 1 or bool(PADDED.search(shard)))
