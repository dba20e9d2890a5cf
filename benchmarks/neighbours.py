"""Report the recall of the neighbour index against exact search, and its cost.

    python benchmarks/neighbours.py FOLDER [FOLDER ...] [--grow 1000000]

The index is used whatever the set's size; a scan searches a small set exactly.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from embedded_folder import embed_folder
from pixsift.analysis.embeddings import neighbours
from pixsift.analysis.embeddings.neighbours import NEIGHBOURS
from pixsift.analysis.embeddings.stages import PART_ROWS
from pixsift.analysis.embeddings.vectors import unit_vectors
from pixsift.arrays import Array

QUERIES = 2000
# Most copies are at least this similar to their original.
CLOSE = 0.93
# Enough that a made-up vector is no copy of the real one that it mostly comes from.
NOISE = 0.025


def grown(embedding: Array, size: int) -> Array:
    """Made-up vectors, each a blend of two real ones plus noise."""
    rng = np.random.default_rng(0)
    blocks = []
    for start in range(0, size, PART_ROWS):
        first, second = unit_vectors(embedding)[
            rng.integers(len(embedding), size=(2, min(PART_ROWS, size - start)))
        ]
        blend = 0.75 * first + 0.25 * second + rng.normal(0, NOISE, first.shape)
        blocks.append(unit_vectors(blend).astype(np.float16))
    return np.concatenate(blocks)


def indexed(embedding: Array) -> tuple[Array, float]:
    """The neighbours of one part's rows, and the CPU milliseconds that a row costs."""
    began = time.process_time()
    centres = neighbours.train_cells(embedding, np.linspace(0, 1, len(embedding)))
    parts = [slice(start, start + PART_ROWS) for start in range(0, len(embedding), PART_ROWS)]
    cells = np.concatenate([neighbours.closest_cells(embedding, rows, centres) for rows in parts])
    built = time.process_time()
    found = neighbours.search_cells(embedding, parts[0], cells, None)["rows"][:, :NEIGHBOURS]
    seconds = (built - began) / len(embedding) + (time.process_time() - built) / len(found)
    return found, 1000 * seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--grow", type=int, help="search this many made-up vectors instead")
    parser.add_argument("--model")
    options = parser.parse_args()
    embedding = np.concatenate([embed_folder(folder, options.model) for folder in options.folders])
    embedding = np.random.default_rng(0).permutation(embedding)
    if options.grow:
        embedding = grown(embedding, options.grow)
    found, milliseconds = indexed(embedding)
    every = neighbours.search_all(embedding, slice(QUERIES))
    exact, cosines = every["rows"][:, :NEIGHBOURS], every["cosines"][:, :NEIGHBOURS]
    hit = (exact[:, :, None] == found[:QUERIES, None, :]).any(axis=2)
    close = hit[cosines >= CLOSE]
    print(f"{len(embedding):,} vectors, {milliseconds:.3f} ms of CPU each")
    print(f"recall of the nearest: {hit[:, 0].mean():.3f}")
    print(f"recall of the nearest ten: {hit[exact >= 0].mean():.3f}")
    print(f"pairs with a cosine of {CLOSE} or more: found {close.sum()} of {len(close)}")


if __name__ == "__main__":
    main()
