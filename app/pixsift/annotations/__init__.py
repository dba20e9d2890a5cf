"""Labels, splits, boxes and masks: read from a dataset, and written again for what stays."""

from pixsift.annotations.boxes import labels_differ, upright_boxes
from pixsift.annotations.export import contents_of, write_dataset
from pixsift.annotations.recognition import (
    annotations_stamp,
    read_annotations,
    still_skipped,
)
from pixsift.annotations.types import Annotations, Box, Choice, Format
from pixsift.splits import SPLITS

__all__ = [
    "SPLITS",
    "Annotations",
    "Box",
    "Choice",
    "Format",
    "annotations_stamp",
    "contents_of",
    "labels_differ",
    "read_annotations",
    "still_skipped",
    "upright_boxes",
    "write_dataset",
]
