"""The map of a dataset: where each image lies, its clusters, and what a lasso holds."""

from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from pixsift.analysis.embeddings.layout import SIDE
from pixsift.arrays import Array, Columns
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.review.results import Mask, Results, Rows


@dataclass(frozen=True)
class DrawnFrom:
    """A checksum of the contents, the name of their vectors, and which import these came with."""

    contents: int
    vectors: str
    imported: str


@dataclass(frozen=True)
class Cluster:
    """`label` is its commonest class, if the images have any."""

    number: int
    size: int
    x: int
    y: int
    label: str | None
    label_share: float
    example_ids: list[int]


class ImageMap:
    """`version` tells it from earlier maps. An image that has no vector is in cluster 0."""

    def __init__(self, results: Results, layout: Columns, version: int, origin: DrawnFrom) -> None:
        self.results, self.version, self.drawn_from = results, version, origin
        self.x, self.y = (results.spread(layout["place"][:, axis], 0) for axis in (0, 1))
        self.cluster = results.spread(layout["cluster"], 0)
        self._examples = layout["examples"]

    @cached_property
    def shuffled_rows(self) -> Rows:
        """The order to draw in. By path, the last class would cover all others."""
        return np.random.default_rng(0).permutation(np.flatnonzero(self.cluster))

    def clusters(self, labelled: Results) -> list[Cluster]:
        """`labelled` has the labels as people have left them."""
        return labelled.remember(("clusters", self.version), partial(self._clusters, labelled))

    def in_cluster(self, number: int) -> Mask:
        if not 1 <= number <= len(self._examples):
            raise NotFoundError(f"The map has the clusters 1 to {len(self._examples)}.")
        return np.asarray(self.cluster == number)

    def in_area(self, area: str) -> Mask:
        inside = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillPoly(inside, [_corners(area)], (1,))
        return np.asarray(inside.view(bool).take(self._cells) & (self.cluster > 0))

    @cached_property
    def _cells(self) -> Array:
        return self.y.astype(np.intp) * SIDE + self.x

    @cached_property
    def _middles(self) -> Array:
        sums = [np.bincount(self.cluster, axis) for axis in (self.x, self.y)]
        return np.asarray(np.transpose(sums / np.bincount(self.cluster).clip(min=1)), int)

    def _clusters(self, labelled: Results) -> list[Cluster]:
        # A line for each cluster. Its first column counts the images that have no label.
        shape = len(self._examples) + 1, len(labelled.classes) + 1
        cells = self.cluster.astype(np.intp) * shape[1] + labelled.label + 1
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        ids = labelled.ids[labelled.first_row_of_content[self._examples]]
        return [
            Cluster(
                number,
                int(line.sum()),
                x=int(self._middles[number, 0]),
                y=int(self._middles[number, 1]),
                label=labelled.classes[line[1:].argmax()] if line[1:].any() else None,
                label_share=float(line[1:].max(initial=0) / line.sum()),
                example_ids=ids[number - 1][self._examples[number - 1] >= 0].tolist(),
            )
            for number, line in enumerate(counts[1:], start=1)
        ]


def _corners(area: str) -> Array:
    numbers = area.split(",")
    in_range = all(each.isdecimal() and len(each) < 5 and int(each) < SIDE for each in numbers)
    if not in_range or len(numbers) < 6 or len(numbers) % 2:
        raise InvalidInputError(
            f"That is not an area. Write 3 or more corners as X,Y,X,Y,X,Y, from 0 to {SIDE - 1}."
        )
    return np.array(list(map(int, numbers)), np.int32).reshape(-1, 2)
