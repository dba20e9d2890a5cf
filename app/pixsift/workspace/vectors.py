"""A dataset's vectors by name. They are kept by content, so no picture is embedded twice."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.arrays import Array, Mask
from pixsift.db import scans
from pixsift.db.blocks import Blocks
from pixsift.review.results import Results

PLAIN, DEEP, IMPORTED, PROBABILITIES = "plain", "deep", "imported", "probabilities"
# Beside each block of vectors lies one with the content hash of each.
HASHES = ".hashes"


@dataclass(frozen=True)
class Pass:
    """A pass's notes: the results and imports that it works on, and how many images it embeds."""

    results_scan: int = 0
    imports: str = ""
    images: int = 0
    # By the clock, with the workers that it had. It is None until they have finished.
    seconds: float | None = None


def save_vectors(blocks: Blocks, name: str, part: int, hashes: Array, vectors: Array) -> None:
    arrays = {name: vectors, name + HASHES: hashes}
    blocks.save(part, arrays, dict.fromkeys(arrays, version_of(name)))


def version_of(name: str) -> str:
    return MODELS[name].version if name in MODELS else name


def embedded(connection: Connection, dataset_id: int, results: Results, name: str) -> Mask:
    """For each content, whether it has a vector."""
    found = np.zeros(results.content_count, bool)
    for contents in _contents(Blocks(connection, dataset_id, "vectors"), results, name).values():
        found[contents[contents >= 0]] = True
    return found


def by_content(
    connection: Connection, dataset_id: int, results: Results, name: str
) -> Array | None:
    """Whatever is stored, with zeros for the contents that lack it. None if all do."""
    blocks, column = Blocks(connection, dataset_id, "vectors"), None
    places = _contents(blocks, results, name)
    for part, block in blocks.named(name, version=version_of(name)):
        if part in places and (here := places[part] >= 0).any():
            if column is None:
                column = np.zeros((results.content_count, block.shape[1]), block.dtype)
            column[places[part][here]] = block[here]
    return column


def have_one(results: Results, vectors: Array) -> Mask:
    """For each image, whether its content's row is filled."""
    return results.spread(np.asarray(vectors.any(axis=1)), False)


def stored_vectors(
    connection: Connection, dataset_id: int, results: Results, name: str
) -> Array | None:
    """Unit vectors by content, or None until a pass has gone over these results.

    A file that an import or a pass left out has zeros.
    """
    if name == PLAIN:
        return _plain(connection, dataset_id, results)
    if name in MODELS and not embedded(connection, dataset_id, results, name).all():
        done = scans.latest(connection, dataset_id, name, "done")  # type: ignore[arg-type]
        if not (
            done and done.noted(Pass).seconds and done.noted(Pass).results_scan == results.scan_id
        ):
            return None
    return by_content(connection, dataset_id, results, name)


def best_vectors(
    connection: Connection, dataset_id: int, results: Results
) -> tuple[str, Array] | None:
    for name in (IMPORTED, DEEP, PLAIN):
        if (vectors := stored_vectors(connection, dataset_id, results, name)) is not None:
            return name, vectors
    return None


def _plain(connection: Connection, dataset_id: int, results: Results) -> Array | None:
    """From the batches that the results' own model measured."""
    scan, blocks = scans.get(connection, results.scan_id), Blocks(connection, dataset_id, "batch")
    if not (scan and scan.facts.model and results.content_count):
        return None
    places = blocks.places(results.ids[results.first_row_of_content])
    return blocks.column("embedding", scan.facts.model, places)


def _contents(blocks: Blocks, results: Results, name: str) -> dict[int, Array]:
    """By part, the content that each of its vectors belongs to, or -1."""
    stored = dict(blocks.named(name + HASHES, version=version_of(name)))
    if not (stored and results.content_count):
        return {}
    own, wanted = _keys(results.arrays["content_hash"]), _keys(np.concatenate([*stored.values()]))
    order = np.argsort(own, kind="stable")
    found = order[own.searchsorted(wanted, sorter=order).clip(max=len(own) - 1)]
    ends = np.cumsum([len(hashes) for hashes in stored.values()])
    return dict(
        zip(stored, np.split(np.where(own[found] == wanted, found, -1), ends), strict=False)
    )


def _keys(hashes: Array) -> Array:
    return np.ascontiguousarray(hashes).view(f"S{hashes.shape[1]}").ravel()
