"""A folder's embeddings, as a scan makes them."""

import hashlib
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from pixsift.analysis.embeddings.model import load_model, locate_model
from pixsift.arrays import Array
from pixsift.decoding.images import read_picture
from pixsift.errors import UnreadableImageError
from pixsift.sources.folders import list_folder

CHUNK = 64


def embed_folder(folder: Path, model: str | None) -> Array:
    """One row for each distinct readable file, in the order of their hashes."""
    embedder = load_model(locate_model(model))
    files = iter(list_folder(folder).files)
    vectors: dict[bytes, Array] = {}
    while chunk := list(islice(files, CHUNK)):
        pictures = {}
        for file in chunk:
            with suppress(UnreadableImageError, OSError):
                data = (folder / file.path).read_bytes()
                pictures[hashlib.sha256(data).digest()] = read_picture(data)
        vectors.update(
            zip(pictures, embedder.embed(list(pictures.values()))["embedding"], strict=True)
        )
    if not vectors:
        raise SystemExit(f"{folder} holds no readable image.")
    return np.stack([vectors[digest] for digest in sorted(vectors)])
