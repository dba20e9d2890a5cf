"""What a dataset's layout means for the verdict: images that belong together, and doubts.

An image's partner is the other half of its example: the target of an input, or the second image
in its row of a list.
"""

from functools import reduce

import numpy as np

from pixsift.review.results import Mask, Results, Rows

PARTNER = "partner"
PAIR_COLUMNS = ("paired_row", "partner_row")
MENTION_COLUMNS = ("mention_file", "mention_row")


def layout_doubts(results: Results) -> list[str]:
    """Why labels or splits may have been misread. While there are any, no copy is left out."""
    return results.facts.labels.doubts


def only_partners(results: Results) -> Mask:
    """The images that are no example of their own. They are never anyone's copy."""

    def find() -> Mask:
        firsts, partners = pair_rows(results)
        return results.mask_at(partners) & ~results.mask_at(firsts)

    return results.remember("only partners", find)


def paired(results: Results) -> Mask:
    return results.remember("paired", lambda: results.mask_at(np.concatenate(pair_rows(results))))


def together(
    results: Results, reasons: dict[str, Mask], fixed: Mask, kept: Mask
) -> dict[str, Mask]:
    """The reasons once more, so that an image and its partners stay or go together.

    `fixed` are the images that go whatever the machine thinks, and `kept` those that a person
    keeps. Only a person can part a pair, by keeping one half while the other must go.
    """
    firsts, partners = pair_rows(results)
    if not len(firsts):
        return reasons
    follows = only_partners(results)
    needed = results.mask_at(firsts[kept[partners] & follows[partners]])
    incomplete = results.mask_at(firsts[fixed[partners]]) & ~kept & ~needed
    goes = fixed | incomplete | (reduce(np.logical_or, reasons.values()) & ~needed)
    needed |= results.mask_at(partners[~goes[firsts]])
    goes = fixed | incomplete | ((goes | follows) & ~needed & ~kept)
    own = {reason: mask & goes for reason, mask in reasons.items()}
    return own | {PARTNER: goes & ~reduce(np.logical_or, own.values())}


def with_partners(results: Results, mask: Mask) -> Mask:
    firsts, partners = pair_rows(results)
    return mask | results.mask_at(partners[mask[firsts]]) if len(firsts) else mask


def files_naming(results: Results, going: Mask) -> list[str]:
    """The files that cannot be rewritten, and that name one of these images or may do so."""
    if not results.has(MENTION_COLUMNS[0]):
        return []
    files, rows = (results.arrays[name] for name in MENTION_COLUMNS)
    # Row -1 stands for any image.
    naming = np.unique(files[np.append(going, going.any())[rows]])
    return [results.facts.labels.unread[at] for at in naming.tolist()]


def pair_rows(results: Results) -> tuple[Rows, Rows]:
    """Images and their partners. One that is also an example of its own is paired with itself."""
    firsts, partners = (results.arrays.get(name, np.zeros(0, np.intp)) for name in PAIR_COLUMNS)
    return firsts, partners
