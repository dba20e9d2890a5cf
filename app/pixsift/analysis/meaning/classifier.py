"""Each image's class scores, from a model that never saw it or any picture of its group.

The model is kernel ridge regression on a Nystrom basis (Williams and Seeger, 2001). It is solved in
one step, so twenty folds and new targets cost little more than the first fit.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from pixsift.analysis.embeddings.vectors import spread_rows, unit_vectors
from pixsift.arrays import Array

FOLDS = 20
# Up to this many training images, the kernel is exact.
LANDMARKS = 2048
# How quickly the kernel falls with distance: 1 for this many images, and more as they lie denser.
USUAL_SIZE, LOCALITY_GROWTH, LOCALITIES = 1000, 1.5, (0.5, 2.5)
# In proportion to the locality, with which the kernel's values spread.
RIDGE = 0.2
# Directions with over this many times the mean variance are damped. They are mostly background.
DAMPED_FROM = 20
# Keeps the kernel of identical vectors invertible.
JITTER = 1e-3


class CrossValidated:
    """Fit to some `vectors`, each in one of the `folds`."""

    def __init__(self, vectors: Array, folds: Array) -> None:
        self._locality = float(np.clip((len(vectors) / USUAL_SIZE) ** LOCALITY_GROWTH, *LOCALITIES))
        units = unit_vectors(vectors)
        self._centre = units.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(units, rowvar=False))
        damping = np.sqrt(variances / (variances.mean() + 1e-12) + DAMPED_FROM)
        self._whitening = (axes / damping).astype(np.float32)
        self._landmarks = self._whitened(vectors[spread_rows(len(vectors), LANDMARKS)])
        among = self._kernel(self._landmarks, self._landmarks).astype(np.float64)
        self._root = cholesky(among + JITTER * np.eye(len(among))).astype(np.float32)
        kernel = self._kernel(self._whitened(vectors), self._landmarks)
        self._basis = solve_triangular(self._root, kernel.T, trans="T", overwrite_b=True).T
        self._members = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        gram = self._basis.T @ self._basis + RIDGE * self._locality * np.eye(
            len(among), dtype=np.float32
        )
        parts = (self._basis[rows] for rows in self._members)
        self._factors = [cho_factor(gram - part.T @ part, check_finite=False) for part in parts]
        self._weights: list[Array] = []

    def fit(self, targets: Array) -> Array:
        """Learn a row of class probabilities for each vector, and return their held-out scores."""
        moments, scores = self._basis.T @ targets, np.empty_like(targets)
        self._weights = []
        for rows, factor in zip(self._members, self._factors, strict=True):
            part = self._basis[rows]
            weights = cho_solve(factor, moments - part.T @ targets[rows], check_finite=False)
            scores[rows] = part @ weights
            self._weights.append(solve_triangular(self._root, weights, check_finite=False))
        return scores

    def scores(self, vectors: Array, folds: Array) -> Array:
        """Of any vectors, each by the model that was fitted without its fold."""
        kernel = self._kernel(self._whitened(vectors), self._landmarks)
        scores = np.empty((len(vectors), self._weights[0].shape[1]), np.float32)
        for fold, weights in enumerate(self._weights):
            scores[folds == fold] = kernel[folds == fold] @ weights
        return scores

    def _whitened(self, vectors: Array) -> Array:
        return unit_vectors((unit_vectors(vectors) - self._centre) @ self._whitening)

    def _kernel(self, units: Array, others: Array) -> Array:
        """Gaussian in the distance, plus a constant that stands for an intercept."""
        values: Array = units @ others.T
        values -= 1
        values *= self._locality
        np.exp(values, out=values)
        values += 1
        return values
