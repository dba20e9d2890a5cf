"""Plant images of each folder in each other folder, and report how the outlier check does.

    python benchmarks/outliers.py CLOTHING RECEIPTS NIGHT

Each cell of the table is precision / recall, summed over the seeds. A flag on one of the set's
own images counts as wrong, even where that image is odd.
"""

import argparse
from pathlib import Path

import numpy as np

from embedded_folder import embed_folder
from pixsift.analysis.embeddings.outliers import outlier_scores
from pixsift.arrays import Array


def flagged(embedding: Array) -> Array:
    """The rows are in random order, so the first are the references."""
    return outlier_scores(embedding, slice(None), np.arange(len(embedding))) < 0.5


def changed(host: Array, seeds: int) -> str:
    """Of the images that are flagged before or after 1% are added, the share that only once are."""
    either = once = 0
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        after, earlier = rng.permutation(host), rng.random(len(host)) >= 0.01
        flags = flagged(after[earlier]), flagged(after)[earlier]
        either, once = either + np.logical_or(*flags).sum(), once + np.logical_xor(*flags).sum()
    return f"{once / max(either, 1):.0%}"


def planted(host: Array, strangers: Array, share: float, seeds: int) -> str:
    count = min(len(strangers), max(1, round(share * len(host))))
    right = raised = 0
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(host) + count)
        flags = flagged(np.vstack([host, rng.choice(strangers, count, replace=False)])[order])
        right += int(flags[order >= len(host)].sum())
        raised += int(flags.sum())
    return f"{right / max(raised, 1):.2f} / {right / (count * seeds):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--share", type=float, default=0.01)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--model")
    options = parser.parse_args()
    sets = {folder: embed_folder(folder, options.model) for folder in options.folders}
    print(
        "| set | images | flagged untouched | changed by 1% more |",
        *(f"{folder.name} |" for folder in sets),
    )
    print("| ---" * (4 + len(sets)), "|")
    for folder, host in sets.items():
        cells = (
            "|" if other == folder else f"{planted(host, guests, options.share, options.seeds)} |"
            for other, guests in sets.items()
        )
        untouched = f"{flagged(host).mean():.1%} | {changed(host, options.seeds)}"
        print(f"| {folder.name} | {len(host):,} | {untouched} |", *cells)


if __name__ == "__main__":
    main()
