"""The small model: linear discriminant analysis on the embeddings.

It is solved in one step and has nothing to tune. On real embeddings it was as accurate as
logistic regression, in a fraction of the time. scikit-learn's gives the same answers, but works
out a covariance for each class, which takes a minute over a thousand classes.
"""

import numpy as np

from pixsift.arrays import Array, Mask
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
        classes, labels = np.unique(self._labels[training], return_inverse=True)
        if not 1 < len(classes) < len(labels):
            raise InvalidInputError(
                "Cleaning leaves too few labelled images to learn from. Lower the thresholds, "
                "or add images, and validate again."
            )
        weights, biases = _fit(self._features[training], labels)
        scores = self._features[held_out] @ weights
        scores += biases
        return np.asarray(classes[scores.argmax(axis=1)])


def _fit(features: Array, labels: Array) -> tuple[Array, Array]:
    """A class of mean m and share p scores (x - m / 2) C^-1 m + log p, with the covariance C."""
    from scipy.sparse import coo_array

    (count, width), sizes = features.shape, np.bincount(labels)
    shares = coo_array(((1 / sizes.astype(np.float32))[labels], (labels, np.arange(count))))
    means = shares @ features
    centred = features - means[labels]
    within = (centred.T @ centred).astype(np.float64) / count
    covariance = (1 - SHRINKAGE) * within + SHRINKAGE * np.trace(within) / width * np.eye(width)
    # Not `solve`: where each class is copies of one picture, the covariance is 0.
    weights = np.linalg.pinv(covariance, hermitian=True) @ means.T
    biases = np.log(sizes / count) - (means.T * weights).sum(axis=0) / 2
    return weights.astype(np.float32), biases.astype(np.float32)
