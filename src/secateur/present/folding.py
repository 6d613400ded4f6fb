"""A large tree cut down to its top levels, for text and for drawings."""

import numpy as np

from secateur.formatting import count_leaves
from secateur.kernels.jit import Flags, Ints
from secateur.measure.tree import Tree

MAX_DEPTH = 30  # that a page can nest


def cut_at(tree: Tree, depth: int) -> Tree:
    """The tree down to a depth."""
    return tree.pruned(~tree.is_leaf & (tree.depths < depth)).with_cut(tree.cut)


def fold(tree: Tree, most: float, *, counting_inner: bool = False) -> Tree:
    """As many top levels as have at `most` so many ends, or nodes of any kind; but always the first split."""
    earlier = np.bincount(tree.depths, tree.is_leaf | counting_inner).cumsum()[:-1]
    sizes = np.bincount(tree.depths) + np.append(0, earlier)
    return cut_at(tree, max(int(np.searchsorted(sizes, most, "right")) - 1, 1))


def leaves_below(tree: Tree, ends: Flags, places: Ints) -> Ints:
    """How many leaves each of `places`, nodes of a folded tree in preorder, has before the next of them.

    `ends` marks the leaves to count. For an end of the folded tree, those are the leaves that it stands for.
    """
    widths = 1 if tree.structure.widths is None else np.where(tree.is_leaf, tree.structure.widths, 1)
    return np.add.reduceat(ends * widths, places)


def folded_note(leaves: int, tree: Tree) -> str:
    """What an end of a drawing says if it stands for several leaves. Its figure is then nobody's prediction."""
    return "" if leaves == 1 else f"{'…' if tree.rules is None else 'average of'} {count_leaves(leaves)}"


def end_tags(tree: Tree, shown: Tree) -> dict[int, str]:
    """For each end of a folded tree, the leaves that it stands for, or else its number in a tree with rules."""
    places = shown.places_in(tree)
    below = leaves_below(tree, tree.is_leaf, places)
    ends = np.flatnonzero(shown.is_leaf).tolist()
    numbers = {end: "" if tree.rules is None else f"node {places[end]}" for end in ends}
    return {end: folded_note(below[end], tree) or numbers[end] for end in ends}
