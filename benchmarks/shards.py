"""Whether shards scan as fast as the same loose files, and with the same results.

    python benchmarks/shards.py IMAGES... [--rounds 3] [--megabytes 100 1000] [--keep FOLDER]

Each folder's JPEG and PNG files, with a caption for each, are written as loose files, as WebDataset
tars, as a zip and as Parquet from `datasets`. Each is scanned by a new process on an empty home.

With --megabytes, the images are padded to 250 KB and fill a single shard of each size, which is
also exported. Its Parquet has pyarrow's defaults, whose pages and row groups are huge.
"""

import argparse
import random
import resource
import tarfile
import tempfile
import zipfile
from collections import defaultdict
from itertools import product
from pathlib import Path

from scanners import PIXSIFT, run_scanner

SHARD_IMAGES, PADDED_BYTES = 2500, 250_000
FORMS = ("loose", "tar", "set.zip", "parquet")


def write_forms(images, top, is_padded=False):
    """By form, what is scanned."""
    forms = {name: top / name for name in FORMS}
    if forms["set.zip"].exists():
        return forms
    import datasets
    from pyarrow import parquet

    datasets.disable_progress_bars()
    forms["tar"].mkdir(parents=True)
    forms["parquet"].mkdir()
    step = len(images) if is_padded else SHARD_IMAGES
    features = datasets.Features({"image": datasets.Image(), "text": datasets.Value("string")})
    for first in range(0, len(images), step):
        stem, rows = f"{first // step:05}", []
        (folder := forms["loose"] / stem).mkdir(parents=True)
        for number, image in enumerate(images[first : first + step], first):
            data = image.read_bytes() + random.Random(number).randbytes(PADDED_BYTES * is_padded)
            (folder / f"{number:09}{image.suffix}").write_bytes(data)
            (folder / f"{number:09}.txt").write_text("a picture")
            rows.append({"image": {"bytes": data, "path": None}, "text": "a picture"})
        dataset, path = datasets.Dataset.from_list(rows, features), f"parquet/{stem}.parquet"
        if is_padded:
            parquet.write_table(dataset.data.table, top / path)
        else:
            dataset.to_parquet(top / path)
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


def compare(forms, rounds, command=PIXSIFT):
    """The forms take turns, so that a busy moment does not fall on one of them alone."""
    runs, cpu = defaultdict(list), defaultdict(list)
    for _, name in product(range(rounds), forms):
        before = cpu_seconds()
        runs[name].append(run_scanner(command, forms[name]))
        cpu[name].append(cpu_seconds() - before)
    loose = min(run.seconds for run in runs["loose"])
    for name, own in runs.items():
        seconds, peak = min(run.seconds for run in own), max(run.megabytes for run in own)
        is_same = without_paths(own[0].summary) == without_paths(runs["loose"][0].summary)
        print(
            f"  {name:8} {seconds:6.2f} s ({seconds / loose:.2f} x) {min(cpu[name]):6.2f} s of CPU "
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
    parser.add_argument("--megabytes", type=int, nargs="+", default=[])
    parser.add_argument("--keep", type=Path, help="where the shards stay for another run")
    options = parser.parse_args()
    for folder in options.folders:
        images = sorted(p for p in folder.rglob("*") if p.suffix in (".jpg", ".jpeg", ".png"))
        for size in options.megabytes or [0]:
            some = images[: size * 10**6 // PADDED_BYTES or None]
            print(f"{folder.name}: {len(some):,} images" + f", {size} MB" * bool(size), flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                top = Path(options.keep or scratch, f"{folder.name}-{size}")
                command = f"{PIXSIFT} --auto-cleaned --copy" if size else PIXSIFT
                compare(write_forms(some, top, bool(size)), options.rounds, command)


if __name__ == "__main__":
    main()
