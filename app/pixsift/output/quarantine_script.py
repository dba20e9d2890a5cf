#!/usr/bin/env python3
"""Moves the files that pixsift excluded to a quarantine folder, or back.

  show      say what `move` would do, and change nothing (the default)
  move      move the files, with their labels and masks, to the quarantine folder
  restore   move back what this script, or any other for this dataset, has moved there
  delete    list them, ask, and delete them for good from the dataset and the quarantine folder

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
from collections.abc import Callable
from contextlib import suppress
from os.path import lexists as exists
from pathlib import Path
from typing import NamedTuple

# JSON: first the dataset's folder, the time of the scan and the number of files that were not read,
# then a `Removal` on each line.
PLAN: list[str] = [
    # PLAN
]
# As many links in a row as Linux follows.
MAX_LINKS = 40
# In a quarantine folder that may hold other things too: each path that was moved, and from where.
JOURNAL = ".pixsift-moved.jsonl"
DRAFT = ".pixsift-unfinished"
NOT_MOVED = (JOURNAL, DRAFT, ".DS_Store", "Thumbs.db", "desktop.ini", ".directory")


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
    draft = target.with_name(DRAFT)
    draft.unlink(missing_ok=True)
    try:
        shutil.copy2(source, draft, follow_symlinks=False)
        flush(draft)
        draft.rename(target)
    finally:
        draft.unlink(missing_ok=True)
    # Or a power cut could undo the new name, once the other disk has dropped the old one.
    with suppress(OSError):  # Not every file system can flush a folder.
        flush(target.parent)


def flush(path: Path) -> None:
    if not path.is_symlink() and os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def files_under(folder: Path) -> list[str]:
    walked = (
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name not in NOT_MOVED
    )
    return sorted(path.relative_to(folder).as_posix() for path in walked)


def journal_of(store: Path, roots: list[str]) -> set[str]:
    paths: set[str] = set()
    with suppress(FileNotFoundError), (store / JOURNAL).open() as lines:
        for line in lines:
            with suppress(ValueError):  # A line that a kill cut short.
                root, moved = json.loads(line)
                paths.update(moved if root in roots else [])
    return paths


class Run:
    def __init__(self, options: argparse.Namespace, scanned_ns: int, plan: list[Removal]) -> None:
        self.root, self.store, self.scanned_ns = options.root, options.quarantine, scanned_ns
        self.options, self.plan, self.skipped = options, plan, 0
        self.has_own_store = self.store == default_store(self.root)
        self.links = links_by_target(self.root)
        self.excluded = {removal.path for removal in plan}
        self.gone: set[Path] = set()
        self.owners = defaultdict(list)
        for removal in plan:
            for companion in removal.companions:
                self.owners[companion].append(removal.path)

    def show(self) -> int:
        return self.each(self.plan, self.show_one)

    def move(self) -> int:
        return self.each(self.plan, self.move_one)

    def restore(self) -> int:
        if not self.store.is_dir():
            self.skip(str(self.store), "there is no such folder. Name the one with --quarantine")
        earlier, unknown = self.beyond_plan()
        done = self.each(self.plan, self.restore_one)
        done += self.each([Removal(path, "", "", "", []) for path in earlier], self.restore_one)
        for path in unknown:
            self.skip(path, "no script is known to have moved it. See --everything")
        return done

    def delete(self) -> int:
        listed: dict[str, list[Path]] = {}

        def announce(removal: Removal) -> bool:
            if doomed := self.doomed(removal):
                listed[removal.path] = doomed
            for path in doomed:
                print(f"to delete: {str(path)!r}")
            self.gone.update(map(location, doomed))
            return bool(doomed)

        def delete_one(removal: Removal) -> bool:
            """It is checked again, since the question may have been open for long."""
            doomed = [path for path in self.doomed(removal) if path in listed[removal.path]]
            for path in doomed:
                path.unlink()
            return bool(doomed)

        for path in self.beyond_plan()[0]:
            self.skip(path, "another script moved it. Delete it with that one, or restore and scan")
        count = self.each(self.plan, announce)
        question = f"Delete these {len(self.gone)} files for good? [y/N] "
        self.gone.clear()
        if count and not (self.options.yes or is_agreed(question)):
            self.skipped += count
            return 0
        return self.each([one for one in self.plan if one.path in listed], delete_one)

    def each(self, removals: list[Removal], act: Callable[[Removal], bool]) -> int:
        done = 0
        for removal in removals:
            try:
                done += act(removal)
            except (SkipError, OSError) as reason:
                self.skip(removal.path, reason)
        return done

    def skip(self, path: str, reason: object) -> None:
        self.skipped += 1
        print(f"skipped {path!r}: {reason}", file=sys.stderr)

    def beyond_plan(self) -> tuple[list[str], list[str]]:
        """The quarantine folder's other files: those that scripts moved, and those in doubt."""
        others = [
            p for p in files_under(self.store) if p not in self.excluded and p not in self.owners
        ]
        if self.has_own_store or self.options.everything:
            return others, []
        if not exists(self.store / JOURNAL):
            return [], others
        moved = journal_of(self.store, [str(self.root), self.options.scanned_root])
        return [path for path in others if path in moved], []

    def show_one(self, removal: Removal) -> bool:
        paths = self.leaving(removal)
        for path in paths:
            require_free(self.root / path, self.store / path)
        for path in paths:
            print(f"would move {path!r}")
            self.gone.add(location(self.root / path))
        return bool(paths)

    def move_one(self, removal: Removal) -> bool:
        paths = self.leaving(removal)
        if paths and not self.has_own_store:
            self.store.mkdir(parents=True, exist_ok=True)
            with (self.store / JOURNAL).open("a") as journal:
                journal.write("\n" + json.dumps([str(self.root), paths]))
        return self.move_all(paths, self.root, self.store)

    def restore_one(self, removal: Removal) -> bool:
        paths = [path for path in (*removal.companions, removal.path) if exists(self.store / path)]
        return self.move_all(paths, self.store, self.root)

    def doomed(self, removal: Removal) -> list[Path]:
        if self.is_present(self.root / removal.path) or not exists(self.store / removal.path):
            return [self.root / path for path in self.leaving(removal)]
        self.check_keeper(removal)
        if not (self.store / removal.path).is_symlink():
            self.check_unchanged(self.store / removal.path, removal.sha256)
        paths = (self.store / path for path in (*removal.companions, removal.path))
        return list(filter(self.is_present, paths))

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
            if not (self.options.linked_folders or place.is_relative_to(self.root)):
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
        """A label file or mask has no hash, and is judged by its time."""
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


