"""Whether shards scan as fast as the same loose files, and with the same results.

    python benchmarks/shards.py IMAGES... [--rounds 3]

Each folder's JPEG and PNG files, with a caption for each, are written as loose files, as WebDataset
tars, as a zip and as Parquet from `datasets`. Each is scanned by a new process on an empty home.
"""

import argparse
import resource
import tarfile
import tempfile
import zipfile
from collections import defaultdict
from itertools import product
from pathlib import Path

from scanners import PIXSIFT, run_scanner

SHARD_IMAGES = 2500


def write_forms(images, top):
    """By form, what is scanned."""
    import datasets

    datasets.disable_progress_bars()
    forms = {name: top / name for name in ("loose", "tar", "set.zip", "parquet")}
    forms["tar"].mkdir()
    features = datasets.Features({"image": datasets.Image(), "text": datasets.Value("string")})
    for first in range(0, len(images), SHARD_IMAGES):
        stem, rows = f"{first // SHARD_IMAGES:05}", []
        (folder := forms["loose"] / stem).mkdir(parents=True)
        for number, image in enumerate(images[first : first + SHARD_IMAGES], first):
            (folder / f"{number:09}{image.suffix}").write_bytes(data := image.read_bytes())
            (folder / f"{number:09}.txt").write_text("a picture")
            rows.append({"image": {"bytes": data, "path": None}, "text": "a picture"})
        datasets.Dataset.from_list(rows, features).to_parquet(forms["parquet"] / f"{stem}.parquet")
        with tarfile.open(forms["tar"] / f"{stem}.tar", "w") as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, path.name)
    with zipfile.ZipFile(forms["set.zip"], "w") as archive:
        for path in sorted(forms["loose"].rglob("*.*")):
            archive.write(path, path.relative_to(forms["loose"]))
    return forms


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def without_paths(summary):
    """A path that a cell holds becomes its place among the paths."""
    places = {path: place for place, path in enumerate(summary)}
    return [[places.get(cell, cell) for cell in row.values()] for row in summary.values()]


def compare(forms, rounds):
    """The forms take turns, so that a busy moment does not fall on one of them alone."""
    runs, cpu = defaultdict(list), defaultdict(list)
    for _, name in product(range(rounds), forms):
        before = cpu_seconds()
        runs[name].append(run_scanner(PIXSIFT, forms[name]))
        cpu[name].append(cpu_seconds() - before)
    for name, own in runs.items():
        seconds, peak = min(run.seconds for run in own), max(run.megabytes for run in own)
        is_same = without_paths(own[0].summary) == without_paths(runs["loose"][0].summary)
        print(
            f"  {name:8} {seconds:6.2f} s {min(cpu[name]):6.2f} s of CPU "
            f"({min(cpu[name]) / min(cpu['loose']):.2f} x) {peak:5} MB  "
            f"{'same' if is_same else 'OTHER'} results",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+", metavar="IMAGES")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for folder in options.folders:
        images = sorted(p for p in folder.rglob("*") if p.suffix in (".jpg", ".jpeg", ".png"))
        print(f"{folder.name}: {len(images):,} images", flush=True)
        with tempfile.TemporaryDirectory() as top:
            compare(write_forms(images, Path(top)), options.rounds)


if __name__ == "__main__":
    main()
