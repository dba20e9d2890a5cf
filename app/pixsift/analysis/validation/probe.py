"""The small model: linear discriminant analysis on the embeddings.

It is solved in one step and has nothing to tune. On real embeddings it was as accurate as
logistic regression, in a fraction of the time.
"""

import warnings

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.validation.records import Mask
from pixsift.errors import InvalidInputError

# Pulls the covariance towards a sphere, which small sets need and large ones hardly notice.
SHRINKAGE = 0.3


class Probe:
    """Remembers its answers, as several seeds and training sets often ask the same."""

    def __init__(self, embeddings: Array, labels: Array) -> None:
        self._features, self._labels = embeddings.astype(np.float32), labels
        self._answers: dict[tuple[bytes, bytes], Mask] = {}

    def right(self, training: Mask, held_out: Mask) -> Mask:
        """For each held-out image, whether a model of `training` gives it its label."""
        key = training.tobytes(), held_out.tobytes()
        if key not in self._answers:
            self._answers[key] = self._predict(training, held_out) == self._labels[held_out]
        return self._answers[key]

    def _predict(self, training: Mask, held_out: Mask) -> Array:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        labels = self._labels[training]
        if not 1 < len(np.unique(labels)) < len(labels):
            raise InvalidInputError(
                "Cleaning leaves too few labelled images to learn from. Lower the thresholds, "
                "or add images, and validate again."
            )
        if not held_out.any():
            return labels[:0]
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE)
        # It warns of a class with one image, which a random subset may well have.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model.fit(self._features[training], labels)
        return np.asarray(model.predict(self._features[held_out]))
