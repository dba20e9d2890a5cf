"""What becomes of an original and its copy, for each of many edits.

    python benchmarks/keepers.py FOLDER [--each 10] [--seed 1]

Both are saved as JPEG at quality 92 under shuffled names, so only their pixels tell them apart.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

import edits
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import start_scan
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import register
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job

EDITS = {
    "enlarged": lambda image, rng: edits.resized(image, rng.uniform(1.25, 2.5)),
    "shrunk": lambda image, rng: edits.resized(image, rng.uniform(0.25, 0.8)),
    "stretched": lambda image, _: image.resize((416, 416)),
    "letterboxed": lambda image, _: ImageOps.pad(image, (640, 640), color="gray"),
    "framed": lambda image, rng: ImageOps.expand(image, int(rng.integers(10, 40)), "white"),
    "cropped": edits.crop,
    "compressed": edits.recompress,
    "tilted": edits.tilt,
    "watermarked": edits.watermark,
    "gray": edits.grayscale,
    "dithered": lambda image, _: image.convert("P").convert("RGB"),
    "sharpened": lambda image, _: image.filter(ImageFilter.UnsharpMask(1, 80)),
    "brighter or darker": edits.brightness,
    "mirrored": edits.mirror,
}
OUTCOMES = ("copy goes", "held, original leads", "held, copy leads", "not found", "original goes")


def scanned(folder: Path, home: Path, options: ScanOptions) -> Snapshot:
    with open_workspace(Settings(home, None)) as workspace:
        dataset = register(workspace, folder, "command")
        start_scan(workspace, dataset.id, options)
        while run_next_job(workspace):
            pass
        return workspace.snapshot(dataset.id)


def outcome(snapshot: Snapshot, *paths: str) -> str:
    original, copy = map(snapshot.results.paths.index, paths)
    group, goes = snapshot.groups.of_row, snapshot.verdict.reasons["duplicate"]
    if not group[original] == group[copy] >= 0:
        return "not found"
    if goes[original] or goes[copy]:
        return "original goes" if goes[original] else "copy goes"
    return (
        "held, copy leads" if snapshot.verdict.copies.is_copy[original] else "held, original leads"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, planted = np.random.default_rng(options.seed), []
    photos = rng.permutation(sorted(options.folder.rglob("*.jpg")))
    with tempfile.TemporaryDirectory() as images, tempfile.TemporaryDirectory() as home:
        for number, (path, edit) in enumerate(zip(photos, options.each * [*EDITS], strict=False)):
            photo, names = Image.open(path).convert("RGB"), rng.permutation(["a.jpg", "b.jpg"])
            planted.append((edit, *(f"{number}{name}" for name in names)))
            photo.save(Path(images, planted[-1][1]), quality=92)
            EDITS[edit](photo, rng).save(Path(images, planted[-1][2]), quality=92)
        snapshot = scanned(Path(images), Path(home), ScanOptions())
    counts = defaultdict(Counter)
    for edit, *paths in planted:
        counts[edit][outcome(snapshot, *paths)] += 1
    print("copy", *OUTCOMES, sep=" | ")
    for edit, found in counts.items():
        print(edit, *(found[name] for name in OUTCOMES), sep=" | ")
