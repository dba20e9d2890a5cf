"""Annotation files as bytes and text, within limits."""

import io
import json
import re
from codecs import BOM_UTF8, BOM_UTF16
from typing import NamedTuple

from pixsift.sources.source import Source

MB = 10**6
# COCO's own largest file has 470 MB, and that of LVIS 1,100 MB.
MAX_DOCUMENT_BYTES = 4000 * MB
# One image's labels, or a data.yaml. Ten thousand boxes in XML take 3 MB.
MAX_SMALL_BYTES = 20 * MB
# What Excel saves as CSV, tried in this order after Unicode. The last fits any bytes.
LEGACY_ENCODINGS = ("shift_jis", "cp1252", "cp932", "latin-1")
# Where an image was found says nothing about what it shows.
ADDRESS = re.compile(r"https?:\\?/[^\s\"'<>]+")


class BrokenFileError(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        self.cause, self.line = cause, line

    def message(self, path: str) -> str:
        return f"{path}, line {self.line}: {self.cause}" if self.line else f"{path}: {self.cause}"


def read_bytes(source: Source, path: str, limit: int = MAX_DOCUMENT_BYTES, head: int = 0) -> bytes:
    """`path` always comes from the listing, never from inside an annotation file."""

    def check_size(size: int) -> None:
        if size > limit:
            raise BrokenFileError(f"larger than the limit of {limit // MB:,} MB. Split it.")

    try:
        if not head:
            return source.read(path, check_size)
        with source.open(path) as file:
            return file.read(head)
    except OSError as error:
        raise BrokenFileError(f"cannot be opened: {error.strerror}. Check the file.") from error


class Text(NamedTuple):
    """A file's text, and how to write it back as it was."""

    text: str
    encoding: str
    byte_order_mark: bytes

    @classmethod
    def of(cls, data: bytes) -> "Text":
        from bs4.dammit import EncodingDetector, UnicodeDammit

        if data in (b"", BOM_UTF8, BOM_UTF16):  # The library would log a warning for each.
            return cls("", "utf-8", data)
        declared = EncodingDetector.find_declared_encoding(data[:200]) or "utf-8"  # By XML.
        tried = [json.detect_encoding(data), declared, *LEGACY_ENCODINGS]
        read = UnicodeDammit(data, user_encodings=tried)
        mark = data[: len(data) - len(read.markup)]
        return cls(read.unicode_markup or "", read.original_encoding or "utf-8", mark)

    def encode(self, text: str) -> bytes:
        return self.byte_order_mark + text.encode(self.encoding, "backslashreplace")


def glimpse(source: Source, path: str) -> str:
    """The start of any file as text, to tell what kind it is."""
    data = read_bytes(source, path, head=MB)
    return Text.of(whole_lines(data) if len(data) == MB else data).text


def whole_lines(start: bytes) -> bytes:
    """Up to its last line end, so that no character is cut in two."""
    end = start.rfind(b"\n") + 1 or len(start)
    return start[: end + (start[end : end + 1] == b"\0" and end % 2)]


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, only CR and LF end a line."""
    return list(io.StringIO(text, newline=""))


def joined_lines(pieces: list[str]) -> str:
    """A file's last line may lack its end, and gets one if more follows it."""
    pieces = list(filter(None, pieces))
    ended = (each if each[-1] in "\r\n" else f"{each}\n" for each in pieces[:-1])
    return "".join([*ended, *pieces[-1:]])


def read_lines(source: Source, path: str, limit: int = MAX_DOCUMENT_BYTES) -> list[str]:
    return lines_of(Text.of(read_bytes(source, path, limit)).text)


def shown(value: object) -> str:
    return repr(str(value).strip()[:60])
