"""Detection F1 for each way of setting thresholds, with 12% of a folder's images damaged.

    python benchmarks/methods.py CIFAKE

Each case is scanned once, and every method cuts the same scores.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np

from cases import build_case, judge, read_rows
from detection import ORDINARY, SHARE
from edits import PIXEL_DEFECTS
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.thresholds import METHODS, cut
from scanners import PIXSIFT, run_scanner

JUDGED = [edit.__name__ for edit in PIXEL_DEFECTS]
CASES = [
    *(("one defect", [defect]) for defect in JUDGED),
    *(case[:2] for case in ORDINARY if case[0] in ("two defects", "mild copies", "hard copies")),
]


def flag_by(method, summary):
    for name in JUDGED:
        scores = np.array([row[f"{name}_score"] for row in summary.values()], np.float32)
        flags = scores < cut(CHECKS[name], scores, method).value
        for row, flag in zip(summary.values(), flags, strict=True):
            row[f"is_{name}_issue"] = str(flag)
    return summary


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    scores, wrong = defaultdict(list), defaultdict(list)
    for figure, planted in CASES:
        with tempfile.TemporaryDirectory() as case:
            build_case(options.folder, Path(case), planted, SHARE, options.seed)
            truth = read_rows(Path(case, "truth.csv"))
            summary = run_scanner(PIXSIFT, Path(case, "images")).summary
        for method in METHODS:
            f1, flagged = judge(truth, flag_by(method, summary))
            scores[method, figure].append(f1)
            wrong[method].append(flagged)
    figures = list(dict(CASES))
    print(f"| method | {' | '.join(figures)} | undamaged images flagged |")
    print("| --- " * (len(figures) + 2) + "|")
    for method in METHODS:
        cells = " | ".join(f"{mean(scores[method, figure]):.3f}" for figure in figures)
        print(f"| {method} | {cells} | {mean(wrong[method]):.1%} |")


if __name__ == "__main__":
    main()
