"""CleanVision with its defaults, as a scanner: cleanvision_peer.py IMAGES OUT."""

import os
import sys
from pathlib import Path

from cleanvision import Imagelab

if __name__ == "__main__":
    images, out = (Path(argument).resolve() for argument in sys.argv[1:])
    lab = Imagelab(str(images), verbose=False)
    lab.find_issues(n_jobs=len(os.sched_getaffinity(0)), verbose=False)
    sets = [paths for kind in ("exact", "near") for paths in lab.info[f"{kind}_duplicates"]["sets"]]
    group_of = {path: str(number) for number, paths in enumerate(sets) for path in paths}
    summary = lab.issues.assign(duplicate_group=lab.issues.index.map(group_of))
    out.mkdir(parents=True)
    summary = summary.rename(lambda path: os.path.relpath(path, images))
    summary.to_csv(out / "issues_summary.csv", index_label="path")
