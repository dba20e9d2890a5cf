"""Which blocks a scan makes for each batch, at which versions, and how."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pixsift.analysis import measure
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.duplicates import fingerprints
from pixsift.analysis.duplicates import stages as duplicates
from pixsift.analysis.embeddings import stages as embeddings
from pixsift.analysis.embeddings.model import DEFAULT_VERSION, Embedder, load_model, locate_model
from pixsift.analysis.metrics import METRICS
from pixsift.arrays import Columns
from pixsift.decoding import images, video
from pixsift.decoding.images import ImageFile
from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.picture import Picture

FILE_FACTS = (
    "width",
    "height",
    "format",
    "frames",
    "own_white",
    "white",
    "box",
    "partial",
    "camera",
)
# A batch with an unreadable file has this block, whose version is the decoder's limits. Under
# other limits the file may be readable, so the batch is then measured again.
LIMITS = "limits"
# Likewise, a batch with frames has this one, at the version of the video reader.
FRAMES_READ = "video"
# In the scan of a sample, how long a job was at work. A batch also gives its number of images.
SECONDS = "seconds"


def block_versions(model_version: str | None) -> dict[str, str]:
    """All that is measured also depends on the reader that decoded it."""
    versions = dict.fromkeys(("image_id", *FILE_FACTS), "")
    versions |= dict.fromkeys(measure.MEASUREMENTS, measure.VERSION)
    versions |= dict.fromkeys(fingerprints.FINGERPRINTS, fingerprints.VERSION)
    if model_version:
        versions["embedding"] = model_version
    if model_version == DEFAULT_VERSION:
        versions["opinion"] = f"{model_version}/{measure.VERSION}"
    return {name: f"{images.VERSION}/{version}" for name, version in versions.items()}


def code_version() -> str:
    """Of all the code that results depend on. Workers that share a scan must agree on it."""
    readers = (images.VERSION, video.VERSION)
    analysis = (measure.VERSION, fingerprints.VERSION, embeddings.VERSION, duplicates.VERSION)
    return "/".join([*readers, *analysis, *METRICS, *CHECKS])


def measure_files(
    files: Sequence[ImageFile], whites: Sequence[float | None], embedder: Embedder | None
) -> Columns:
    """Every block but `image_id`. `whites` are the levels that the files were read at."""
    pictures = [file.picture for file in files]
    measured = measure.measure(pictures)
    unframed = list(map(Picture.within, pictures, map(tuple, measured["box"].tolist())))
    used = [white or file.white for file, white in zip(files, whites, strict=True)]
    columns: Columns = {
        "width": np.array([picture.width for picture in pictures], np.int32),
        "height": np.array([picture.height for picture in pictures], np.int32),
        "format": np.array([file.format for file in files], "S8"),
        "frames": np.array([file.frames for file in files], np.int32),
        "own_white": np.array([file.white for file in files], np.float32),
        "white": np.array(used, np.float32),
        "partial": np.array([file.frames > 1 or file.more_channels for file in files], bool),
        "camera": np.array([file.camera for file in files], bool),
        **measured,
        **fingerprints.fingerprint(unframed),
    }
    if embedder:
        columns |= embedder.embed(unframed)
    return columns


@cache
def embedder_for(choice: str | None, version: str) -> Embedder:
    """Each worker finds its own copy of the scan's model."""
    try:
        model = locate_model(choice)
    except InvalidInputError as error:
        raise UnavailableError(str(error)) from error
    if model.version != version:
        raise UnavailableError(f"The model {model.path} changed during the scan. Scan again.")
    return load_model(model)
