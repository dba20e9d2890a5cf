"""Where each file lies in an export in which images have other splits or classes."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import count
from typing import NamedTuple

from pixsift.annotations.companions import core_of
from pixsift.annotations.lookup import Images, folded, joined
from pixsift.annotations.names import SPLIT_WORDS, folder_of, folders_above, stem_of
from pixsift.annotations.types import Annotations, Choice
from pixsift.splits import SPLITS, TEST, VAL

_WORDS = "|".join(sorted(SPLIT_WORDS, key=len, reverse=True))
# A word of its own, also in camel case, or the start of a name, as in "trainannot".
SPLIT_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{_WORDS})(?![a-z])|^(?i:train|valid|val|test)"
)
BESIDE_TRAINING = {VAL: "validation", TEST: "testing"}


class Placement(NamedTuple):
    """An exported image, its split, and any new class. A video has one for each kind of frame."""

    path: str
    split: int
    label: str = ""


def split_in(name: str) -> int:
    return max((SPLIT_WORDS[word.lower()] for word in SPLIT_WORD.findall(name)), default=0)


def respelled(name: str, split: int, word: str = "") -> str:
    """The name for another split, in the same letter case: Train2017 gives Val2017."""
    own = split_in(name)
    found = (each for each in SPLIT_WORD.finditer(name) if SPLIT_WORDS[each[0].lower()] == own)
    if (old := next(found, None)) is None:
        return word or SPLITS[split]
    word = word or (old[0].lower() == "training" and BESIDE_TRAINING.get(split)) or SPLITS[split]
    word = word.upper() if old[0].isupper() else word.title() if old[0].istitle() else word
    return name[: old.start()] + word + name[old.end() :]


class SplitNames:
    """The paths that are named for a split, and what each is called for another.

    With `moves_images`, a folder of images gives their split. Without, only lists do.
    """

    def __init__(
        self, annotations: Annotations, files: Iterable[str], choice: Choice, moves_images: bool
    ) -> None:
        self.moves_images, images = moves_images, Images(annotations.paths, said=choice.splits)
        self.folders = split_folders(images, choice)
        self._children: dict[str, set[str]] = defaultdict(set)
        for place in {*annotations.documents, *map(folder_of, files)}:
            for path in folders_above(place):
                self._children[folder_of(path)].add(path.rpartition("/")[2])
        parents = set(map(folder_of, self.folders))
        above = {path for parent in parents for path in folders_above(parent)}
        self._fixed = above - self.folders.keys() if moves_images else images.folders
        own = (*annotations.paths, *annotations.companion_paths, *lists_of(annotations))
        # The folder in which splits get their folders.
        self.top = posixpath.commonpath(list(parents or set(map(folder_of, own))) or [""])
        words = (w.lower() for f in self.folders for w in SPLIT_WORD.findall(f.rpartition("/")[2]))
        self._words = {SPLIT_WORDS[word]: word for word in words if word != "trainval"}
        self._sibling = cache(self._sibling_of)

    def named(self, folder: str, class_name: str = "") -> tuple[str, int]:
        """The outermost folder on the way that is named for a split, and that split."""
        for path in folders_above(folder):
            name = path.rpartition("/")[2]
            split = self.folders.get(path) or (name != class_name and split_in(name))
            if split and path not in self._fixed:
                return path, split
        return "", 0

    def image_folder(self, folder: str, split: int, class_name: str = "") -> str:
        """One that is in no split's folder yet is put into one."""
        if not (self.moves_images and split):
            return folder
        if self.folders.keys().isdisjoint(folders_above(folder)):
            return self.inserted(folder, split)
        return self.folder(folder, split, class_name)

    def folder(self, folder: str, split: int, class_name: str = "") -> str:
        path, own = self.named(folder, class_name)
        if own in (0, split):
            return folder
        (parent, _, name), rest = path.rpartition("/"), folder[len(path) :].split("/")
        new = self._sibling(parent, name, split)
        if rest[1:2] == [name] and name != class_name:  # Unpacking often doubles the folder.
            rest[1] = new
        return joined(parent, new) + "/".join(rest)

    def inserted(self, folder: str, split: int) -> str:
        if self.top and not f"{folder}/".startswith(f"{self.top}/"):
            return folder
        beside = [path for path in self.folders if folder_of(path) == self.top]
        new = self.folder(min(beside), split) if beside else joined(self.top, SPLITS[split])
        return joined(new, folder[len(self.top) :].lstrip("/"))

    def document(self, path: str, split: int) -> str:
        folder, _, name = path.rpartition("/")
        if split_in(name) not in (0, split):
            name = self._sibling(folder, name, split)
        return joined(self.folder(folder, split), name)

    def _sibling_of(self, parent: str, name: str, split: int) -> str:
        """One that is there, if it is the only folder of that split or is called alike."""
        names = sorted(self._children[parent], key=lambda each: (len(each), each))
        splits = {each: self.folders.get(joined(parent, each)) for each in names}
        only = [each for each in names if splits[each] == split]
        if len(only) == 1 and list(splits.values()).count(splits.get(name) or -1) == 1:
            return only[0]
        others = [e for e in names if split_in(e) == split and "trainval" not in e.lower()]
        others = others or [each for each in names if split_in(each) == split]
        for digits in ("$^", r"\d"):  # train2014 may stand beside val2017.
            shapes = [re.sub(digits, "", respelled(e, 0, "#")).lower() for e in (name, *others)]
            if shapes[1:].count(shapes[0]) == 1 or (shapes[0] in shapes[1:] and digits == "$^"):
                return others[shapes.index(shapes[0], 1) - 1]
        return respelled(name, split, self._words.get(split, ""))


