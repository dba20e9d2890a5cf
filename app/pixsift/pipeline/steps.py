"""The pipeline as a table: what is measured of each image, and what is worked out for the set.

Each entry names the columns that it reads and makes, and its version. A scan runs only those whose
version or inputs have changed. Scores and flags are quick, and are always made anew.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from pixsift.analysis import framing, measure, second_opinion
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.corpus import Stage
from pixsift.analysis.duplicates import fingerprints, whole_files
from pixsift.analysis.duplicates import stages as duplicates
from pixsift.analysis.duplicates.groups import MATCH_COLUMNS, PAIR_COLUMNS
from pixsift.analysis.embeddings import stages as embeddings
from pixsift.analysis.embeddings.model import DEFAULT_VERSION, embedder_for
from pixsift.analysis.metrics import METRICS
from pixsift.analysis.reference import stages as reference
from pixsift.analysis.source_groups import keypoints
from pixsift.analysis.source_groups import stages as source_groups
from pixsift.analysis.source_groups.links import SOURCE_COLUMNS
from pixsift.arrays import Columns
from pixsift.decoding import images, video
from pixsift.decoding.images import ImageFile
from pixsift.picture import Picture

FILE_FACTS = ("width", "height", "format", "frames", "own_white", "white", "partial", "camera")


@dataclass
class Decoded:
    """Files that are measured together, the white level of each, and their columns so far."""

    files: Sequence[ImageFile]
    whites: Sequence[float]
    columns: Columns = field(default_factory=dict)

    @property
    def pictures(self) -> list[Picture]:
        return [file.picture for file in self.files]

    @cached_property
    def unframed(self) -> list[Picture]:
        return list(map(Picture.within, self.pictures, map(tuple, self.columns["box"].tolist())))


@dataclass(frozen=True)
class Measurement:
    name: str
    version: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    run: Callable[[Decoded], Columns]


@dataclass(frozen=True)
class Step:
    """Its stages may hand each other further columns, which no other step sees.

    `title` is what a person sees while it runs, and `options` are the CorpusOptions that it reads.
    The columns that are `kept` come back in the next scan, so that it only works out what is new.
    """

    name: str
    title: str
    version: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    stages: tuple[Stage, ...]
    options: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()


def measurements(model: str | None, choice: str | None = None) -> list[Measurement]:
    """`model` is the version of the scan's model, if it has one, and `choice` where that is."""
    table = [
        Measurement(
            "file",
            "",
            inputs=(),
            outputs=(*FILE_FACTS, "orientation", "ends_oddly"),
            run=_file_facts,
        ),
        Measurement(
            "frame",
            framing.VERSION,
            inputs=(),
            outputs=("box",),
            run=lambda decoded: {"box": framing.find_boxes(decoded.pictures)},
        ),
        Measurement(
            "metrics and checks",
            measure.VERSION,
            inputs=("box",),
            outputs=measure.MEASUREMENTS,
            run=lambda decoded: measure.measure(decoded.pictures, decoded.columns["box"]),
        ),
        Measurement(
            "fingerprints",
            fingerprints.VERSION,
            inputs=("box",),
            outputs=fingerprints.FINGERPRINTS,
            run=lambda decoded: fingerprints.fingerprint(decoded.unframed),
        ),
        Measurement(
            "whole files",
            whole_files.VERSION,
            inputs=("box", "outline", "phash"),
            outputs=whole_files.FILE_FINGERPRINTS,
            run=lambda decoded: whole_files.fingerprint_files(decoded.pictures, decoded.columns),
        ),
        Measurement(
            "keypoints",
            keypoints.VERSION,
            inputs=("box",),
            outputs=keypoints.KEYPOINTS,
            run=lambda decoded: keypoints.find_keypoints(decoded.unframed),
        ),
    ]
    if model:
        table.append(
            Measurement(
                "embedding",
                f"{second_opinion.VERSION}/{model}",
                inputs=("box",),
                outputs=("embedding", "opinion") if model == DEFAULT_VERSION else ("embedding",),
                run=partial(_embedded, choice, model),
            )
        )
    return table


