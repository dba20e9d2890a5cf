"""A test case: a folder of images, what is true of each, and how near a scan came to that."""

import csv
from collections import defaultdict
from itertools import combinations
from statistics import mean

import numpy as np
from PIL import Image, ImageOps

from edits import COPIES, DEFECTS, PIXEL_DEFECTS

MOST_IMAGES = 4000


def build_case(source, case, planted, share, seed):
    """Write case/images and case/truth.csv. Only its pixels tell what was done to an image."""
    rng = np.random.default_rng(seed)
    originals = _draw_distinct(source, rng)
    numbers = iter(rng.permutation(2 * len(originals)))
    (case / "images").mkdir(parents=True)
    truth = []
    for index, path in enumerate(originals):
        image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        is_edited = planted and index < round(share * len(originals))
        kind = planted[index % len(planted)] if is_edited else None
        for saved, defect in _versions(image, kind, planted, rng):
            name = f"{next(numbers):07}.jpg"
            saved.save(case / "images" / name, quality=92)
            truth.append((name, defect, index if kind in COPIES else ""))
    with (case / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "defect", "group"), *sorted(truth)])


def _draw_distinct(source, rng):
    """Files that are already identical would be copies that the truth does not know of."""
    suffixes = (".jpg", ".jpeg", ".png", ".bmp")
    paths = sorted(path for path in source.rglob("*") if path.suffix.lower() in suffixes)
    by_content = {}
    for index in rng.permutation(len(paths)):
        if len(by_content) < MOST_IMAGES:
            by_content.setdefault(hash(paths[index].read_bytes()), paths[index])
    return list(by_content.values())


def _versions(image, kind, planted, rng):
    if kind in DEFECTS:
        return [(DEFECTS[kind](image, rng), kind)]
    if kind in COPIES:
        edit = COPIES[kind][rng.choice(len(COPIES[kind]))]
        return [(image, ""), (edit(image, rng), edit.__name__)]
    was_gray = "grayscale" in planted and np.ptp(np.asarray(image), axis=2).max() <= 2
    return [(image, "grayscale" if was_gray else "")]


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def judge(truth, summary):
    """The F1, or None where nothing was planted, and the share of untouched images flagged."""
    if truth.keys() != summary.keys():
        raise SystemExit("The scan did not list exactly the case's images.")
    by_defect = _paths_by(truth, "defect")
    untouched = by_defect.pop("")
    wrong = _flagged(summary, [edit.__name__ for edit in PIXEL_DEFECTS]) & untouched
    if copies := _pairs(truth, "group"):
        return _f1(_pairs(summary, "duplicate_group"), copies), len(wrong) / len(untouched)
    # A flag on an image with another planted defect is neither right nor wrong.
    scores = [
        _f1(_flagged(summary, _names_for(defect)) & (untouched | paths), paths)
        for defect, paths in by_defect.items()
    ]
    return mean(scores) if scores else None, len(wrong) / len(untouched)


def _names_for(defect):
    """What has been stretched is soft as well."""
    return [defect, "blurry"] if defect == "low_resolution" else [defect]


def _flagged(summary, checks):
    return {
        path
        for path, row in summary.items()
        if any(row.get(f"is_{check}_issue", "").lower() == "true" for check in checks)
    }


def _paths_by(rows, column):
    found = defaultdict(set)
    for path, row in rows.items():
        found[row[column]].add(path)
    return found


def _pairs(rows, column):
    groups = (paths for value, paths in _paths_by(rows, column).items() if value)
    return {pair for paths in groups for pair in combinations(sorted(paths), 2)}


def _f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))
