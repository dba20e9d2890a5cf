"""A small YOLO dataset with a box of each common fault."""

from sample_sets import photos, save

SIDES = (200, 100)
LABELS = {
    # A sound box, one that passes the right edge, and a speck.
    "train/a": "0 .25 .5 .25 .5\n1 1 .5 .5 .5\n0 .6 .2 .01 .02",
    # One line twice, and one object under two classes.
    "train/b": "0 .25 .5 .25 .5\n0 .25 .5 .25 .5\n0 .75 .5 .25 .5\n1 .75 .5 .25 .5",
    "train/empty": "",
    # A class that the list lacks, and pixels in place of shares.
    "val/c": "7 .5 .5 1 1\n1 100 50 20 20",
    "val/bare": None,
}


def write_boxed(root, labels=LABELS):
    for number, (name, text) in enumerate(labels.items()):
        save(photos()[number].resize(SIDES), root / f"{name}.png")
        if text is not None:
            (root / f"{name}.txt").write_text(text)
    (root / "data.yaml").write_text("names: [cat, dog, bird]\ntrain: train\nval: val\n")
    return root
