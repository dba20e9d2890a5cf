"""JSON as Python writes it, with NaN and Infinity, parsed without making objects of all of it."""

import re
from typing import TypeVar

import msgspec

from pixsift.annotations.text import BrokenFileError, Text

T = TypeVar("T")

# While a file is parsed, numbers that no file holds stand in. They are as valid inside a string.
STAND_INS = {b"NaN": b"9.0071992547409e299", b"Infinity": b"9.0071992547408e299"}
BYTE_OFFSET = re.compile(r" \(byte (\d+)\)")


def standard(data: bytes) -> bytes:
    """As standard JSON in UTF-8."""
    data = data if data.isascii() and b"\0" not in data else Text.of(data).text.encode()
    for word, number in STAND_INS.items():
        data = data.replace(word, number)
    return data


def restored(data: bytes) -> bytes:
    for word, number in STAND_INS.items():
        data = data.replace(number, word)
    return data


def parse(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        offset = BYTE_OFFSET.search(str(error))
        end = int(offset[1]) if offset else len(data) if "truncated" in str(error) else None
        line = None if end is None else bytes(data).count(b"\n", 0, end) + 1
        cause = BYTE_OFFSET.sub("", str(error))
        raise BrokenFileError(f"{cause}. Repair it, or export it again.", line) from error
