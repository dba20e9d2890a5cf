"""What a validation takes and gives. Accuracies run from 0 to 1, and intervals are 95% ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pixsift.arrays import Array

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Outcome = Literal["better", "worse", "no measurable difference"]

# The three training sets, as the keys of every accuracy.
ARM_TITLES = {"all": "Everything", "cleaned": "Cleaned", "random_subset": "Random subset"}
ARMS = tuple(ARM_TITLES)


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """A row per image."""

    embeddings: Array
    # Indexes `classes`. An image with -1 (unreadable, no class or several) takes no part.
    labels: Array
    classes: Sequence[str]
    stays: Mask
    # -1 outside any group. Identical files must share a duplicate group.
    duplicate_group: Array
    similar_group: Array
    # In the dataset's own validation or test split.
    in_evaluation: Mask | None = None
    # Shows nothing to classify: flagged as low information. Trained on, but never judged on.
    blank: Mask | None = None


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def outcome(self) -> Outcome:
        """What a difference says."""
        if self.low > 0:
            return "better"
        return "worse" if self.high < 0 else "no measurable difference"


@dataclass(frozen=True)
class ClassResult:
    name: str
    held_out: int
    # By ARMS.
    accuracy: dict[str, Estimate]


@dataclass(frozen=True)
class Leakage:
    """Of the dataset's own splits, or else of a random split that ignores groups.

    Every held-out copy counts here, as it would in such a split, and nothing is cleaned.
    """

    # Held-out images with a member of their group in training.
    share: float
    accuracy_with: float
    accuracy_without: float
    inflation: Estimate
    # The inflation for a model that learns every leaked image by heart, as a probe cannot.
    if_memorised: float
    summary: str


@dataclass(frozen=True)
class Validation:
    """`asdict` of it is valid JSON. Dictionaries are by ARMS unless they say otherwise."""

    accuracy: dict[str, float]
    intervals: dict[str, Estimate]
    # "cleaned_minus_all" and "cleaned_minus_random_subset", paired image by image.
    differences: dict[str, Estimate]
    # The same on only the held-out images that stay, which favours cleaning. It applies where
    # the model will meet only such images. Empty if too few stay.
    differences_on_kept: dict[str, Estimate]
    # Of cleaned against all.
    outcome: Outcome
    verdict: str
    by_class: list[ClassResult]
    leakage: Leakage
    method: Literal["own splits", "cross-validation"]
    seeds: int
    # Images that one model learnt from, on average, and images that it was judged on.
    training_images: dict[str, int]
    held_out: int
    # Plain sentences on what was left out or sampled.
    notes: list[str]
    # No model does clearly better than a guess, so there is no verdict.
    near_chance: bool = False
