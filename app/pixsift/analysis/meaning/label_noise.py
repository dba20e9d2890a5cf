"""From a classifier's scores and the given labels to the chance that each label is right.

A label is taken to be the true class, or at some rate any other (Angluin and Laird, 1988). That
rate and the scores' temperature are fitted together, so a model that is merely unsure accuses
nobody. Bayes' rule does the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from pixsift.analysis.embeddings.vectors import spread_rows
from pixsift.arrays import Array, Mask

FITTED_ROWS = 4000
# No set is taken to be cleaner than this, or its one wrong label could not be found.
RATES = np.geomspace(0.005, 0.45, 60)
# The fit spreads errors over all other classes, and people pick the few that look alike.
UNSEEN_ERRORS = 3
# Where all scores are equally sure, the labels cannot say whether errors are theirs or the model's.
# A log-normal prior on the sharpness then does. This is its deviation, and the range searched.
PRIOR_DEVIATION, SEARCHED = 0.5, (1 / 8, 4)


@dataclass(frozen=True)
class Noise:
    sharpness: float
    rate: float

    def posterior(self, scores: Array, agrees: Mask) -> Array:
        """The probability of each true class. `agrees` marks those that make the label right."""
        odds = (1 - self.rate) / self.rate * (scores.shape[1] - 1)
        logits = scores * np.float32(self.sharpness) + agrees * np.float32(np.log(odds))
        return np.asarray(softmax(logits, axis=1))


def fit_noise(scores: Array, agrees: Mask, usual_sharpness: float) -> Noise:
    rows = spread_rows(len(scores), FITTED_ROWS)
    scores, agrees = scores[rows].astype(np.float64), agrees[rows]
    by_chance = agrees.sum(axis=1) / (scores.shape[1] - 1)

    def likeliest_rate(log_sharpness: float) -> tuple[float, float]:
        """With its negative log-posterior, which comes first."""
        right = softmax(scores * np.exp(log_sharpness), axis=1).sum(axis=1, where=agrees)
        chances = np.outer(1 - RATES, right) + np.outer(RATES, (1 - right) * by_chance)
        prior = ((log_sharpness - np.log(usual_sharpness)) / PRIOR_DEVIATION) ** 2 / 2
        surprise = prior - np.log(chances).sum(axis=1)
        return float(surprise.min()), float(RATES[surprise.argmin()])

    # A grid first: "unsure, and no errors" is a second optimum, in which a descent gets stuck.
    low, high = np.log(SEARCHED) + np.log(usual_sharpness)
    grid, step = np.linspace(low, high, 12, retstep=True)
    near = min(grid, key=likeliest_rate)
    log_sharpness = minimize_scalar(
        lambda at: likeliest_rate(at)[0], bounds=(near - step, near + step), options={"xatol": 0.01}
    ).x
    disagreement = 1 - agrees[np.arange(len(rows)), scores.argmax(axis=1)].mean()
    rate = min(
        min(UNSEEN_ERRORS, scores.shape[1] - 1) * likeliest_rate(log_sharpness)[1], disagreement
    )
    return Noise(float(np.exp(log_sharpness)), float(np.clip(rate, RATES[0], RATES[-1])))
