"""The folders, buckets and prefixes that a server may read."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pixsift.db.datasets import Dataset
from pixsift.errors import ForbiddenError, InvalidInputError
from pixsift.locations import Location, is_url, parse_url
from pixsift.settings import Settings
from pixsift.sources.folders import is_inside

MAX_PATH = 4096


@dataclass(frozen=True)
class DataRoots:
    folders: tuple[Location, ...]
    home: Path
    # Unless PIXSIFT_DATA_ROOTS is set, a folder that was scanned by command counts as named.
    trusts_commands: bool

    @classmethod
    def of(cls, settings: Settings, named: Sequence[Location] = ()) -> "DataRoots":
        folders = settings.data_roots or (Path.home(), Path.cwd(), *named)
        return cls(tuple(dict.fromkeys(folders)), settings.home, settings.data_roots is None)

    def for_dataset(self, dataset: Dataset) -> tuple[Location, ...]:
        """Where the dataset's files, and the links among them, may be."""
        if dataset.origin == "upload" or dataset.root.is_relative_to(self.home):
            return (dataset.root,)
        if dataset.origin == "command" and self.trusts_commands:
            return (*self.folders, dataset.root)
        if not is_inside(dataset.root, self.folders):
            raise ForbiddenError(
                f"{dataset.name} is outside the folders that this server may read. "
                "Add its folder to PIXSIFT_DATA_ROOTS and start the server again."
            )
        return self.folders

    def folder(self, typed: str) -> Location:
        """A path or URL as a person typed or pasted it, if the server may read it."""
        text = re.sub(r"""^(["'])(.*)\1$""", r"\2", typed.strip())
        try:
            if not 0 < len(os.fsencode(text)) <= MAX_PATH:
                raise ValueError
            path = parse_url(text) if is_url(text) else Path(text).expanduser().resolve()
        except (ValueError, RuntimeError, OSError):
            raise InvalidInputError("Give the path of a folder on the server.") from None
        self.require(path)
        if path.is_relative_to(self.home):
            raise ForbiddenError(f"{path} holds pixsift's own data, and is not a dataset.")
        return path

    def require(self, path: Location) -> None:
        if not is_inside(path, self.folders):
            raise ForbiddenError(
                f"{path} is outside the folders that this server may read "
                f"({', '.join(map(str, self.folders))}). Add it to PIXSIFT_DATA_ROOTS and "
                "start the server again."
            )
