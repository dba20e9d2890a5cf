"""What a scan with its defaults flags and loses in real sets of sound images.

    python benchmarks/kinds.py FOLDER ...

Each folder is one kind of image. A file FOLDER.may-go.txt beside it may list its copies and its
bad images, which then do not count. A file is not lost while the same bytes stay.

The published figure is from samples of 115 to 130 files of Chess Pieces (Roboflow), Noto Emoji,
Parkinson's drawings (Zham and others), Face Mask Detection (Deb), hdBPMN (Schaefer and others),
Houses (Ahmed and Moustafa), CPLID (Tao and others), experiencor/kangaroo, mini-MIAS (Suckling and
others), the CLEF chemical structures, Human Segmentation (Shenoy), playing cards (Juras), POLLEN73S
(Astolfi and others), datitran/raccoon_dataset, the Welding Defect Dataset, and the Foot Ulcer
Segmentation Challenge (Wang and others).
"""

import argparse
from pathlib import Path

from edits import PIXEL_DEFECTS
from scanners import PIXSIFT, run_scanner


def counts(folder):
    """The sound images, and how many of them were flagged and lost."""
    listed = folder.with_suffix(".may-go.txt")
    may_go = listed.read_text().splitlines() if listed.exists() else []
    run = run_scanner(PIXSIFT, folder)
    rows = run.summary
    contents = {path: hash((folder / path).read_bytes()) for path in rows}
    staying = {contents[path] for path in run.manifest}
    sound = rows.keys() - may_go
    columns = [f"is_{defect.__name__}_issue" for defect in PIXEL_DEFECTS]
    flagged = sum(any(rows[path][column] == "true" for column in columns) for path in sound)
    return len(sound), flagged, sum(contents[path] not in staying for path in sound)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    found = {folder.name: counts(folder) for folder in parser.parse_args().folders}
    found["all"] = tuple(map(sum, zip(*found.values(), strict=True)))
    for name, (sound, flagged, lost) in found.items():
        print(f"{name:24}{sound:6} sound  {flagged / sound:6.1%} flagged  {lost / sound:7.2%} lost")


if __name__ == "__main__":
    main()
