"""Measure the pHash index's recall against exact search, and its cost.

    python benchmarks/hash_index.py FOLDER [FOLDER ...] [--sizes 100000 1000000]

The set is random crops of the folder's photographs. Each query is one of those crops, moved by up
to 2% and saved as a poor JPEG. It counts as found if the index gets as close as exact search.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from pixsift.analysis.duplicates import hash_index
from pixsift.analysis.duplicates.fingerprints import fingerprint
from pixsift.decoding.images import read_picture
from pixsift.picture import Picture

QUERIES, CHUNK = 5000, 1000
BANDS = ((0, 2), (3, 6), (7, 10))


def crop(photos, number, edited):
    rng = np.random.default_rng(number)
    photo = photos[number % len(photos)]
    side = int(min(photo.shape[:2]) * rng.uniform(0.2, 0.6))
    top, left = (rng.integers(0.9 * (length - side)) for length in photo.shape[:2])
    if edited:
        top, left = (at + round(rng.uniform(0, 0.02) * side) for at in (top, left))
    pixels = cv2.resize(photo[top : top + side, left : left + side], (64, 64))
    if edited:
        saved = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1]
        pixels = cv2.imdecode(saved, cv2.IMREAD_COLOR)
    return Picture(pixels, 64, 64)


def hashes_of(photos, count, edited=False):
    chunks = (range(start, min(count, start + CHUNK)) for start in range(0, count, CHUNK))
    return np.vstack(
        [fingerprint([crop(photos, n, edited) for n in chunk])["phash"] for chunk in chunks]
    )


def report(hashes, queries):
    start = time.process_time()
    index = np.vstack([hash_index.build(hashes, table) for table in range(hash_index.TABLES)])
    print(f"{len(hashes):,} hashes: built in {time.process_time() - start:.1f} s")
    exact = hash_index.nearest(hashes, None, queries, 1)[0][:, 0]
    for effort in (hash_index.QUICK, hash_index.THOROUGH, hash_index.WIDE):
        start = time.process_time()
        found = hash_index.nearest(hashes, index, queries, 1, effort)[0][:, 0]
        print(f"  {effort}: {(time.process_time() - start) / len(queries) * 1e6:.1f} us a query")
        for low, high in BANDS:
            hit = (found == exact)[(low <= exact) & (exact <= high)]
            print(f"    {low} to {high} bits: recall {hit.mean():.3f} of {len(hit)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    args = parser.parse_args()
    cv2.setNumThreads(1)
    files = [path for folder in args.folders for path in sorted(folder.rglob("*.[jJ][pP]*[gG]"))]
    photos = [read_picture(path.read_bytes()).working for path in files]
    hashes, queries = hashes_of(photos, max(args.sizes)), hashes_of(photos, QUERIES, edited=True)
    for size in args.sizes:
        report(hashes[:size], queries)
