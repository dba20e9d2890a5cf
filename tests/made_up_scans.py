"""Results and logs written by hand, for testing the review rules without any pixels."""

import os
from dataclasses import dataclass, field

import numpy as np

from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, PAIR_COLUMNS
from pixsift.analysis.graphs import components
from pixsift.review.actions import Action
from pixsift.review.results import Results, join_texts
from pixsift.review.scan_facts import Layout, ResultFacts
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt
from pixsift.splits import SPLITS

BAD, GOOD = 0.01, 0.99


@dataclass(frozen=True)
class Content:
    """Contents of one `picture` are verified copies of each other."""

    name: str
    picture: str = ""
    side: int = 100
    sharpness: float = 0.5
    dark: float = GOOD
    confirmed: bool = True  # there is strong evidence for any flag of `dark`
    grayscale: float = GOOD
    strength: float = 0.9
    differs: bool = False
    change: int = 0
    bytes: int = 1000
    contrast: float = 0.2
    brightness: float = 0.5
    camera: bool = False
    lacks: int = 0  # the Merit that those with none to lack have over it
    plain: bool = True


@dataclass
class File:
    id: int
    content: Content | None  # None is unreadable
    changed_in_scan: int = 0
    frame_ms: int = -1


def label_parts(paths):
    """Columns and facts. The path "train/cat+dog/a" has a split and two labels."""
    folders = [path.split("/")[:-1] for path in paths]
    named = [parts if parts and parts[0] in SPLITS else ["", ""] for parts in folders]
    labels = [sorted(parts[1].split("+")) if parts[1:] and parts[1] else [] for parts in named]
    classes = sorted({name for names in labels for name in names})
    pairs = [(row, classes.index(name)) for row, names in enumerate(labels) for name in names]
    columns = {
        "image.split": np.array([SPLITS.index(parts[0]) for parts in named], np.int8),
        "image.variant": np.array([labels.index(each) if each else -1 for each in labels], "i4"),
        "label_row": np.array([row for row, _ in pairs], np.int32),
        "label_id": np.array([label for _, label in pairs], np.int32),
    }
    return columns, ResultFacts(Layout(classes=classes))


def source_columns(contents, pairs, links):
    """`links` holds the strength for pairs of contents' names."""
    place = {content.name: at for at, content in enumerate(contents)}
    links = {names: strength for names, strength in links.items() if set(names) <= set(place)}
    ends = np.array([[place[name] for name in names] for names in links], np.int32).reshape(-1, 2)
    copies = [pair[:2] for pair in pairs if pair[2] >= DEFAULT_STRENGTH]
    root = components(len(contents), np.array([*ends, *copies], np.int32).reshape(-1, 2).T)
    return {
        "source_group": np.where(np.bincount(root)[root] > 1, root, -1),
        "source_link_first": ends[:, 0],
        "source_link_second": ends[:, 1],
        "source_link_strength": np.array([*links.values()], np.float32),
    }


def results_of(files, scan_id=1, links=None):
    """`files` holds a File for each path. Without `links`, source groups were not looked for."""
    paths = sorted(files, key=os.fsencode)
    rows = [files[path] for path in paths]
    contents = list(dict.fromkeys(file.content for file in rows if file.content))
    pairs = [
        (
            i,
            j,
            min(a.strength, b.strength),
            a.change ^ b.change,
            a.differs or b.differs,
            b.lacks * (not a.lacks) - a.lacks * (not b.lacks),
            a.plain and b.plain,
        )
        for i, a in enumerate(contents)
        for j, b in enumerate(contents)
        if i < j and a.picture and a.picture == b.picture
    ]

    def column(name, kind=np.float32):
        return np.array([getattr(content, name) for content in contents], kind)

    arrays = {
        "image.id": np.array([file.id for file in rows], np.int64),
        "image.path": join_texts(map(os.fsencode, paths)),
        "image.size": np.array([file.content.bytes if file.content else 0 for file in rows]),
        "image.is_link": np.zeros(len(rows), bool),
        "image.changed_in_scan": np.array([file.changed_in_scan for file in rows]),
        "image.error": join_texts(b"empty" for file in rows if not file.content),
        "image.content": np.array(
            [contents.index(file.content) if file.content else -1 for file in rows], np.int32
        ),
        "content_hash": np.zeros((len(contents), 32), np.uint8),
        "format": np.full(len(contents), b"JPEG"),
        "frames": np.ones(len(contents), np.int32),
        "width": column("side", np.int32),
        "height": column("side", np.int32),
        "area": column("side") ** 2,
        "uniqueness": np.ones(len(contents), np.float32),
        **{name: column(name) for name in ("sharpness", "dark", "grayscale")},
        **{name: column(name) for name in ("contrast", "brightness")},
        "dark.confirmed": column("confirmed", bool),
        "camera": column("camera", bool),
        "image.frame_ms": np.array([file.frame_ms for file in rows], np.int64),
    }
    for at, (name, kind) in enumerate(PAIR_COLUMNS.items()):
        arrays[name] = np.array([pair[at] for pair in pairs], kind)
    if links is not None:
        arrays |= source_columns(contents, pairs, links)
    labels, facts = label_parts(paths)
    return Results(scan_id, arrays | labels, facts)


@dataclass
class Desk:
    """A folder and its review, in memory. The deciding services take it as their `Review`."""

    files: dict
    log: list = field(default_factory=list)
    scans: int = 0
    user_id: int = 1
    method: str = "fixed"
    links: dict | None = None

    def __post_init__(self):
        self.rescan()

    @classmethod
    def of(cls, contents, method="fixed", links=None):
        """The images have the ids 1, 2 and so on."""
        return cls(
            {path: File(n + 1, content) for n, (path, content) in enumerate(contents.items())},
            method=method,
            links=links,
        )

    def rescan(self):
        self.scans += 1
        results = results_of(self.files, self.scans, self.links)
        self.now = Snapshot(results, list(self.log), self.method)

    def remove(self, path):
        file = self.files.pop(path)
        self.rescan()
        return file

    def put(self, path, file):
        self.files[path] = file
        self.rescan()

    def rewrite(self, path, content):
        self.put(path, File(self.files[path].id, content, self.scans + 1))

    def require_owner(self, deed):
        """Whoever sits at this desk is the owner."""

    def record(self, decide):
        change = decide(self.now)
        if change is None:
            return Receipt(None, 0)
        number = len(self.log) + 1
        who = {"user_id": 1, "user_name": "owner", "created_at": 0.0}
        self.log.append(
            Action(**vars(change), **who, id=number, revision=number, seen_scan=self.scans)
        )
        self.now = self.now.after(self.log[-1:], self.method)
        return Receipt(number, len(change.image_ids))

    def ids(self, *paths):
        return [self.files[path].id for path in paths]

    def paths(self, mask):
        return {path for path, held in zip(self.now.results.paths, mask, strict=True) if held}

    @property
    def staying(self):
        return self.paths(self.now.verdict.stays)

    @property
    def keepers(self):
        return {self.now.results.paths[row] for row in self.now.verdict.copies.keepers}
