#!/usr/bin/env python3
"""Moves the files that pixsift excluded to a quarantine folder, or back.

  show      say what `move` would do, and change nothing (the default)
  move      move the files, with their labels and masks, to the quarantine folder
  restore   move them back
  delete    delete them for good, from the dataset and from the quarantine folder

Every action can be interrupted and run again. Exit code 1 means that some files were skipped.
"""

from __future__ import annotations

import argparse
import errno
import hashlib
import json
import os
import shutil
import sys
from collections import defaultdict
from os.path import lexists as exists
from pathlib import Path
from typing import NamedTuple

# JSON: first the dataset's folder and the time of the scan, then a `Removal` on each line.
PLAN: list[str] = [
    # PLAN
]
# As many links in a row as Linux follows.
MAX_LINKS = 40


class Removal(NamedTuple):
    path: str
    sha256: str
    keeper: str
    keeper_sha256: str
    companions: list[str]


class SkipError(Exception):
    pass


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def location(path: Path) -> Path:
    """Where the entry itself is, whichever linked folders lead to it."""
    return Path(os.path.realpath(path.parent), path.name)


def chain(path: Path) -> list[Path]:
    """The entry, and every entry that opening it passes through."""
    steps = [location(path)]
    while steps[-1].is_symlink() and len(steps) < MAX_LINKS:
        steps.append(location(steps[-1].parent / steps[-1].readlink()))
    return steps


