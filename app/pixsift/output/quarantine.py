"""A script that moves excluded files away and back. pixsift writes it and never runs it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path

# The plan takes the place of this line in the template.
PLACEHOLDER = "    # PLAN\n"
# A server hands each chunk from thread to thread, which takes far longer than making a line.
LINES_AT_ONCE = 4096


@dataclass(frozen=True)
class Removal:
    """An excluded file. Hashes are SHA-256.

    `keeper` is given for a file that goes because it is a duplicate. `companions` are the label
    files and masks that no image that stays has too.
    """

    path: str
    content_hash: bytes
    keeper: str = ""
    keeper_hash: bytes = b""
    companions: tuple[str, ...] = ()


def quarantine_script(
    root: Path, scanned_ns: int, removals: Iterable[Removal], not_read: int = 0
) -> Iterator[bytes]:
    """The script's text. A companion counts as changed if it is newer than `scanned_ns`.

    `not_read` counts the excluded files that are left alone because they may be sound.
    """
    template = files(__package__).joinpath("quarantine_script.py").read_text("utf-8")
    before, after = template.split(PLACEHOLDER)
    yield before.encode()
    yield _line([str(root.absolute()), scanned_ns, not_read])
    lines = map(_removal_line, removals)
    while chunk := b"".join(islice(lines, LINES_AT_ONCE)):
        yield chunk
    yield after.encode()


def _removal_line(one: Removal) -> bytes:
    hashes = one.content_hash.hex(), one.keeper_hash.hex()
    return _line([one.path, hashes[0], one.keeper, hashes[1], one.companions])


def _line(values: list[object]) -> bytes:
    """JSON inside a string literal: whatever a name holds, it is never code."""
    return f"    {json.dumps(values)!a},\n".encode()
