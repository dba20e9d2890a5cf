"""What no scan can beat: each file of IMAGES decoded, reduced, on all cores, and nothing else."""

import multiprocessing
import os
import sys

from PIL import Image

EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp")


def decode(path):
    image = Image.open(path)
    image.draft("RGB", (256, 192))
    image.load()


if __name__ == "__main__":
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        files = [f"{top}/{name}" for top, _, names in os.walk(sys.argv[1]) for name in names]
        pool.map(decode, [path for path in files if path.lower().endswith(EXTENSIONS)])
