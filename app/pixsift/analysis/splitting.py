"""Sharing groups of images out among splits, whole, so that each class comes close to the shares.

The cost is Pearson's chi-square of the table of class by split. The groups that weigh most in it
are placed greedily, and then moved and swapped while that helps. The others are too small to matter
singly, and fill what each class still lacks by systematic sampling.
"""

import numpy as np

from pixsift.arrays import Array

# The splits' sizes count as this many classes. Thousands of tiny classes, each of which would
# rather be all in training, then leave a test split 2% short.
SIZE_WEIGHT = 30
# A swap looks at all pairs of these groups, which takes half a millisecond.
SEARCHED_GROUPS, MOST_MOVES, MOST_SWAPS = 300, 300, 20
LEAST_GAIN, FORBIDDEN = 1e-9, 1e12
GOLDEN_RATIO = (5**0.5 - 1) / 2


def split_groups(
    sizes: Array, lots: Array, label_groups: Array, label_classes: Array, shares: Array
) -> Array:
    """Each group's place in `shares`, which are above 0 and add up to 1.

    `lots` are from 0 to 1, and settle all that is left to chance. Each label on an image has its
    group in `label_groups`, and its class in `label_classes`. Every image has one at least.
    """
    class_sizes = np.bincount(label_classes).clip(1)
    rarity = np.bincount(label_groups, (1 / class_sizes)[label_classes], len(sizes))
    weight = sizes * (rarity + sizes * (SIZE_WEIGHT / sizes.sum())) * (1 + lots / 1000)
    count = min(SEARCHED_GROUPS, len(sizes))
    heavy = np.argpartition(-weight, count - 1)[:count]
    heavy = heavy[np.argsort(-weight[heavy], kind="stable")]
    places = np.full(len(sizes), -1, np.int16)
    places[heavy] = np.arange(count)
    own = np.flatnonzero(places[label_groups] >= 0)
    search = _Search(places[label_groups[own]], label_classes[own], sizes, heavy, class_sizes)

    split = np.zeros(len(sizes), np.int8)
    split[heavy] = search.greedy(shares)
    targets = np.outer(class_sizes, shares)
    placed = _table(label_classes[own], split[label_groups[own]], targets.shape)
    strata = _rarest_class(label_groups, label_classes, class_sizes, len(sizes))
    light = np.flatnonzero(places < 0)
    split[light] = _systematic(sizes[light], lots[light], strata[light], targets - placed)

    excess = _table(label_classes, split[label_groups], targets.shape) - targets
    split[heavy] = search.improved(split, excess, shares)
    return split


def _table(classes: Array, splits: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(classes * shape[1] + splits, minlength=shape[0] * shape[1]).reshape(shape)


def _rarest_class(groups: Array, classes: Array, class_sizes: Array, count: int) -> Array:
    by_size = np.argsort(class_sizes, kind="stable")
    rarest = np.full(count, len(by_size) - 1, np.int32)
    np.minimum.at(rarest, groups, np.argsort(by_size).astype(np.int32)[classes])
    return np.asarray(by_size[rarest])


def _systematic(sizes: Array, lots: Array, strata: Array, lacking: Array) -> Array:
    """Each stratum is lined up by lot, and cut in proportion to what its class lacks.

    The cuts are rounded up or down by turns, so that many small classes add up to the shares.
    """
    # Sorting values is many times as quick as sorting their places, so the place is in the value.
    bits = len(sizes).bit_length()
    lot_bits = min(24, 63 - bits - len(lacking).bit_length())
    keys = (strata << lot_bits | (lots * (2**lot_bits - 1)).astype(np.int64)) << bits
    order = np.sort(keys | np.arange(len(sizes))) & (1 << bits) - 1
    totals = np.bincount(strata, sizes, len(lacking))
    wanted = lacking.clip(1e-9)
    ends = np.cumsum(wanted / wanted.sum(axis=1, keepdims=True), axis=1) * totals[:, None]
    ends += (np.cumsum(totals) - totals)[:, None]
    counts = np.bincount(strata, minlength=len(lacking))
    phases = (np.arange(1, len(lacking) + 1) * GOLDEN_RATIO % 1).repeat(counts)
    lined_up = sizes[order]
    cuts = (np.cumsum(lined_up) - lined_up * phases).searchsorted(ends.ravel())
    if 2 * np.count_nonzero(counts) <= len(sizes):  # Then no class need be missing from training.
        firsts = np.cumsum(counts) - counts + (counts > 0) * (lacking[:, 0] > 0)
        cuts = np.maximum(cuts, firsts.repeat(lacking.shape[1]))
    split = np.empty(len(sizes), np.int8)
    places = np.tile(np.arange(lacking.shape[1], dtype=np.int8), len(lacking))
    split[order] = places.repeat(np.diff(cuts, prepend=0))
    return split


class _Search:
    """With x a group's images by class and N the classes' sizes, `gram` holds sum(x x' / N).

    `pull` holds sum(x excess / N) for each group and split. From these two follows the cost of
    any move, whatever the number of classes.
    """

    def __init__(
        self, groups: Array, classes: Array, sizes: Array, heavy: Array, class_sizes: Array
    ) -> None:
        from scipy.sparse import csr_array

        self._sizes, self._heavy = sizes, heavy
        shape = (len(heavy), len(class_sizes))
        self._scaled = csr_array((1 / class_sizes[classes], (groups, classes)), shape)
        self._size_scaled = sizes[heavy] * (SIZE_WEIGHT / sizes.sum())
        counts = csr_array((np.ones(len(groups)), (groups, classes)), shape)
        self._gram = (self._scaled @ counts.T).toarray() + np.outer(self._size_scaled, sizes[heavy])
        self._empty_pull = -(self._scaled @ class_sizes + SIZE_WEIGHT * sizes[heavy])

    def greedy(self, shares: Array) -> Array:
        pull, split = np.outer(self._empty_pull, shares), np.zeros(len(self._gram), np.int8)
        for group, products in enumerate(self._gram):
            split[group] = chosen = ((2 * pull[group] + products[group]) / shares).argmin()
            pull[:, chosen] += products
        return split

    def improved(self, whole: Array, excess: Array, shares: Array) -> Array:
        """No split is left empty while another has two groups."""
        split, gram, every = whole[self._heavy], self._gram, np.arange(len(self._gram))
        members = np.bincount(whole, minlength=len(shares))
        size_excess = np.bincount(whole, self._sizes, len(shares)) - shares * self._sizes.sum()
        pull = self._scaled @ excess + np.outer(self._size_scaled, size_excess)
        own, swaps = gram.diagonal(), 0
        for _ in range(MOST_MOVES):
            leaving = (own - 2 * pull[every, split]) / shares[split]
            cost = (2 * pull + own[:, None]) / shares + leaving[:, None]
            cost[every, split] = FORBIDDEN
            alone = cost + FORBIDDEN * (2 * (members[split] == 1)[:, None] - (members == 0))
            moves = [divmod(int(alone.argmin()), len(shares))]
            if alone[moves[0]] > -LEAST_GAIN:
                half = cost[:, split] - gram * (2 / shares[split])
                one, other = divmod(int((both := half + half.T).argmin()), len(split))
                if both[one, other] > -LEAST_GAIN or (swaps := swaps + 1) > MOST_SWAPS:
                    break
                moves = [(one, int(split[other])), (other, int(split[one]))]
            for group, to in moves:
                for place, sign in ((split[group], -1), (to, 1)):
                    pull[:, place] += sign * gram[group]
                    members[place] += sign
                split[group] = to
        return np.asarray(split)
