"""An export in which images have other splits or classes, laid out in the dataset's own format.

Files move to the folders of their split and class, and entries to the lists of their split. Before
anything is written, the result is read as a scan would read it, and refused if that finds a change
that nobody asked for.
"""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from pixsift.annotations import labelme
from pixsift.annotations.export import Contents, Document, Edit, is_foreign, rewritten
from pixsift.annotations.lookup import SERVED, folded, joined, relative
from pixsift.annotations.names import (
    folder_of,
    folders_above,
    has_image_extension,
    is_name_file,
    stem_of,
)
from pixsift.annotations.placement import (
    Placement,
    SplitNames,
    Targets,
    lists_of,
    respelled,
    split_folders,
    split_in,
)
from pixsift.annotations.round_trip import Rearranged, first_difference
from pixsift.annotations.split_lists import NUMBERED, TRUTHS, split_values
from pixsift.annotations.text import MAX_SMALL_BYTES, BrokenFileError, read_bytes
from pixsift.annotations.types import Annotations, Choice
from pixsift.errors import ConflictError
from pixsift.sources.extensions import extension_of
from pixsift.splits import SPLITS, TEST, TRAIN, VAL

# A table that is named for a split is that split's own if this share of its images is in it.
OWN_SHARE = 0.9
# The lines of Darknet's obj.data that name its lists.
DARKNET_TRAIN = re.compile(r"^[ \t]*train[ \t]*=[ \t]*(.*?)([^/\\\s]+)[ \t]*(\r?)$", re.MULTILINE)
DARKNET_VALID = re.compile(r"^[ \t]*valid[ \t]*=.*\n?", re.MULTILINE)
ADVICE = "Export the manifest, which has them, or convert the dataset to another format."


def rearranged(
    contents: Contents, placements: Sequence[Placement], choice: Choice, resplits: bool
) -> Rearranged:
    """Without `resplits`, only classes change."""
    annotations, reasons = contents.annotations, []
    what = "splits" if resplits else "labels"
    if resplits and annotations.doubts:
        raise ConflictError(
            f"The files cannot be laid out for new splits while this is unclear: "
            f"{annotations.doubts[0]} Put it right on the Labels page, or export the manifest."
        )
    for moves_images in _ways(contents, choice) if resplits else [False]:
        names = SplitNames(annotations, contents.files, choice, moves_images)
        try:
            plan = _Plan(contents, placements, choice, names, resplits)
            found = plan.rearranged()
            if not (reason := first_difference(contents, found, choice, plan.split_values)):
                return found
        except _LayoutError as error:
            reason = str(error)
        reasons.append(reason)
    raise ConflictError(f"This layout cannot take the new {what}: {reasons[0]}. {ADVICE}")


class _LayoutError(Exception):
    pass


def _ways(contents: Contents, choice: Choice) -> list[bool]:
    """Whether images move between folders: first as the dataset has it, and then otherwise."""
    annotations, images = contents.annotations, contents.images
    folders = split_folders(images, choice)
    for folder, rows in images.in_folder.items():
        named = [folders[path] for path in folders_above(folder) if path in folders]
        if named and (annotations.split[rows] != named[-1]).any():
            return [False, True]
    # Hugging Face takes the splits from the folders alone.
    is_table = annotations.format == "list" and "metadata" not in map(stem_of, contents.documents)
    has_lists = annotations.split.any() or is_table or _voc_top(annotations) is not None
    return [False, True] if has_lists and not folders else [True]


def _voc_top(annotations: Annotations) -> str | None:
    """The folder in which Pascal VOC's ImageSets belong."""
    top, _, name = folder_of(annotations.paths[0]).rpartition("/")
    return top if name == "JPEGImages" and annotations.format == "voc" else None