# Besides measurements and earlier steps' outputs, a step can read what gathering.py lines up:
# the rows' sizes and random numbers, and the labels and splits.
STEPS = (
    Step(
        "neighbours",
        "Finding similar images",
        embeddings.VERSION,
        inputs=("embedding", "random"),
        outputs=("nearest", "nearest_similarity"),
        stages=embeddings.SEARCH_STAGES,
        kept=embeddings.SEARCH_KEPT,
    ),
    Step(
        "duplicates",
        "Comparing copies",
        duplicates.VERSION,
        inputs=(
            *FILE_FACTS,
            *fingerprints.FINGERPRINTS,
            *whole_files.FILE_FINGERPRINTS,
            *("box", "embedding", "nearest", "nearest_similarity", "size", "next_is_same_video"),
        ),
        outputs=(*PAIR_COLUMNS, "pair_warp", "similar_group"),
        stages=duplicates.DUPLICATE_STAGES,
        options=("linkage", "hamming"),
        kept=duplicates.KEPT,
    ),
    Step(
        "source groups",
        "Tracing images to their sources",
        source_groups.VERSION,
        inputs=(
            *keypoints.KEYPOINTS,
            *MATCH_COLUMNS,
            *("width", "height", "box", "sketch", "grayscale", "next_is_same_video"),
            *("embedding", "nearest", "nearest_similarity"),
        ),
        outputs=SOURCE_COLUMNS,
        stages=source_groups.SOURCE_STAGES,
        kept=source_groups.KEPT,
    ),
    Step(
        "reference",
        "Checking against the other dataset",
        reference.VERSION,
        inputs=(
            *FILE_FACTS,
            *fingerprints.FINGERPRINTS,
            *whole_files.FILE_FINGERPRINTS,
            *keypoints.KEYPOINTS,
            *("box", "grayscale", "embedding"),
        ),
        outputs=("reference_matches",),
        stages=reference.REFERENCE_STAGES,
        options=("reference",),
        kept=reference.KEPT,
    ),
    Step(
        "ranking",
        "Finding outliers",
        embeddings.VERSION,
        inputs=("embedding", "nearest_similarity", "random"),
        outputs=("uniqueness", "outlier", "diversity"),
        stages=embeddings.RANK_STAGES,
        options=("classes",),
    ),
)


def column_versions(model: str | None) -> dict[str, str]:
    """Of each measured column: those of the decoder and of its inputs, and last its own."""
    versions: dict[str, str] = {}
    for each in measurements(model):
        sources = [versions[name] for name in each.inputs] or [images.VERSION]
        versions |= dict.fromkeys(each.outputs, "/".join([*sources, each.version]))
    return versions


def kept_versions(model: str | None) -> dict[str, str]:
    """Of each kept column: those of its step's measured inputs, and last the step's own."""
    measured = column_versions(model)
    versions: dict[str, str] = {}
    for step in STEPS:
        inputs = dict.fromkeys(measured[name] for name in step.inputs if name in measured)
        versions |= dict.fromkeys(step.kept, "/".join([step.name, *inputs, step.version]))
    return versions


def code_version() -> str:
    """Of all the code that results depend on. Workers that share a scan must agree on it."""
    versions = [each.version for each in measurements(DEFAULT_VERSION)]
    versions += [step.version for step in STEPS]
    return "/".join([images.VERSION, video.VERSION, *versions, *METRICS, *CHECKS])


def run_measurements(table: Sequence[Measurement], decoded: Decoded) -> Columns:
    """Only those are run whose outputs `decoded` lacks."""
    for each in table:
        if not decoded.columns.keys() >= set(each.outputs):
            decoded.columns |= each.run(decoded)
    return decoded.columns


def _file_facts(decoded: Decoded) -> Columns:
    files = decoded.files
    return {
        "width": np.array([file.picture.width for file in files], np.int32),
        "height": np.array([file.picture.height for file in files], np.int32),
        "format": np.array([file.format for file in files], "S8"),
        "frames": np.array([file.frames for file in files], np.int32),
        "own_white": np.array([file.white for file in files], np.float32),
        "white": np.array(decoded.whites, np.float32),
        "partial": np.array([file.frames > 1 or file.more_channels for file in files], bool),
        "camera": np.array([file.camera for file in files], bool),
        "orientation": np.array([file.orientation for file in files], np.int8),
        "ends_oddly": np.array([file.ends_oddly for file in files], bool),
    }


def _embedded(choice: str | None, model: str, decoded: Decoded) -> Columns:
    return embedder_for(choice, model).embed(decoded.unframed)
