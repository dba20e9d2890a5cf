"""Scan detection sets, and report the faults of their boxes and how well wrong classes are found.

    python benchmarks/box_faults.py FOLDER... [--seeds 10] [--no-deep]

For each seed, a tenth of the boxes get another of the set's classes at random. A box that is not
judged counts as right. `found` is the share of those that are flagged, and `false` that of the
others. Scans are kept in PIXSIFT_HOME, so a second run embeds nothing.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import pixsift
from pixsift.review.results import Results
from pixsift.review.scanned_boxes import CLASS_SCORE, SUGGESTED_CLASS
from pixsift.review.snapshot import Snapshot
from pixsift.services.exports import Export, export_of
from pixsift.services.judging import judge_boxes
from pixsift.settings import Settings
from pixsift.workspace import open_workspace


def with_flipped_classes(export: Export, seed: int) -> list[float]:
    """AUROC, the shares found and falsely flagged, and that of the suggestions that are right."""
    results, rng = export.snapshot.results, np.random.default_rng(seed)
    classes, given = np.unique(results.boxes.label, return_inverse=True)
    flipped = rng.permutation(len(given)) < round(len(given) / 10)
    labels = classes[(given + flipped * rng.integers(1, len(classes), len(given))) % len(classes)]
    changed = Results(results.scan_id, {**results.arrays, "box.label": labels}, results.facts)
    why_not, found = judge_boxes(export.workspace, export.dataset, Snapshot(changed, []), True)
    if why_not:
        return [0.5, 0, 0, 0]
    suggested = found[SUGGESTED_CLASS]
    flags = suggested >= 0
    return [
        roc_auc_score(flipped, -np.nan_to_num(found[CLASS_SCORE], nan=1)),
        flags[flipped].mean(),
        flags[~flipped].mean(),
        (suggested == results.boxes.label)[flags & flipped].sum() / max(1, flags[flipped].sum()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--deep", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    print("| set | boxes | faults as it is | AUROC | found | false | suggested rightly |")
    print("| ---" * 7, "|")
    for folder in options.folders:
        result = pixsift.scan(folder, deep=options.deep, embeddings=options.deep, workers=1)
        boxes, cells = result.summary.boxes, [""] * 4
        assert boxes, f"{folder} has no boxes"
        if not boxes.wrong_class_not_run:
            with open_workspace(Settings.from_environment()) as workspace:
                export = export_of(workspace, result.dataset_id, "benchmark")
                draws = [with_flipped_classes(export, seed) for seed in range(options.seeds)]
            cells = [f"{value:.3f}" for value in np.mean(draws, axis=0)]
        faults = ", ".join(f"{name} {count:,}" for name, count in boxes.faults.items())
        print(f"| {folder.name} | {boxes.boxes:,} | {faults} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
