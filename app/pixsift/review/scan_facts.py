"""What a scan records beside its columns. A new field needs a default: old stores lack it."""

from dataclasses import dataclass, field
from typing import Literal

from pixsift.analysis.sampling import Timing


@dataclass(frozen=True)
class Sample:
    """`total` and `bytes` are those of the whole dataset. A preview is followed by a full scan."""

    total: int
    bytes: int
    is_preview: bool
    timing: Timing


@dataclass(frozen=True)
class ReferenceFacts:
    """The dataset that a scan checks against, a digest of its pictures, and its results' scan."""

    dataset_id: int
    stamp: str
    scan_id: int | None
    state: Literal["current", "outdated", "removed"] = "current"


@dataclass(frozen=True)
class ScanFacts:
    """What the listing found and settled, for the jobs that follow and for the report."""

    # The versions that all of the scan's workers must share.
    code: str = ""
    limits: str = ""
    model: str | None = None
    # Why there is no model.
    not_run: str | None = None
    # Digests of all that the results depend on, and of all that the annotations do.
    stamp: str = ""
    labels_stamp: str = ""
    classes: int | None = None
    reference: ReferenceFacts | None = None
    reread: bool = False
    sample: Sample | None = None
    # Counts of files: `compared` were only hashed, to see whether they had changed.
    skipped: dict[str, int] = field(default_factory=dict)
    shard_problems: list[str] = field(default_factory=list)
    videos: int = 0
    read: int = 0
    removed: int = 0
    compared: int = 0
    # At even steps through the files that are read, the share of the work that is done by then.
    work_by_share: list[float] = field(default_factory=list)
    # By whole-set step, a digest of its inputs. The `reused` steps have that of the last results.
    step_stamps: dict[str, str] = field(default_factory=dict)
    reused: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    """`role` is image, mask or partner. `goes_with` are files that belong with the example."""

    folder: str
    count: int
    role: str
    splits: list[str]
    classes: list[str]
    example: str
    goes_with: list[str]


@dataclass(frozen=True)
class LabelFile:
    path: str
    read_as: str
    is_table: bool = False


@dataclass(frozen=True)
class Layout:
    """`orphans` are annotations without images, and `problems` what could not be read.

    Both hold the first thousand. While there are `doubts`, no image goes as a copy. `folders` are
    the largest, `files` the first that are about many images, and `unread` all that may name images
    and cannot be rewritten.
    """

    format: str = "none"
    folders_are_classes: bool = False
    summary: str = "No labels."
    classes: list[str] = field(default_factory=list)
    unused_classes: list[str] = field(default_factory=list)
    box_count: int = 0
    mask_count: int = 0
    has_sidecars: bool = False
    orphans: list[str] = field(default_factory=list)
    orphan_count: int = 0
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    pair_count: int = 0
    doubts: list[str] = field(default_factory=list)
    folders: list[Folder] = field(default_factory=list)
    folder_count: int = 0
    files: list[LabelFile] = field(default_factory=list)
    file_count: int = 0
    unread: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ResultFacts:
    labels: Layout = field(default_factory=Layout)
    sample: Sample | None = None
    not_run: str | None = None
    shard_problems: list[str] = field(default_factory=list)
    labels_stamp: str | None = None
    reference: ReferenceFacts | None = None
    step_stamps: dict[str, str] = field(default_factory=dict)
