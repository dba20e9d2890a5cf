"""The splits of a dataset. A column of splits holds places in SPLITS."""

SPLITS = ("", "train", "val", "test")
NO_SPLIT, TRAIN, VAL, TEST = range(4)
