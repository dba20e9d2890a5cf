"""Where a path really leads, and whether that is inside the allowed folders."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path


def real_folder(path: Path | str) -> str:
    """The path without links, ending in a separator so that a prefix is a parent."""
    return os.path.realpath(path).rstrip(os.sep) + os.sep


def is_inside(path: Path, roots: Sequence[Path]) -> bool:
    """Whether the path, with its links resolved, is one of the roots or below one."""
    return real_folder(path).startswith(tuple(map(real_folder, roots)))


class Fence:
    """`is_inside` for many links. They mostly point into a few folders, each resolved once."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = tuple(map(real_folder, roots))
        self._real_parent = cache(real_folder)

    def is_crossed_by(self, link: str) -> bool:
        target = os.path.join(os.path.dirname(link), os.readlink(link))  # noqa: PTH115, PTH118, PTH120
        parent, name = os.path.split(target)
        if name in ("", ".", "..") or os.path.islink(target):  # noqa: PTH114
            return not real_folder(target).startswith(self._roots)
        return not f"{self._real_parent(parent)}{name}{os.sep}".startswith(self._roots)
