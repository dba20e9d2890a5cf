"""How a copy relates to its keeper, from how each of them relates to their group's anchor."""

from dataclasses import dataclass

from pixsift.review.views import Membership

MIRRORED, TURNED = "mirrored", "turned"


@dataclass(frozen=True)
class Overlay:
    """Mirroring the copy and then turning it clockwise lays it over the keeper."""

    mirror: bool
    quarter_turns: int
    changes: list[str]


def overlay(copy: Membership, keeper: Membership) -> Overlay:
    if copy.identical_to_keeper:
        return Overlay(False, 0, [])
    # Onto the anchor, and back along the keeper's way. Seen in a mirror, a turn runs backwards.
    turns = (copy.quarter_turns - keeper.quarter_turns) * (-1 if keeper.mirror else 1) % 4
    mirror = copy.mirror != keeper.mirror
    # A change that both have may be the anchor's own, so it says nothing about these two.
    others = (set(copy.change) ^ set(keeper.change)) - {MIRRORED, TURNED}
    return Overlay(mirror, turns, [MIRRORED] * mirror + [TURNED] * bool(turns) + sorted(others))