def default_store(root: Path) -> Path:
    return Path(f"{root}-quarantine").resolve()


def is_agreed(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        print("\nNobody answered. To delete without being asked, add --yes.")
        return False


def parse_arguments(root: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = ["show", "move", "restore", "delete"]
    parser.add_argument("action", nargs="?", choices=actions, default="show")
    parser.add_argument("--root", type=Path, default=root, help="the dataset, if it has moved")
    parser.add_argument("--quarantine", type=Path, help="by default ROOT-quarantine, beside it")
    parser.add_argument("--linked-folders", action="store_true", help="take files from them too")
    parser.add_argument("--yes", action="store_true", help="delete without asking")
    parser.add_argument("--everything", action="store_true", help="restore all of --quarantine")
    options = parser.parse_args(namespace=argparse.Namespace(scanned_root=root))
    folder = options.root = options.root.resolve()
    store = options.quarantine = (options.quarantine or default_store(folder)).resolve()
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder. Name the dataset with --root.")
    if store.is_relative_to(folder) or folder.is_relative_to(store):
        parser.error(f"{store} overlaps the dataset. Name another folder with --quarantine.")
    return options


def main() -> int:
    (root, scanned_ns, not_read), *rows = map(json.loads, PLAN)
    options = parse_arguments(root)
    action, root, store = options.action, options.root, options.quarantine
    # Links go before the files that they lead to.
    plan = sorted((Removal(*row) for row in rows), key=lambda one: -len(chain(root / one.path)))
    run = Run(options, scanned_ns, plan)
    done = getattr(run, action)()
    if not_read and action != "restore":
        print(f"Left alone, since pixsift could not read them and they may be sound: {not_read}")
    verbs = {"show": "would move", "move": "moved", "restore": "restored", "delete": "deleted"}
    print(f"{done} {verbs[action]}, {run.skipped} skipped. Quarantine folder: {str(store)!r}")
    return 1 if run.skipped else 0


if __name__ == "__main__":
    sys.exit(main())
