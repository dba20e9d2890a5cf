"""A whole scan's time beside CleanVision's and beside decoding alone, in one run.

    python benchmarks/speed.py FOLDER... --cleanvision PYTHON
    python benchmarks/speed.py --mosaics PHOTOS --cleanvision PYTHON

Give real sets: their look-alikes are most of the work. Mosaics of the JPEG photographs under PHOTOS
have none, and show the cost of measuring alone at three sizes.
"""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from PIL import Image, ImageOps

from scanners import PIXSIFT, run_scanner, script

# How many images, their size, and how many tiles lie along each side.
SETS = {
    "tiny": (20_000, (32, 32), 2),
    "photos": (5_000, (640, 480), 2),
    "camera": (200, (4000, 3000), 5),
}


def write_mosaic(photos, size, tiles, path):
    rng, tile = random.Random(int(path.stem)), (size[0] // tiles, size[1] // tiles)
    mosaic = Image.new("RGB", size)
    for column, row in product(range(tiles), repeat=2):
        with Image.open(rng.choice(photos)) as photo:
            photo.draft("RGB", tile)
            framing = {"centering": (rng.random(), rng.random()), "bleed": rng.random() / 8}
            piece = ImageOps.fit(photo.convert("RGB"), tile, **framing)
        mosaic.paste(piece, (column * tile[0], row * tile[1]))
    mosaic.save(path, quality=90)


def write_set(name, photos, folder):
    count, size, tiles = SETS[name]
    paths = [folder / f"{number:06}.jpg" for number in range(count)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_mosaic, photos, size, tiles), paths, chunksize=50))


def compare(commands, images, rounds):
    """The commands take turns, so that a busy moment does not fall on one of them alone."""
    runs = {name: [] for name in commands}
    for _, name in product(range(rounds), commands):
        runs[name].append(run_scanner(commands[name], images))
    if not all(row["is_outlier_issue"] for row in runs["pixsift"][0].summary.values()):
        raise SystemExit("The scan ran without embeddings, so its time would flatter it.")
    ours = min(run.seconds for run in runs["pixsift"])
    for name, its_runs in runs.items():
        seconds, peak = min(r.seconds for r in its_runs), max(r.megabytes for r in its_runs)
        print(f"  {name:12} {seconds:7.2f} s {peak:5} MB {seconds / ours:6.2f} x pixsift's time")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--mosaics", type=Path, metavar="PHOTOS")
    parser.add_argument("--cleanvision", metavar="PYTHON", help="a Python that has it installed")
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    commands = {"decoding": script(sys.executable, "decoding_floor.py"), "pixsift": PIXSIFT}
    if options.cleanvision:
        commands["CleanVision"] = script(options.cleanvision, "cleanvision_peer.py")
    for folder in options.folders:
        print(folder.name, flush=True)
        compare(commands, folder, options.rounds)
    for name in options.only if options.mosaics else ():
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as images:
            write_set(name, sorted(options.mosaics.rglob("*.[jJ][pP]*[gG]")), Path(images))
            compare(commands, images, options.rounds)


if __name__ == "__main__":
    main()
