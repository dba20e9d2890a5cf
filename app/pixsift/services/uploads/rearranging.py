"""Removing and moving uploaded files, so that the server has what the user has."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError
from pixsift.services.uploads.receiving import checked_path, require_uploaded, storing
from pixsift.services.uploads.stage import CONTENTS, all_contents, save_record, top_of
from pixsift.sources.marker import STAGE


def remove_files(dataset: Dataset, paths: Iterable[str]) -> None:
    """Their decisions stay, and follow a picture that comes back under any name."""
    require_uploaded(dataset)
    with storing("the change"):
        remove(dataset.root, list(map(checked_path, paths)))


def remove(root: Path, paths: Iterable[str]) -> None:
    """A folder goes with its last file."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            (root / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (root / folder).rmdir()


def nest(dataset: Dataset) -> None:
    """Move all files down into a folder named for the top, unless there is one."""
    require_uploaded(dataset)
    root, top = dataset.root, checked_path(top_of(dataset))
    if "/" in top:
        raise ConflictError(f"{top!r} cannot be the name of a folder.")
    if os.path.isdir(root / top):  # noqa: PTH112
        return
    with storing(repr(top)):
        entries = [entry for entry in root.iterdir() if entry.name != STAGE]
        (root / top).mkdir()
        for entry in entries:
            entry.rename(root / top / entry.name)
        for given in all_contents(root):
            files = {f"{top}/{path}": at for path, at in given.files.items()}
            save_record(root, CONTENTS, given.archive, replace(given, files=files))
