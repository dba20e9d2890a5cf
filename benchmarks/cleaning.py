"""Damage a share of the training images, clean them, and see what a small model learns.

    python benchmarks/cleaning.py --folders CLOTHING --names CIFAIR/images --cleanvision PYTHON

With --folders an image's class is its folder, and with --names it is the middle of a name such as
test_frog_0001.jpg. Models are tested by cross-validation, always on undamaged images, with no
source group on both sides.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import pixsift
from edits import PIXEL_DEFECTS
from pixsift.analysis.embeddings.model import load_model, locate_model
from pixsift.analysis.validation import LabelledSet, intervals
from pixsift.analysis.validation.experiment import SEEDS
from pixsift.analysis.validation.holdout import make_plan, rounds
from pixsift.analysis.validation.probe import Probe
from pixsift.decoding.images import read_picture
from scanners import PIXSIFT, run_scanner, script

SHARES = (0.12, 0.25, 0.5)
CHUNK = 64


def write_set(originals, classes, folder, share, seed):
    """Class folders. Returns each file, and whether it is damaged."""
    rng = np.random.default_rng(seed)
    turns = rng.permutation(len(originals))
    files = [folder / name / f"{row:06}.jpg" for row, name in enumerate(classes)]
    damaged = turns < round(share * len(originals))
    if files[-1].exists():
        return files, damaged
    for original, file, turn, is_damaged in zip(originals, files, turns, damaged, strict=True):
        image = ImageOps.exif_transpose(Image.open(original)).convert("RGB")
        if is_damaged:
            image = PIXEL_DEFECTS[turn % len(PIXEL_DEFECTS)](image, rng)
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file, quality=92)
    return files, damaged


def embedded(files):
    embedder = load_model(locate_model(None))
    chunks = (files[start : start + CHUNK] for start in range(0, len(files), CHUNK))
    pictures = ([read_picture(file.read_bytes()) for file in chunk] for chunk in chunks)
    return np.concatenate([embedder.embed(chunk)["embedding"] for chunk in pictures])


def summary_rows(command, folder, files):
    summary = run_scanner(command, folder).summary
    return [summary[file.relative_to(folder).as_posix()] for file in files]


def kept_by_cleanvision(python, folder, files):
    """Without every flagged image, but with one of each set of duplicates."""
    kept, seen, saved = [], set(), folder.with_suffix(".npy")
    if saved.exists():
        return np.load(saved)
    for row in summary_rows(script(python, "cleanvision_peer.py"), folder, files):
        flags = (row[name] for name in row if name.startswith("is_") and "duplicates" not in name)
        kept.append("True" not in flags and row["duplicate_group"] not in seen)
        if kept[-1] and row["duplicate_group"]:
            seen.add(row["duplicate_group"])
    np.save(saved, kept)
    return np.array(kept)


def kept_by_pixsift(folder, files):
    kept = set(pixsift.scan(folder).kept_paths)
    return np.array([file in kept for file in files])


class Trial:
    """The undamaged set, which every model is tested on."""

    def __init__(self, folder, files, classes):
        names, labels = np.unique(classes, return_inverse=True)
        rows, columns = summary_rows(PIXSIFT, folder, files), ("duplicate_group", "source_group")
        groups = (np.array([int(row[column] or -1) for row in rows]) for column in columns)
        self.untouched, self.everything = embedded(files), np.ones(len(files), bool)
        self.plan = make_plan(LabelledSet(self.untouched, labels, names, self.everything, *groups))
        self.scene = self.plan.source[self.plan.judged]

    def right(self, embeddings, kept):
        """A row per seed: whether each image is classified well by a model of the other folds."""
        plan, rng = self.plan, np.random.default_rng(0)
        both = np.concatenate([embeddings[plan.rows], self.untouched[plan.rows]])
        probe, none = Probe(both, np.tile(plan.labels, 2)), np.zeros(len(plan.rows), bool)
        right = np.zeros((SEEDS, len(plan.rows)), bool)
        for seed in range(SEEDS):
            for fold, _ in rounds(plan, rng):
                training = np.append(fold.training & kept[plan.rows], none)
                right[seed, fold.held_out] = probe.right(training, np.append(none, fold.held_out))
        return right[:, plan.judged]

    def cell(self, embeddings, kept, baseline):
        right = self.right(embeddings, kept)
        gain = intervals.difference(right, baseline, self.scene)
        points = f"{100 * gain.value:+z.1f} ± {100 * (gain.high - gain.value):.1f}"
        return f"{right.mean():.1%} ({points}), keeps {kept.mean():.0%}"


def table_rows(title, originals, classes, options, scratch):
    for share in (0, *options.shares):
        folder = scratch / f"{title}-{100 * share:.0f}-{options.seed}"
        files, damaged = write_set(originals, classes, folder, share, options.seed)
        if not share:
            trial = Trial(folder, files, classes)
        embeddings = embedded(files) if share else trial.untouched
        baseline = trial.right(embeddings, trial.everything)
        peer = kept_by_cleanvision(options.cleanvision, folder, files)
        cleanings = peer, kept_by_pixsift(folder, files), ~damaged
        cells = (trial.cell(embeddings, kept, baseline) for kept in cleanings)
        yield f"| {title} | {share:.0%} | {baseline.mean():.1%} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    class_of = {"folders": lambda path: path.parent.name, "names": lambda p: p.name.split("_")[1]}
    for kind in class_of:
        parser.add_argument(f"--{kind}", type=Path, nargs="+", default=[], metavar="FOLDER")
    parser.add_argument("--cleanvision", required=True, metavar="PYTHON", help="installed there")
    parser.add_argument("--shares", type=float, nargs="+", default=SHARES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="reuse the sets and CleanVision's verdicts here")
    options = parser.parse_args()
    print("| set | damaged | not cleaned | CleanVision | pixsift | exactly the damaged removed |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        os.environ["PIXSIFT_HOME"] = f"{temporary}/home"
        for kind, classify in class_of.items():
            for source in getattr(options, kind):
                originals = sorted(source.rglob("*.jpg"))
                classes = [classify(path) for path in originals]
                for row in table_rows(source.name, originals, classes, options, scratch):
                    print(row, flush=True)


if __name__ == "__main__":
    main()