class _Plan:
    def __init__(
        self,
        contents: Contents,
        placements: Sequence[Placement],
        choice: Choice,
        names: SplitNames,
        resplits: bool,
    ) -> None:
        self.contents, self.choice, self.names, self.resplits = contents, choice, names, resplits
        self.placement = {each.path: each for each in placements}
        own = self.placement.keys() | contents.annotations.companions_of(self.placement)
        self._loose = [path for path in contents.files if path not in own]
        self.splits = sorted({each.split for each in placements} - {0})
        # What was written in columns of splits, and what it stands for.
        self.split_values: dict[str, str] = {}
        # Whether files are to give splits where nothing did.
        self.adds_splits = resplits and not (names.moves_images or contents.annotations.split.any())
        self._lists: dict[str, dict[int, str]] = {}
        # By file and split. Under 0 is any of its places.
        self.places: dict[tuple[str, int], str] = {}
        lists = lists_of(contents.annotations)
        self._surveys = {path: _Part(contents, path, path, self, files=set()) for path in lists}
        for survey in self._surveys.values() if resplits else ():
            b"".join(rewritten([survey]))  # It keeps no entry, but meets them all.
        staying = [*self._loose, *contents.documents]
        missing = {name for survey in self._surveys.values() for name in survey.missing}
        self.targets = Targets(contents.annotations, placements, staying, missing, names).of
        self.places = {
            (old, split): new
            for each, files in self.targets.items()
            for old, new in files.items()
            for split in (each.split, 0)
        }

    def rearranged(self) -> Rearranged:
        placed = {path: path for path in self._loose}
        written: dict[str, bytes] = {}
        for placement, files in self.targets.items():
            for old, new in files.items():
                if placed.setdefault(new, old) != old:
                    raise _LayoutError(f"{old} and {placed[new]} would both be {new}")
                written |= self._changed_inside(old, placement, files)
        for target, documents in self._routes().items():
            if target in placed:
                raise _LayoutError(f"{target} is in the way of a list of that name")
            written[target] = b"".join(rewritten(documents))
        written |= self._image_sets() | dict(self._darknet_configs())
        placed = dict(self._legends()) | placed
        placed = {new: old for new, old in placed.items() if new not in written}
        return Rearranged(placed, written, self.targets)

    def places_for(self, places: Collection[str]) -> dict[int, list[str]]:
        """By split, the folders or lists that hold what these did."""
        found = {}
        for split in (TRAIN, VAL, TEST):
            own = (new for (old, at), new in self.places.items() if at == split)
            folders = {above for f in set(map(folder_of, own)) for above in folders_above(f)}
            moved = {self.names.image_folder(place, split) for place in places} & folders
            lists = {self._lists[p][split] for p in places if split in self._lists.get(p, ())}
            found[split] = sorted(moved | lists)
        return found

    def _changed_inside(self, path: str, of: Placement, files: dict[str, str]) -> dict[str, bytes]:
        """Pascal VOC's and LabelMe's files name their image, and LabelMe's flags are classes."""
        old, new = (each.rpartition("/")[2] for each in (of.path, files[of.path]))
        is_labelme = self.contents.annotations.format == "labelme" and extension_of(path) == ".json"
        if not is_labelme and (old == new or extension_of(path) not in (".xml", ".json")):
            return {}
        edited = data = read_bytes(self.contents.source, path)
        if is_labelme:
            with suppress(BrokenFileError):  # The scan has reported it.
                places = (path, of.path), (files[path], files[of.path])
                edited = labelme.rearranged(data, *places, of.label)
        name = rb'(?<=[>"/\\])%b(?=[<"])' % re.escape(os.fsencode(old))
        edited = re.sub(name, lambda _: os.fsencode(new), edited)
        return {} if edited == data else {files[path]: edited}

    def _legends(self) -> Iterator[tuple[str, str]]:
        """The names of the classes are needed in each folder that the files beside them go to."""
        legends = defaultdict(list)
        for path in self._loose:
            if is_name_file(path) or "classes" in stem_of(path).lower():
                legends[folder_of(path)].append(path)
        pairs = {(folder_of(old), folder_of(new)) for (old, _), new in self.places.items()}
        for old, new in sorted(pairs):
            yield from ((joined(new, path.rpartition("/")[2]), path) for path in legends[old])

    def _image_sets(self) -> dict[str, bytes]:
        if not self.adds_splits or (top := _voc_top(self.contents.annotations)) is None:
            return {}
        sets = {SPLITS[split]: {split} for split in self.splits} | {"trainval": {TRAIN, VAL}}
        return {
            joined(top, f"ImageSets/Main/{name}.txt"): os.fsencode(
                "".join(f"{stem_of(each.path)}\n" for each in self.targets if each.split in own)
            )
            for name, own in sets.items()
        }

    def _darknet_configs(self) -> Iterator[tuple[str, bytes]]:
        """`valid` becomes the list of val, or else of test. It lies beside that of training."""
        lists = {path.rpartition("/")[2]: own for path, own in self._lists.items()}
        for path in (path for path in self._loose if lists and extension_of(path) == ".data"):
            data = read_bytes(self.contents.source, path, head=MAX_SMALL_BYTES)
            text = DARKNET_VALID.sub("", os.fsdecode(data))
            if len(data) < MAX_SMALL_BYTES and (train := DARKNET_TRAIN.search(text)):
                folder, name, end = train.groups()
                if valid := lists.get(name, {}).get(VAL) or lists.get(name, {}).get(TEST):
                    line = f"\nvalid = {folder}{valid.rpartition('/')[2]}{end}"
                    yield path, os.fsencode(text[: train.end()] + line + text[train.end() :])

    def _routes(self) -> dict[str, list["_Part"]]:
        """By document of the export, the parts that it is made of. Its own comes first."""
        lists, surveys = list(self._surveys), self._surveys
        versions = {path: self._versions(survey) for path, survey in surveys.items()}
        named = {path: survey.named for path, survey in surveys.items()}
        unions = {path for path in lists if versions[path] and _is_union(path, lists)}
        routes: dict[str, list[_Part]] = defaultdict(list)
        for path in lists:
            if not versions[path]:
                routes[path].append(_Part(self.contents, path, path, self))
            elif path in versions[path].values() or path in unions:
                self._add_part(routes, path, path, named[path], self._held(path, unions, versions))
        for path in (path for path in lists if path not in unions):
            for split, target in versions[path].items():
                self._add_part(routes, path, target, named[path], {split})
            for union in unions:
                if versions[path] and versions[path].get(TRAIN) == _part_of(union):
                    self._add_part(routes, path, union, named[path], {TRAIN, VAL})
            self._lists[path] = {s: new for s, new in versions[path].items() if new in routes}
        configs = (path for path in self.contents.documents if path not in versions)
        return routes | {path: [_Part(self.contents, path, path, self)] for path in configs}

    def _held(self, path: str, unions: set[str], versions: dict[str, dict[int, str]]) -> set[int]:
        own = {split for split, target in versions[path].items() if target == path}
        return {TRAIN, VAL} if path in unions else own

    def _add_part(
        self,
        routes: dict[str, list["_Part"]],
        path: str,
        target: str,
        named: set[str],
        splits: set[int],
    ) -> None:
        """An image that two lists name comes from the first alone."""
        parts = routes.get(target, [])
        files = {file for file in named if self.placement[file].split in splits}
        files = files.difference(*(part.files or () for part in parts))
        if parts and parts[0].files is None:
            raise _LayoutError(f"{target} is called after one split, but lists several")
        if files or (path == target and not parts):
            is_first = not any(p.path == path for own in routes.values() for p in own)
            routes[target].append(_Part(self.contents, path, target, self, files, is_first))

    def _versions(self, survey: "_Part") -> dict[int, str]:
        """By split, where its entries go. Empty for a document that is about all splits."""
        if not self.resplits:
            return {}
        path, named = survey.path, survey.named
        annotations, (folder, _, name) = self.contents.annotations, path.rpartition("/")
        own = split_in(name) or self.names.named(folder)[1]
        if own:
            versions = {split: self.names.document(path, split) for split in self.splits}
            rows = [self.contents.images.rows[file] for file in named]
            is_own = (annotations.split[rows] == own).sum() >= OWN_SHARE * len(rows)
            has_sibling = any(p != path and p in annotations.documents for p in versions.values())
            is_plain = annotations.documents[path].endswith(" list") and not survey.has_split_column
            if is_own or has_sibling or is_plain:
                return versions
        if self.names.moves_images and not self.names.folders and named:
            return {s: joined(self.names.inserted(folder, s), name) for s in self.splits}
        return {}


