"""Annotation files as bytes and text, within limits."""

import io
import json
import os
from pathlib import Path

from pixsift.formats.images import NO_WAIT

MB = 10**6
# COCO's own largest file has 470 MB, and that of LVIS 1,100 MB.
MAX_DOCUMENT_BYTES = 4000 * MB
# One image's labels, or a data.yaml. Ten thousand boxes in XML take 3 MB.
MAX_SMALL_BYTES = 20 * MB


class BrokenFileError(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        self.cause, self.line = cause, line

    def message(self, path: str) -> str:
        return f"{path}, line {self.line}: {self.cause}" if self.line else f"{path}: {self.cause}"


def read_bytes(root: Path, path: str, limit: int = MAX_DOCUMENT_BYTES, head: int = 0) -> bytes:
    """`path` always comes from the listing, never from inside an annotation file."""
    try:
        with io.FileIO(f"{root}/{path}", opener=lambda n, f: os.open(n, f | NO_WAIT)) as file:
            if head:
                return file.read(head) or b""
            if os.fstat(file.fileno()).st_size > limit:
                raise BrokenFileError(f"larger than the limit of {limit // MB:,} MB. Split it.")
            return file.readall() or b""
    except OSError as error:
        raise BrokenFileError(f"cannot be opened: {error.strerror}. Check the file.") from error


def encoding_of(data: bytes) -> str:
    return json.detect_encoding(data)


def decoded(data: bytes) -> str:
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BrokenFileError("not UTF-8 text. Save it as UTF-8.", line) from error


def glimpse(root: Path, path: str) -> str:
    """The start of any file as text, to tell what kind it is."""
    data = read_bytes(root, path, head=MB)
    return data.decode(encoding_of(data), "replace")


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, only CR and LF end a line."""
    return list(io.StringIO(text, newline=""))


def read_lines(root: Path, path: str, limit: int = MAX_DOCUMENT_BYTES) -> list[str]:
    return lines_of(decoded(read_bytes(root, path, limit)))


def shown(value: object) -> str:
    return repr(str(value).strip()[:60])
