"""Whether cleaning makes a better model: a linear probe on the embeddings, trained three ways."""

from pixsift.analysis.validation.experiment import validate
from pixsift.analysis.validation.records import (
    ARM_TITLES,
    ARMS,
    ClassResult,
    Estimate,
    LabelledSet,
    Leakage,
    Validation,
)

__all__ = [
    "ARMS",
    "ARM_TITLES",
    "ClassResult",
    "Estimate",
    "LabelledSet",
    "Leakage",
    "Validation",
    "validate",
]