def _part_of(union: str) -> str:
    folder, _, name = union.rpartition("/")
    return joined(folder, name.replace("trainval", "train"))


def _is_union(path: str, lists: list[str]) -> bool:
    """trainval.txt, where there is a train.txt."""
    return _part_of(path) != path and _part_of(path) in lists


@dataclass
class _Part(Document):
    """The entries of a document that go to one target: those of `files`, or all.

    Entries that name no image go with the first part. `named` collects the images that are met,
    and `missing` the names that mean no file.
    """

    may_move = True
    plan: _Plan
    files: set[str] | None = None
    is_first: bool = True
    named: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    has_split_column: bool = False

    @property
    def label_column(self) -> str | None:
        return self.plan.choice.label_column

    @property
    def needs_split_column(self) -> bool:
        return self.plan.adds_splits

    def edit(self, names: Sequence[str], written: Sequence[str] = ()) -> Edit | None:
        if (edit := super().edit(names, written)) is None:
            return None
        files, plan = list(map(self.finder.file, names)), self.plan
        image = next((file for file in files if file in plan.placement), None)
        if image is None:
            self.missing.update(name for name, file in zip(names, files, strict=True) if not file)
            return edit if self.is_first or not names else None
        self.named.add(image)
        if self.files is not None and image not in self.files:
            return None
        _, split, label = plan.placement[image]
        new = {
            name: self._renamed(name, file, plan.places.get((file, split), file))
            for name, file in zip(written or names, files, strict=True)
            if file
        }
        old = label and self.contents.annotations.labels(self.contents.images.rows[image])
        changed = {name: each for name, each in new.items() if each != name}
        return Edit(changed, split * plan.resplits, (old[0], label) if old else None)

    def file_at(self, name: str) -> str | None:
        file = self.finder.file(name)
        return file and self.plan.places.get((file, 0), file)

    def split_cells(self, title: str, values: Iterable[str]) -> Callable[[str, int], str]:
        meanings = split_values(title, Counter(filter(None, values)), self.plan.choice)
        known = {split: value for value, split in reversed(meanings.items()) if split}
        self.has_split_column = bool(known)
        if self.needs_split_column and not meanings:
            known = dict(enumerate(SPLITS))

        def cell(value: str, split: int) -> str:
            if not (known and split) or meanings.get(value) == split:
                return value
            if split not in known:
                known[split] = self._new_value(title, list(known.values()), split)
            self.plan.split_values[known[split]] = SPLITS[split]
            return known[split]

        return cell

    def split_places(self, places: Collection[str]) -> dict[int, list[str]] | None:
        return self.plan.places_for(places) if self.plan.resplits and places else None

    def _new_value(self, title: str, values: list[str], split: int) -> str:
        if title.startswith("is") and values[0].lower() in TRUTHS:
            raise _LayoutError(f"{self.path} has a column of yes and no, and no {SPLITS[split]}")
        if all(value.removesuffix(".0") in NUMBERED for value in values):
            return next(number for number, own in NUMBERED.items() if own == split)
        return respelled(values[0], split)

    def _renamed(self, name: str, old: str, new: str) -> str:
        """Written as before: from the same folder, and with or without its extension."""
        if is_foreign(name, old):
            return relative(new, self.target)
        if SERVED.match(name):
            return name if old == new else relative(new, self.target)
        if old == new and folder_of(self.path) == folder_of(self.target):
            return name
        *folders, last = name.replace("\\", "/").split("/")
        before, after = old.split("/")[:-1], new.split("/")[:-1]
        if stem_of(old) != stem_of(new):
            last = stem_of(new) + (last[last.rfind(".") :] if has_image_extension(last) else "")
        is_from_here = joined(folder_of(self.path), "/".join(folders)) == (folder_of(old) or ".")
        if is_from_here and name[0] not in "/\\":
            way = folder_of(relative(new, self.target))
            folders = ["."] * (folders[:1] == ["."]) + (way.split("/") if way else [])
        else:
            pairs = zip(folders[::-1], before[::-1], strict=False)
            shared = sum(1 for _ in takewhile(lambda p: folded(p[0]) == folded(p[1]), pairs))
            # A folder may have been put in among those that it names.
            below_new = len(before) - len(posixpath.commonprefix([before, after]))
            count = shared + (len(after) - len(before)) * (shared > below_new)
            folders = folders[: len(folders) - shared] + after[len(after) - count :]
        return ("\\" if "\\" in name else "/").join([*folders, last])
