"""How often the original is the keeper, when each image has one planted copy.

python benchmarks/keepers.py FOLDER [--images 200]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import cases
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import register
from pixsift.services.scan_options import ScanOptions
from pixsift.services.scanning.runner import run_next_job
from pixsift.services.scans import start_scan
from pixsift.services.workspace import open_workspace
from pixsift.settings import Settings


def scanned(folder: Path, home: Path, options: ScanOptions) -> Snapshot:
    with open_workspace(Settings(home, None)) as workspace:
        dataset = register(workspace, folder, "command")
        start_scan(workspace, dataset.id, options)
        while run_next_job(workspace):
            pass
        return workspace.snapshot(dataset.id)


def report(snapshot: Snapshot, truth: dict[str, dict[str, str]]) -> None:
    results, verdict = snapshot.results, snapshot.verdict
    found, right = Counter[str](), Counter[str]()
    rows = {
        (truth[path]["group"], bool(truth[path]["defect"])): row
        for row, path in enumerate(results.paths)
    }
    for (group, is_copy), row in rows.items():
        original = rows[group, False]
        if is_copy and snapshot.groups.of_row[row] == snapshot.groups.of_row[original] >= 0:
            edit = truth[results.paths[row]]["defect"]
            if edit == "resize":
                area = results.column("area")
                edit = "enlarge" if area[row] > area[original] else "shrink"
            found[edit] += 1
            right[edit] += not verdict.is_copy[original]
    for edit in sorted(found):
        print(f"{edit:14}{right[edit]:4} of {found[edit]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=200)
    options = parser.parse_args()
    cases.MOST_IMAGES = options.images
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch)
        cases.build_case(options.folder, case, ["copies_hard"], 1, seed=2)
        snapshot = scanned(case / "images", case / "home", ScanOptions(embeddings=False))
        report(snapshot, cases.read_rows(case / "truth.csv"))
