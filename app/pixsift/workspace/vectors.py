"""A dataset's vectors by name. They are kept by content, so no picture is embedded twice."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from sqlalchemy import Connection

from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.arrays import Array, Mask, Rows
from pixsift.db import scans
from pixsift.db.blocks import Allocate, Blocks
from pixsift.review.judged_boxes import crops_of
from pixsift.review.results import Results

PLAIN, DEEP, IMPORTED, PROBABILITIES = "plain", "deep", "imported", "probabilities"
# These are by crop wherever the others are by content.
BOXES = "boxes"
# Beside each block of vectors lies one with the content hash of each.
HASHES = ".hashes"


@dataclass(frozen=True)
class Pass:
    """A pass's notes: the results and imports that it works on, and how many images it embeds.

    Boxes count as the images that would take as long.
    """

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
    found = np.zeros(len(_hashes_of(results, name)), bool)
    for contents in _contents(Blocks(connection, dataset_id, "vectors"), results, name).values():
        found[contents[contents >= 0]] = True
    return found


def still_to_embed(connection: Connection, dataset_id: int, results: Results, name: str) -> Rows:
    """The contents without a vector, unless a pass has already tried these results."""
    kind = cast(scans.Kind, DEEP if name == BOXES else name)
    done = scans.latest(connection, dataset_id, kind, "done")
    if done and done.noted(Pass).seconds and done.noted(Pass).results_scan == results.scan_id:
        return np.zeros(0, np.intp)
    latest = scans.latest(connection, dataset_id, kind)

    def find() -> Rows:
        return np.flatnonzero(~embedded(connection, dataset_id, results, name))

    if latest and latest.status == "running":
        return find()
    return results.remember(("still to embed", name, latest and latest.id), find)


def by_content(
    connection: Connection, dataset_id: int, results: Results, name: str, zeros: Allocate = np.zeros
) -> Array | None:
    """Whatever is stored, with zeros for the contents that lack it. None if all do."""
    blocks, column = Blocks(connection, dataset_id, "vectors"), None
    places = _contents(blocks, results, name)
    for part, block in blocks.named(name, version=version_of(name)):
        if part in places and (here := places[part] >= 0).any():
            if column is None:
                column = zeros((len(_hashes_of(results, name)), block.shape[1]), block.dtype)
            column[places[part][here]] = block[here]
    return column


def have_one(results: Results, vectors: Array) -> Mask:
    """For each image, whether its content's row is filled."""
    return results.spread(np.asarray(vectors.any(axis=1)), False)


def stored_vectors(
    connection: Connection, dataset_id: int, results: Results, name: str, zeros: Allocate = np.zeros
) -> Array | None:
    """Unit vectors by content, or None until a pass has gone over these results.

    A file that an import or a pass left out has zeros.
    """
    if name == PLAIN:
        return _plain(connection, dataset_id, results, zeros)
    if name in MODELS and len(still_to_embed(connection, dataset_id, results, name)):
        return None
    return by_content(connection, dataset_id, results, name, zeros)


def best_vectors(
    connection: Connection, dataset_id: int, results: Results
) -> tuple[str, Array] | None:
    for name in (IMPORTED, DEEP, PLAIN):
        if (vectors := stored_vectors(connection, dataset_id, results, name)) is not None:
            return name, vectors
    return None


def _plain(
    connection: Connection, dataset_id: int, results: Results, zeros: Allocate
) -> Array | None:
    """From the batches that the results' own model measured."""
    scan, blocks = scans.get(connection, results.scan_id), Blocks(connection, dataset_id, "batch")
    if not (scan and scan.facts.model and results.content_count):
        return None
    places = blocks.places(results.ids[results.first_row_of_content])
    return blocks.column("embedding", scan.facts.model, places, zeros)


def _hashes_of(results: Results, name: str) -> Array:
    return crops_of(results).keys if name == BOXES else results.arrays["content_hash"]


def _contents(blocks: Blocks, results: Results, name: str) -> dict[int, Array]:
    """By part, the content that each of its vectors belongs to, or -1."""
    stored = dict(blocks.named(name + HASHES, version=version_of(name)))
    if not (stored and len(own := _hashes_of(results, name))):
        return {}
    wanted = np.concatenate([*stored.values()])
    # Sorting by a hash's last eight bytes is many times as quick as by all, and as telling.
    keys, sought = (np.ascontiguousarray(h[:, -8:]).view(np.int64).ravel() for h in (own, wanted))
    order, turn, found = keys.argsort(), sought.argsort(), np.empty(len(wanted), np.intp)
    found[turn] = order.take(keys[order].searchsorted(sought[turn]), mode="clip")
    found[_whole(own)[found] != _whole(wanted)] = -1
    ends = np.cumsum([len(hashes) for hashes in stored.values()])
    return dict(zip(stored, np.split(found, ends), strict=False))


def _whole(hashes: Array) -> Array:
    return np.ascontiguousarray(hashes).view(f"S{hashes.shape[1]}").ravel()
