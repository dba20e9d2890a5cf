"""Changes to JSON that leave every other byte as it was."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from pixsift.annotations.lenient_json import STAND_INS, parse, restored
from pixsift.annotations.text import BrokenFileError, Text

# The keys and indexes that lead to a value.
Pointer = tuple[str | int, ...]
GONE = object()
BEFORE_ITEM = re.compile(rb"[\s,]*()")
BEFORE_VALUE = re.compile(rb'[\s,]*("(?:[^"\\]|\\.)*")\s*:\s*')


class Patch(dict[Pointer, Any]):
    """New values, or GONE. What an object or an array lacks is added at its end."""

    def append(self, array: Pointer, value: object) -> None:
        self[*array, f"new {len(self)}"] = value

    def replace(self, place: Pointer, old: Any, new: Any) -> None:
        """Only what differs, so that the numbers beside it keep their spelling."""
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for at, pair in enumerate(zip(old, new, strict=True)):
                self.replace((*place, at), *pair)
        elif isinstance(old, dict) and isinstance(new, dict):
            for key, value in new.items():
                self.replace((*place, key), old.get(key), value)
        elif old != new:
            self[place] = new

    def on_text(self, text: str) -> str:
        data = text.encode()
        for word, number in STAND_INS.items():
            data = data.replace(word, number)
        return restored(_patched(data, self)).decode()

    def on_file(self, data: bytes) -> bytes:
        return (text := Text.of(data)).encode(self.on_text(text.text)) if self else data


def _patched(data: bytes, patch: dict[Pointer, Any]) -> bytes:
    if () in patch:
        return _encoded(patch[()], is_escaped=b"\\u" in data)
    by_key: dict[str | int, dict[Pointer, Any]] = defaultdict(dict)
    for pointer, value in patch.items():
        by_key[pointer[0]][pointer[1:]] = value
    opening = len(data) - len(data.lstrip()) + 1
    is_array, pieces = data[opening - 1] == ord("["), list[bytes]()
    first, last, gap = 0, opening, b""
    for key, start, middle, end in _members(data, opening, is_array):
        # Before the first, the gap is the one that a second member would get.
        gap = data[last:start] if first else b"," + (data[last:start] or b" ")
        first, last, own = first or start, end, by_key.pop(key, None)
        if not own:
            pieces += [gap, data[start:end]]
        elif own.get(()) is not GONE:
            pieces += [gap, data[start:middle] + _patched(data[middle:end], own)]
    for key, own in by_key.items():
        name = b"" if is_array else _encoded(key) + b": "
        pieces += [gap or b", ", name + _encoded(own[()])]
    if not pieces:
        return data[:opening] + data[last:].lstrip()
    return b"".join([data[: first or opening], *pieces[1:], data[last:]])


def _members(data: bytes, end: int, is_array: bool) -> Iterator[tuple[str | int, int, int, int]]:
    """Each one's key, and where it starts, where its value does, and where it ends."""
    values = parse(data, list[msgspec.Raw]) if is_array else parse(data, dict[str, msgspec.Raw])
    for key, value in enumerate(values) if isinstance(values, list) else values.items():
        before = (BEFORE_ITEM if is_array else BEFORE_VALUE).match(data, end)
        if not (before and data.startswith(value, before.end())):
            raise BrokenFileError("an object has one key twice. Repair it.")
        end = before.end() + len(value)
        yield key, before.start(1), before.end(), end


def _encoded(value: object, is_escaped: bool = False) -> bytes:
    return json.dumps(value, ensure_ascii=is_escaped).encode()
