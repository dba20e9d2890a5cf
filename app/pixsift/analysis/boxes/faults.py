"""What can be wrong with a box. Each fault is a bit of a stored column, so none is renumbered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    bit: int
    title: str
    description: str


OUTSIDE, NEGATIVE, EMPTY, WRONG_UNITS, TOO_SMALL, UNKNOWN_CLASS, MALFORMED = (
    1 << place for place in range(7)
)
REPEATED, TWO_CLASSES, ODD_SIZE, ODD_SHAPE, WRONG_IMAGE_SIZE, WRONG_CLASS = (
    1 << place for place in range(7, 13)
)
# These boxes cover no part of the picture that anyone meant, so nothing else is asked of them.
UNUSABLE = NEGATIVE | EMPTY | WRONG_UNITS

FAULTS = {
    fault.name: fault
    for fault in (
        Fault("outside", OUTSIDE, "Outside the image", "It reaches past an edge of the image."),
        Fault("negative", NEGATIVE, "Negative", "Its width or its height is below zero."),
        Fault("empty", EMPTY, "Empty", "It has no width or no height."),
        Fault(
            "wrong_units",
            WRONG_UNITS,
            "Wrong units",
            "It has pixels where shares of the image belong, or the other way round.",
        ),
        Fault("too_small", TOO_SMALL, "Too small", "A side is under 4 pixels."),
        Fault("unknown_class", UNKNOWN_CLASS, "Unknown class", "The list of classes lacks it."),
        Fault(
            "malformed",
            MALFORMED,
            "Malformed line",
            "Its line has extra columns or a comment, or is a box in a file of polygons.",
        ),
        Fault("repeated", REPEATED, "Repeated", "An earlier box is the same, or nearly."),
        Fault("two_classes", TWO_CLASSES, "Two classes", "Another class has a box on this object."),
        Fault("odd_size", ODD_SIZE, "Odd size", "It is far from its class's usual size."),
        Fault("odd_shape", ODD_SHAPE, "Odd shape", "It is far from its class's usual shape."),
        Fault(
            "wrong_image_size",
            WRONG_IMAGE_SIZE,
            "Wrong image size",
            "The annotation gives a width and a height that are not the image's.",
        ),
        Fault("wrong_class", WRONG_CLASS, "Wrong class", "Its content looks like another class."),
    )
}


def fault_names(bits: int) -> list[str]:
    return [name for name, fault in FAULTS.items() if bits & fault.bit]
