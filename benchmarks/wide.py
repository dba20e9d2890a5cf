"""Time each feature through each interface, on real files at a size N and at 10 N.

    python benchmarks/wide.py PHOTOS [--only exports png] [--scale 0.1]

It prints one Markdown table of wall times. A `!` marks what grew faster than its job, or missed a
goal. Starting a command takes the same time at both sizes, so a ratio says more at a larger
--scale. The inputs are made once from PHOTOS and kept under --work. Filters, sorts, the duplicate
pages, tags and undo are timed by clicks.py. Needs Chromium, SeaweedFS and the dev extra.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from wide_cases import CASES, Row
from wide_inputs import Inputs

GROWTH = 10
# Sorting alone grows by a factor of 12.5 from 10,000 to 100,000.
MOST_GROWTH = 13
# A time below this is mostly noise, and so is its ratio.
SHORTEST_SECONDS = 0.02


def sizes_of(name: str, scale: float) -> tuple[int, int]:
    small = max(1, round(CASES[name][2] * scale / GROWTH))
    return small, GROWTH * small


def line(size: int, small: Row, large: Row) -> str:
    ratio = large.seconds / small.seconds
    times = [f"{small.seconds:.2f} s", f"{large.seconds:.2f} s"]
    is_too_steep = large.seconds > MOST_GROWTH * max(small.seconds, SHORTEST_SECONDS)
    growth = f"{ratio:.1f}{' !' * is_too_steep}"
    cells = [small.feature, small.interface, f"{size:,}", *times, growth, large.note]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path, help="a folder of photographs to make the files from")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "pixsift-wide"))
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    options = parser.parse_args()
    inputs = Inputs(options.photos, options.work.resolve())
    with redirect_stdout(sys.stderr):
        folders = {
            name: {n: inputs.folder(CASES[name][1], n) for n in sizes_of(name, options.scale)}
            for name in options.only
        }
    if options.prepare:
        return
    print("| feature | interface | N | at N | at 10 N | ratio | at 10 N, against its goal |")
    print("| --- | --- | ---: | ---: | ---: | ---: | --- |")
    for name, by_size in folders.items():
        small, large = (list(CASES[name][0](inputs, *each)) for each in by_size.items())
        for pair in sorted(zip(small, large, strict=True), key=lambda pair: pair[0].feature):
            print(line(min(by_size), *pair), flush=True)


if __name__ == "__main__":
    main()
