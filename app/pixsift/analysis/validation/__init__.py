"""Whether cleaning makes a better model: a linear probe on the embeddings, trained three ways."""

from pixsift.analysis.validation.experiment import ARM_TITLES, Validation, validate
from pixsift.analysis.validation.holdout import LabelledSet

__all__ = ["ARM_TITLES", "LabelledSet", "Validation", "validate"]
