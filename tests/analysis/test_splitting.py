import numpy as np
import pytest

from pixsift.analysis.splitting import split_groups

SHARES = np.array([0.8, 0.1, 0.1])


def table_of(groups, classes, sizes=None):
    """Class by split, and the images in each split."""
    sizes = np.bincount(groups) if sizes is None else sizes
    lots = np.random.default_rng(1).random(len(sizes))
    split = split_groups(sizes, lots, groups, classes, SHARES)
    table = np.zeros((classes.max() + 1, 3), int)
    np.add.at(table, (classes, split[groups]), 1)
    return table, np.bincount(split, sizes, 3)


@pytest.mark.parametrize("size", [100, 20_000])
def test_single_images_meet_the_shares_in_each_class(size):
    table, _ = table_of(np.arange(size), np.arange(size) % 5)
    assert np.abs(table - SHARES * size / 5).max() <= 1


def test_the_rest_makes_up_for_one_large_group():
    groups = np.append(np.zeros(5000, int), np.arange(1, 5001))
    table, _ = table_of(groups, np.arange(10_000) % 2)
    assert np.abs(table - SHARES * 5000).max() <= 1


def test_groups_of_mixed_classes_come_close():
    rng = np.random.default_rng(0)
    groups = np.arange(200).repeat(rng.geometric(0.1, 200))
    table, _ = table_of(groups, (groups + (rng.random(len(groups)) < 0.3)) % 4)
    assert np.abs(table / table.sum(axis=1, keepdims=True) - SHARES).max() < 0.01


def test_rare_classes_among_several_labels_reach_every_split():
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, 41)
    labels = rng.choice(40, (1000, 3), p=chances / chances.sum())
    groups, classes = np.divmod(np.unique(np.arange(1000)[:, None] * 40 + labels), 40)
    table, sizes = table_of(groups, classes, np.ones(1000, int))
    assert table.min() > 0 and np.abs(sizes - SHARES * 1000).max() <= 5


def test_thousands_of_tiny_classes_are_all_in_training_and_still_fill_the_other_splits():
    table, sizes = table_of(np.arange(9000), np.arange(9000) // 3)
    assert table[:, 0].min() > 0 and np.abs(sizes / 9000 - SHARES).max() < 0.01


def test_no_split_is_empty_while_there_are_groups_enough():
    assert table_of(np.arange(3).repeat([50, 40, 30]), np.zeros(120, int))[1][0] == 50
    assert table_of(np.arange(3).repeat(10), np.zeros(30, int))[1].tolist() == [10, 10, 10]
    assert table_of(np.zeros(9, int), np.zeros(9, int))[1].tolist() == [9, 0, 0]
