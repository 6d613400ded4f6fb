"""The shares against their definitions, worked subtree by subtree."""

from itertools import product

import numpy as np
import pytest

from secateur.inference import shares

pytestmark = pytest.mark.filterwarnings("error")


def random_path(seed, splits=40):
    """The parents and first steps of a random tree, and which nodes are leaves and splits of each subtree."""
    rng = np.random.default_rng(seed)
    parent, step = [-1], [60]
    while len(parent) < 2 * splits:
        node = rng.choice([node for node in range(len(parent)) if node not in parent])
        parent += [node, node]
        step += list(np.maximum(step[node] - rng.integers(0, 9, 2), 0))
    parent = np.array(parent)
    first_step = np.unique(np.where(np.isin(np.arange(len(parent)), parent), step, 0), return_inverse=True)[1]
    split = first_step > np.arange(first_step[0] + 1)[:, None]
    present = np.where(parent < 0, True, split[:, parent])
    return parent, first_step, present & ~split, split


@pytest.mark.parametrize("seed", range(5))
def test_leaf_and_split_shares_follow_their_definitions(seed):
    parent, first_step, leaf, split = random_path(seed)
    n_leaves = leaf.sum(axis=1)
    by_subtree = shares.subtree_shares(n_leaves, 100 / n_leaves**0.3, 2000)
    by_leaf = shares.leaf_shares(parent, first_step, n_leaves, by_subtree)
    assert by_leaf == pytest.approx(by_subtree / n_leaves @ leaf, rel=1e-9)
    assert by_leaf.sum() == pytest.approx(1)
    expected = by_subtree[:-1] / (n_leaves[:-1] - 1) @ split[:-1]
    assert shares.split_shares(first_step, n_leaves, by_subtree) == pytest.approx(expected / expected.sum())


def test_a_path_of_the_root_alone():
    by_subtree = shares.subtree_shares([1], [0], 10)
    assert by_subtree == pytest.approx([1])
    assert shares.leaf_shares(np.array([-1]), np.array([0]), [1], by_subtree) == pytest.approx([1])
    assert shares.split_shares(np.array([0]), [1], by_subtree) == 0


def test_no_share_underflows_on_a_huge_path():
    n_leaves = np.arange(10**6, 0, -1)
    by_subtree = shares.subtree_shares(n_leaves, n_leaves**-0.1, 1e9)
    assert by_subtree.min() > 1e-8
    assert by_subtree.sum() == pytest.approx(1)


def test_a_tiny_share_after_a_large_one_is_kept():
    assert shares.leaf_shares(np.array([-1, 0, 0]), np.array([1, 0, 0]), [2, 1], [1, 1e-30])[0] == 1e-30


@pytest.mark.parametrize(("distinct", "missing"), [(1, 1), (2, 0), (2, 1), (5, 0), (5, 1)])
def test_cut_counts_against_enumeration(distinct, missing):
    sides = [side for side in product([0, 1], repeat=distinct + missing) if side[0] == 0 and any(side)]
    ordered = [side for side in sides if sorted(side[:distinct]) == list(side[:distinct])]
    assert np.exp(shares.log_cut_counts(distinct, missing, [True, False])) == pytest.approx([len(sides), len(ordered)])


def test_a_category_with_thousands_of_levels():
    assert shares.log_cut_counts(5001, False, True) == pytest.approx(5000 * np.log(2))


def test_box_shares_multiply_down_the_tree():
    parent = random_path(0)[0]
    cuts = np.random.default_rng(0).integers(1, 500, len(parent))
    expected = np.ones(len(parent))
    for node in range(1, len(parent)):
        expected[node] = expected[parent[node]] / (2 * 7 * cuts[parent[node]])
    assert shares.log_box_shares(parent, np.log(cuts), 7) == pytest.approx(np.log(expected))


def test_known_levels_of_a_first_split():
    boxes = shares.log_box_shares(np.array([-1, 0, 0]), shares.log_cut_counts([100, 0, 0], False, False), 5)
    assert 0.05 * np.exp(shares.log_box_split_shares(boxes, [0, 1, 1])) == pytest.approx(
        [0, 2.525e-5, 2.525e-5], rel=1e-3
    )
    assert np.exp(shares.log_box_leaf_shares(boxes, [0, 1, 1])) == pytest.approx([1 / 2, 1 / 5940, 1 / 5940])
