"""The kinds of job, each with what it is told."""

from typing import ClassVar

import msgspec

from pixsift.db.jobs import NewJob


class Payload(msgspec.Struct, frozen=True):
    kind: ClassVar[str]

    def job(self, weight: int = 0, waits: bool = False) -> NewJob:
        return NewJob(self.kind, msgspec.structs.asdict(self), weight, waits)


class ListFiles(Payload, frozen=True):
    kind = "list"
    reread: bool = False


class ListFrames(Payload, frozen=True):
    kind = "list_frames"
    videos: list[int]


class QueueBatches(Payload, frozen=True):
    kind = "queue_batches"


class Measure(Payload, frozen=True):
    """`whites` are the levels at which to read deep images, where those are not their own."""

    kind = "measure"
    ids: list[int]
    whites: list[float]


class Gather(Payload, frozen=True):
    """Of the images with these ids, or of all."""

    kind = "gather"
    ids: list[int] | None = None


class Plan(Payload, frozen=True):
    kind = "plan"
    stage: int


class Analyse(Payload, frozen=True):
    kind = "analyse"
    stage: int
    part: int


class Publish(Payload, frozen=True):
    kind = "publish"


class TryRepairs(Payload, frozen=True):
    """For each image, the checks that flag it."""

    kind = "try_repairs"
    ids: list[int]
    flags: list[list[str]]


class Embed(Payload, frozen=True):
    """With the level at which the scan read each image.

    With `corners` it is of boxes, and an image is named once for each of its own.
    """

    kind = "embed"
    ids: list[int]
    whites: list[float]
    corners: list[list[float]] | None = None
