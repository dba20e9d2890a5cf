"""Fetched bytes on the local disk, within a limit that holds for all of a machine's processes.

They are written into numbered folders of an eighth of the limit each. When one is full, the oldest
goes. So no process has to keep track of single files.
"""

import fcntl
import hashlib
import os
import shutil
import struct
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

GENERATIONS = 8
# The database needs the disk more.
LEFT_FREE_BYTES = 2 * 10**9
DISK_BLOCK_BYTES = 4096
# The object's size and inode, and a checksum: after a power cut, a file may lack its contents.
_HEADER = struct.Struct("<QQI")
# The newest folder's number, and the bytes in it.
_LEDGER = struct.Struct("<QQ")


class Entry(NamedTuple):
    """A block, and the version of the object that it is from."""

    size: int
    inode: int
    data: bytes


@dataclass(frozen=True)
class Cache:
    """Whatever goes wrong with it only costs a request."""

    folder: Path
    limit: int

    def get(self, key: str) -> Entry | None:
        name = _name_of(key)
        for number in self._generations():
            with suppress(OSError, struct.error), open(f"{self.folder}/{number}/{name}", "rb") as f:  # noqa: PTH123
                size, inode, checksum = _HEADER.unpack(f.read(_HEADER.size))
                if zlib.crc32(data := f.read()) == checksum:
                    return Entry(size, inode, data)
        return None

    def put(self, key: str, entry: Entry) -> None:
        blocks = -(-(len(entry.data) + _HEADER.size) // DISK_BLOCK_BYTES)
        with suppress(OSError):
            if folder := self._room_for(blocks * DISK_BLOCK_BYTES):
                draft = folder / f"{os.getpid()}-{threading.get_ident()}"
                with draft.open("wb") as file:
                    file.write(_HEADER.pack(entry.size, entry.inode, zlib.crc32(entry.data)))
                    file.write(entry.data)
                draft.replace(folder / _name_of(key))

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _generations(self) -> list[int]:
        """The newest first."""
        with suppress(OSError):
            names = os.listdir(self.folder)  # noqa: PTH208
            return sorted(map(int, filter(str.isdecimal, names)), reverse=True)
        return []

    def _room_for(self, cost: int) -> Path | None:
        self.folder.mkdir(parents=True, exist_ok=True)
        share = self.limit // GENERATIONS
        if cost > share:
            return None
        ledger = os.open(self.folder / "ledger", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            number, used = _LEDGER.unpack(os.pread(ledger, _LEDGER.size, 0).ljust(16, b"\0"))
            is_tight = shutil.disk_usage(self.folder).free < LEFT_FREE_BYTES
            if not used or used + cost > share:
                number, used = number + 1, 0
            if is_tight or not used:
                # On a disk that is nearly full, the oldest goes early.
                for old in self._generations()[-1 if is_tight else GENERATIONS - 1 :]:
                    shutil.rmtree(self.folder / str(old), ignore_errors=True)
            if is_tight:
                return None
            (self.folder / str(number)).mkdir(exist_ok=True)
            os.pwrite(ledger, _LEDGER.pack(number, used + cost), 0)
        finally:
            os.close(ledger)
        return self.folder / str(number)


def _name_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
