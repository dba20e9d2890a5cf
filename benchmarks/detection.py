"""How well a scan finds planted defects and copies, and how quiet it is on untouched sets.

    python benchmarks/detection.py --ordinary PHOTOS --special RECEIPTS --labelled CASE

An ordinary set gets every defect and both kinds of copies. A special set, whose subject looks
like a defect (night scenes, white grounds), gets blur and mild copies. A labelled case is a folder
with images/ and a truth.csv of path, defect and group.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from cases import build_case, judge, read_rows
from edits import DEFECTS
from scanners import PIXSIFT, run_scanner, script

SHARE = 0.12
# Each case is its figure, what is planted, and in what share of the images.
ORDINARY = [
    ("untouched ordinary set", [], 0),
    *(("one defect", [defect], SHARE) for defect in DEFECTS),
    *(("blur in 2% and in 35%", ["blurry"], share) for share in (0.02, 0.35)),
    ("two defects", ["dark", "blurry"], SHARE),
    ("two defects", ["light", "low_information"], SHARE),
    ("mild copies", ["copies_mild"], SHARE),
    ("hard copies", ["copies_hard"], SHARE),
]
SPECIAL = [
    ("untouched special set", [], 0),
    ("special set with blur", ["blurry"], SHARE),
    ("special set with copies", ["copies_mild"], SHARE),
]


def judged(command, case):
    return judge(read_rows(case / "truth.csv"), run_scanner(command, case / "images").summary)


def figures(options, command):
    """Every case's F1, and every case's share of untouched images flagged, by figure."""
    scores, shares = defaultdict(list), defaultdict(list)
    for sources, recipes in ((options.ordinary, ORDINARY), (options.special, SPECIAL)):
        for source in sources:
            for figure, planted, share in recipes:
                with tempfile.TemporaryDirectory() as case:
                    build_case(source, Path(case), planted, share, options.seed)
                    f1, flagged = judged(command, Path(case))
                print(f"  {source.name} {'+'.join(planted)} {share:.0%}: {f1} {flagged:.1%}")
                if planted:
                    scores[figure].append(f1)
                shares["untouched images in a damaged set" if planted else figure].append(flagged)
    for case in options.labelled:
        scores[case.name].append(judged(command, case)[0])
    return scores, shares


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for kind in ("--ordinary", "--special", "--labelled"):
        parser.add_argument(kind, type=Path, nargs="+", default=[], metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--cleanvision", metavar="PYTHON", help="judge CleanVision, installed there"
    )
    options = parser.parse_args()
    peer = options.cleanvision and script(options.cleanvision, "cleanvision_peer.py")
    scores, shares = figures(options, peer or PIXSIFT)
    for figure, values in scores.items():
        print(f"{figure:36} F1 {mean(values):.3f}, worst {min(values):.3f}")
    for figure, values in shares.items():
        print(f"{figure:36} flagged at most {max(values):.1%}")


if __name__ == "__main__":
    main()
