"""Whether cleaning makes a better model: a linear probe on the embeddings, trained three ways."""

from pixsift.analysis.validation.experiment import validate
from pixsift.analysis.validation.records import (
    ARMS,
    ClassResult,
    Estimate,
    LabelledSet,
    Leakage,
    Validation,
)

__all__ = ["ARMS", "ClassResult", "Estimate", "LabelledSet", "Leakage", "Validation", "validate"]
