"""Two cases at the edge of what the checks can do: a mostly bad set, and large blocky files.

python benchmarks/hard_cases.py FOLDER [FOLDER ...]
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cases import build_case, judge, read_rows
from scanners import PIXSIFT, run_scanner

SCAN = f"{PIXSIFT} --no-embeddings"
DEFECTS, SHARES = ("dark", "blurry"), (0.6, 0.9)
ENLARGED, LARGE_FILES = 40, ((1200, "jpg"), (2400, "jpg"), (2400, "bmp"))


def mostly_bad(source, defect, share):
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder)
        build_case(source, case, [defect], share, seed=1)
        return judge(read_rows(case / "truth.csv"), run_scanner(SCAN, case / "images").summary)[0]


def enlarged_found(source, width, suffix):
    """Photographs stretched 4 to 10 times into blocks, among the folder's untouched ones."""
    photos, rng = sorted(source.rglob("*.jpg")), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(photos):
            if number >= ENLARGED:
                Path(folder, f"{number}.jpg").write_bytes(path.read_bytes())
                continue
            size, times = (width, width * 3 // 4), rng.uniform(4, 10)
            small = ImageOps.fit(Image.open(path), [round(side / times) for side in size])
            small.resize(size, Image.Resampling.NEAREST).save(f"{folder}/{number}.{suffix}")
        summary = run_scanner(SCAN, folder).summary
    rows = [summary[f"{number}.{suffix}"] for number in range(ENLARGED)]
    return np.mean([row["is_low_resolution_issue"] == "true" for row in rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+", help="the first is also enlarged")
    folders = parser.parse_args().folders
    for width, suffix in LARGE_FILES:
        print(f"blocky {width} px {suffix}: {enlarged_found(folders[0], width, suffix):.0%} found")
    for source, defect, share in product(folders, DEFECTS, SHARES):
        print(f"{source.name} {share:.0%} {defect}: F1 {mostly_bad(source, defect, share):.2f}")


if __name__ == "__main__":
    main()