def lists_of(annotations: Annotations) -> list[str]:
    """The documents that have an entry for each of their images."""
    return [p for p, kind in annotations.documents.items() if kind not in ("plain", "yolo config")]


def split_folders(images: Images, choice: Choice) -> dict[str, int]:
    """The folders that give images their split, by their names or by a person's word."""
    found = {"/".join(f.split("/")[: at + 1]): split for f, (split, at) in images.splits.items()}
    for path in images.folders if choice.splits else ():
        if split := choice.split_of(path, choice.split_of(path.rpartition("/")[2], 0)):
            found[path] = split
    return found


class Targets:
    """By placement, the paths in the export of its image and of that image's companions."""

    def __init__(
        self,
        annotations: Annotations,
        placements: Sequence[Placement],
        staying: Collection[str],
        missing: Collection[str],
        names: SplitNames,
    ) -> None:
        """`staying` are the files that are no exported image's own.

        Lists name the `missing` files, whose entries must not pass to an image that moves in.
        """
        self._missing = {_stem(name.replace("\\", "/")) for name in missing}
        self._annotations, self._names, self._folders = annotations, names, cache(self._folder)
        self._rows = {path: row for row, path in enumerate(annotations.paths)}
        self.of = {each: self._moved(each) for each in placements}
        # Without case and extension, since a.jpg and A.png would share their label file.
        self._taken = {_key(path): _key(path) for path in staying}
        for files in self.of.values():
            self._taken |= {_key(old): _key(old) for old, new in files.items() if old == new}
        for example in self._examples(placements):
            self._avoid_clashes([each for each in example if self.of[each][each.path] != each.path])

    def _moved(self, placement: Placement) -> dict[str, str]:
        annotations, row = self._annotations, self._rows[placement.path]
        labels = annotations.labels(row) if annotations.folders_are_classes else []
        label = placement.label if annotations.folders_are_classes else ""
        home, files = folder_of(placement.path), {}
        for path in (placement.path, *annotations.companions(row)):
            folder, _, name = path.rpartition("/")
            new = self._folders(folder, home, placement.split, "".join(labels[:1]), label)
            files[path] = f"{new}/{name}" if new else name
        return files

    def _folder(self, folder: str, home: str, split: int, old: str, label: str) -> str:
        """For a file of an image that lies in `home`, and has the class `old`."""
        names, new = self._names, self._names.image_folder(home, split, old)
        if folder != home:
            is_inserted = new.count("/") + bool(new) > home.count("/") + bool(home)
            move = names.inserted if is_inserted else partial(names.folder, class_name=old)
            new = folder if new == home else move(folder, split)
        if not label:
            return new
        parts = new.split("/") if new else []
        for at, path in enumerate(folders_above(new)):
            if unicodedata.normalize("NFC", parts[at]) == old and path not in names.folders:
                return "/".join([*parts[:at], label, *parts[at + 1 :]])
        return joined(new, label) if folder == home and not old else new

    def _examples(self, placements: Sequence[Placement]) -> Iterator[list[Placement]]:
        """An image with its partners, whose names must go on matching."""
        paths = self._annotations.paths
        firsts = {paths[partner]: paths[first] for first, partner in self._annotations.pairs}
        examples = defaultdict(list)
        for each in placements:
            examples[firsts.get(each.path, each.path)].append(each)
        yield from examples.values()

    def _avoid_clashes(self, example: list[Placement]) -> None:
        """Where a name is taken, a.jpg becomes a-2.jpg, and a_mask.png becomes a-2_mask.png."""
        for number in count(1) if example else ():
            tried = {
                each: {old: _numbered(new, each.path, number) for old, new in self.of[each].items()}
                for each in example
            }
            # A file whose name does not follow its image's cannot be helped, and is refused later.
            keys = [
                (_key(new), _key(old))
                for each, files in tried.items()
                for old, new in files.items()
                if _numbered(old, each.path, 2) != old
            ]
            is_free = self._missing.isdisjoint(_stem(tried[each][each.path]) for each in example)
            if is_free and all(self._taken.get(new, old) == old for new, old in keys):
                self._taken.update(keys)
                self.of |= tried
                return


def _key(path: str) -> str:
    return folded(path.rpartition(".")[0] or path)


def _stem(path: str) -> str:
    return folded(stem_of(path))


def _numbered(path: str, image: str, number: int) -> str:
    if number == 1:
        return path
    name, stem = path.rpartition("/")[2], stem_of(image)
    # 21_training.jpg and 21_manual1.png are tied by their number.
    for tie in filter(None, (core_of(stem), stem)):
        if (at := name.lower().find(tie.lower())) >= 0:
            end = len(path) - len(name) + at + len(tie)
            return f"{path[:end]}-{number}{path[end:]}"
    return path
