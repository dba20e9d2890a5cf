"""The marker file, by which pixsift knows its own files in a folder.

An empty marker claims the whole folder. Any other is JSON that gives each file that pixsift
wrote there, with a stamp that changes when the file does.
"""

import json
import os
from pathlib import Path

MARKER = ".pixsift-output"
# Where output is put together before it is moved into place.
STAGE = ".pixsift-unfinished"

# What file managers leave in any folder that they have shown.
LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", ".directory"})

Stamps = dict[str, str]


def is_litter(name: str) -> bool:
    return name in LITTER or name.startswith("._")


def read_marker(folder: Path) -> Stamps | None:
    """The files that pixsift wrote, or None if it claims the whole folder.

    Raises ValueError if the marker is not one that pixsift made.
    """
    marker = folder / MARKER
    if not os.path.lexists(marker):
        return {}
    if marker.is_symlink() or not marker.is_file():
        raise ValueError("not a regular file")
    return parse_marker(marker.read_bytes())


def parse_marker(text: bytes) -> Stamps | None:
    if not text:
        return None
    match json.loads(text):
        case {"files": dict(stamps)}:
            return stamps
    raise ValueError("no list of files")


def marker_bytes(stamps: Stamps) -> bytes:
    return json.dumps({"files": stamps}).encode()


def write_marker(folder: Path, stamps: Stamps, draft: Path) -> None:
    """All or nothing: a marker that was cut short would disown files, or claim the folder."""
    with draft.open("xb") as file:
        file.write(marker_bytes(stamps))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / MARKER)