def links_by_target(root: Path) -> dict[Path, list[Path]]:
    links, seen = defaultdict(list), set()
    pending = [root]
    while pending:
        folder = Path(os.path.realpath(pending.pop()))
        if folder in seen or (folder in root.parents) or not os.access(folder, os.R_OK):
            continue
        seen.add(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                # What pixsift itself linked, such as to_review/, does not hold a file back.
                if os.path.isdir(entry) and not is_output(Path(entry)):  # noqa: PTH112
                    pending.append(Path(entry))
                elif entry.is_symlink():
                    link, *targets = chain(Path(entry))
                    for target in targets:
                        links[target].append(link)
    return links


def is_output(folder: Path) -> bool:
    return folder.name == "to_review" and exists(folder.parent / ".pixsift-output")


def is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return one.is_file() and other.is_file() and sha256_of(one) == sha256_of(other)


def require_free(source: Path, target: Path) -> None:
    """An equal file there is what an interrupted move between two disks leaves."""
    if location(source) == location(target) or (exists(target) and not is_same(source, target)):
        raise SkipError(f"{str(target)!r} is in the way")


def move(source: Path, target: Path) -> None:
    require_free(source, target)
    if not exists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            source.rename(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            copy(source, target)
    source.unlink(missing_ok=True)


def copy(source: Path, target: Path) -> None:
    draft = target.with_name(".pixsift-unfinished")
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft, follow_symlinks=False)
    if not draft.is_symlink() and os.name == "posix":
        with draft.open("rb") as file:
            os.fsync(file.fileno())
    draft.rename(target)


class Run:
    def __init__(self, options: argparse.Namespace, scanned_ns: int, plan: list[Removal]) -> None:
        self.root, self.store, self.scanned_ns = options.root, options.quarantine, scanned_ns
        self.linked_folders = options.linked_folders
        self.links = links_by_target(self.root)
        self.excluded = {removal.path for removal in plan}
        self.gone: set[Path] = set()
        self.owners = defaultdict(list)
        for removal in plan:
            for companion in removal.companions:
                self.owners[companion].append(removal.path)

    def show(self, removal: Removal) -> bool:
        paths = self.leaving(removal)
        for path in paths:
            require_free(self.root / path, self.store / path)
        for path in paths:
            print(f"would move {path!r}")
            self.gone.add(location(self.root / path))
        return bool(paths)

    def move(self, removal: Removal) -> bool:
        paths = self.leaving(removal)
        return self.move_all(paths, self.root, self.store)

    def restore(self, removal: Removal) -> bool:
        paths = [path for path in (*removal.companions, removal.path) if exists(self.store / path)]
        return self.move_all(paths, self.store, self.root)

    def delete(self, removal: Removal) -> bool:
        if self.is_present(self.root / removal.path) or not exists(self.store / removal.path):
            doomed = [self.root / path for path in self.leaving(removal)]
        else:
            self.check_keeper(removal)
            if not (self.store / removal.path).is_symlink():
                self.check_unchanged(self.store / removal.path, removal.sha256)
            paths = (*removal.companions, removal.path)
            doomed = [self.store / path for path in paths if exists(self.store / path)]
        for path in doomed:
            path.unlink()
        return bool(doomed)

    def move_all(self, paths: list[str], source: Path, target: Path) -> bool:
        for path in paths:
            require_free(source / path, target / path)
        for path in paths:
            move(source / path, target / path)
        return bool(paths)

    def leaving(self, removal: Removal) -> list[str]:
        """The files that may go. The image is last, so an interrupted run is taken up again."""
        image = self.root / removal.path
        if not self.is_present(image):
            return []
        self.check_unchanged(image, removal.sha256)
        self.check_keeper(removal)
        companions = [path for path in removal.companions if self.is_last_owner(removal, path)]
        for path in companions:
            self.check_unchanged(self.root / path, "")
        for path in (*companions, removal.path):
            place = location(self.root / path)
            # Other datasets may share a folder that this one only links to.
            if not (self.linked_folders or place.is_relative_to(self.root)):
                raise SkipError(f"{str(place)!r} is outside the dataset. See --linked-folders")
            for link in filter(self.is_present, self.links.get(place, [])):
                raise SkipError(f"the link {str(link)!r} stays and leads to {path!r}")
        return [*companions, removal.path]

    def is_present(self, path: Path) -> bool:
        return exists(path) and location(path) not in self.gone

    def is_last_owner(self, removal: Removal, companion: str) -> bool:
        others = (self.root / path for path in self.owners[companion] if path != removal.path)
        return self.is_present(self.root / companion) and not any(map(self.is_present, others))

    def check_unchanged(self, path: Path, sha256: str) -> None:
        if sha256:
            has_changed = not path.is_file() or sha256_of(path) != sha256
        else:
            status = path.stat() if path.exists() else path.lstat()
            has_changed = path.is_dir() or status.st_mtime_ns > self.scanned_ns
        if has_changed:
            raise SkipError(f"{path.name!r} has changed since the scan")

    def check_keeper(self, removal: Removal) -> None:
        if not removal.keeper:
            return
        keeper = self.root / removal.keeper
        if removal.keeper in self.excluded:
            raise SkipError(f"its keeper {removal.keeper!r} is excluded too")
        if not keeper.is_file() or sha256_of(keeper) != removal.keeper_sha256:
            raise SkipError(f"its keeper {removal.keeper!r} is gone or has changed")
        own = {location(folder / removal.path) for folder in (self.root, self.store)}
        if not own.isdisjoint(chain(keeper)):
            raise SkipError(f"its keeper {removal.keeper!r} is only a link to it")


def parse_arguments(root: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = ["show", "move", "restore", "delete"]
    parser.add_argument("action", nargs="?", choices=actions, default="show")
    parser.add_argument("--root", type=Path, default=root, help="the dataset, if it has moved")
    parser.add_argument("--quarantine", type=Path, help="by default ROOT-quarantine, beside it")
    parser.add_argument("--linked-folders", action="store_true", help="take files from them too")
    options = parser.parse_args()
    folder = options.root = options.root.resolve()
    store = options.quarantine = (options.quarantine or Path(f"{folder}-quarantine")).resolve()
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder. Name the dataset with --root.")
    if store.is_relative_to(folder) or folder.is_relative_to(store):
        parser.error(f"{store} overlaps the dataset. Name another folder with --quarantine.")
    return options


def main() -> int:
    (root, scanned_ns), *rows = map(json.loads, PLAN)
    options = parse_arguments(root)
    action, root, store = options.action, options.root, options.quarantine
    # Links go before the files that they lead to.
    plan = sorted((Removal(*row) for row in rows), key=lambda one: -len(chain(root / one.path)))
    act = getattr(Run(options, scanned_ns, plan), action)
    done = skipped = 0
    for removal in plan:
        try:
            done += act(removal)
        except (SkipError, OSError) as reason:
            skipped += 1
            print(f"skipped {removal.path!r}: {reason}", file=sys.stderr)
    verbs = {"show": "would move", "move": "moved", "restore": "restored", "delete": "deleted"}
    print(f"{done} {verbs[action]}, {skipped} skipped. Quarantine folder: {str(store)!r}")
    return 1 if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
