"""What no scan can beat: each file of IMAGES decoded, reduced, on all cores, and nothing else."""

import multiprocessing
import os
import sys

from PIL import Image


def decode(path):
    image = Image.open(path)
    image.draft("RGB", (256, 192))
    image.load()


if __name__ == "__main__":
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(decode, [entry.path for entry in os.scandir(sys.argv[1])])
