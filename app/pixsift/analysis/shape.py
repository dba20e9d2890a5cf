"""Metrics and scores that need only the files' width and height."""

import numpy as np

from pixsift.analysis.stack import Columns, Floats


def area(columns: Columns) -> Floats:
    return np.asarray(columns["width"].astype(np.float64) * columns["height"])


def aspect_ratio(columns: Columns) -> Floats:
    return np.asarray(columns["width"] / columns["height"])


def odd_size(columns: Columns) -> Floats:
    """The picture's side over the set's median side, or the inverse for a larger picture."""
    sides = np.sqrt(area(columns))
    return _at_most_one(sides / np.median(sides)) if len(sides) else sides


def odd_aspect_ratio(columns: Columns) -> Floats:
    """The short side over the long one."""
    return _at_most_one(aspect_ratio(columns))


def _at_most_one(ratios: Floats) -> Floats:
    return np.minimum(ratios, 1 / ratios)
