"""Time the checks of boxes that need no model, as a share of the whole scan.

    python benchmarks/box_speed.py PHOTOS [--boxes 1000000] [--work FOLDER]

The set is YOLO, with ten boxes on each image. Its files have 32 px, so that the rest of the scan
is as quick as it gets, and the share as large.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

import pixsift
from pixsift.pipeline.box_columns import box_columns
from pixsift.pipeline.label_columns import annotation_rows
from pixsift.review.box_faults import box_issues_table, summarise_boxes
from pixsift.services.exports import export_of
from pixsift.services.labels import annotations_of
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from wide_inputs import CLASSES, Inputs, yolo

BOXES_AN_IMAGE = 10


def crowded(inputs: Inputs, folder: Path, count: int) -> None:
    yolo(inputs, folder, count)
    rng = np.random.default_rng(0)
    for file in sorted(folder.glob("labels/*")):
        boxes = rng.uniform(
            [0, 0.2, 0.2, 0.12, 0.12], [CLASSES, 0.8, 0.8, 0.42, 0.42], (BOXES_AN_IMAGE, 5)
        )
        np.savetxt(file, boxes, "%d %.6f %.6f %.6f %.6f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--boxes", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "pixsift-wide"))
    options = parser.parse_args()
    folder = Inputs(options.photos, options.work).folder(crowded, options.boxes // BOXES_AN_IMAGE)
    with tempfile.TemporaryDirectory() as home:
        os.environ["PIXSIFT_HOME"], start = home, time.perf_counter()
        dataset = pixsift.scan(folder).dataset_id
        scan = time.perf_counter() - start
        with open_workspace(Settings(Path(home))) as workspace:
            snapshot = export_of(workspace, dataset, "benchmark").snapshot
            arrays, annotations = snapshot.results.arrays, annotations_of(snapshot.results)
            rows, turns = annotation_rows(annotations, arrays), np.ones_like(arrays["width"])
            start = time.perf_counter()
            box_columns(annotations, rows, arrays, turns)
            print(summarise_boxes(snapshot))
            box_issues_table(snapshot)
            checks = time.perf_counter() - start
    print(f"scan {scan:.1f} s, checks {checks:.2f} s: they add {checks / (scan - checks):.1%}")


if __name__ == "__main__":
    main()
